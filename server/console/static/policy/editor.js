// A text area with line numbers, and with each problem shown on its line and listed below.
/** @import { Problem } from "api" */
import { fill, h } from "../lib/dom.js";
import { button, name } from "../lib/parts.js";
import { hiddenIn } from "../lib/text.js";

const MAX_PROBLEMS = 50;

/**
 * A text area cannot show hidden characters, so each line that has some is pointed out.
 * @param {string[]} lines
 * @returns {Problem[]}
 */
const hiddenCharacters = (lines) =>
  lines.flatMap((text, i) => {
    const hidden = hiddenIn(i ? text : text.replace(/^\uFEFF/, ""));
    return hidden.length ? { line: i + 1, message: `this line has characters that do not show: ${hidden.slice(0, 8).join(" ")}` } : [];
  });

/** @param {boolean} writable */
export function editor(writable) {
  const area = h("textarea", { name: "document", "aria-label": "The policy's text", "aria-describedby": "problems", wrap: "off", spellcheck: "false", autocapitalize: "off", readonly: !writable });
  const [numbers, marks, problems] = [h("pre", { "aria-hidden": "true" }), h("div", { class: "marks", "aria-hidden": "true" }), h("ul", { id: "problems", class: "problems" })];
  const frame = h("div", "editor", numbers, h("div", "", marks, area));

  function renumber() {
    const count = area.value.split("\n").length;
    if (area.rows !== count + 1) numbers.textContent = Array.from({ length: count }, (_, i) => i + 1).join("\n");
    area.rows = count + 1;
  }
  area.rows = 1;
  area.addEventListener("input", renumber);
  area.addEventListener("scroll", () => {
    marks.style.setProperty("--scrolled", `${area.scrollLeft}px`);
  });

  /** @param {Problem} problem */
  function goTo({ line = 1, column = 1 }) {
    const lines = area.value.split("\n");
    const at = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0) + Array.from(lines[line - 1] ?? "").slice(0, column - 1).join("").length;
    area.focus({ preventScroll: true });
    area.setSelectionRange(at, at);
    frame.scrollTop = (line - 4) * parseFloat(getComputedStyle(area).lineHeight);
    frame.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Problem[]} errors
   * @param {Problem[]} findings
   */
  function showProblems(errors, findings) {
    const lines = area.value.split("\n");
    const all = [
      ...errors.map((problem) => ({ problem, tone: "error" })),
      ...[...hiddenCharacters(lines), ...findings].map((problem) => ({ problem, tone: "warning" })),
    ].slice(0, MAX_PROBLEMS);
    area.ariaInvalid = String(errors.length > 0);
    fill(marks, all.map(({ problem: { line, message }, tone }, i) => {
      if (!line || all.findIndex((other) => other.problem.line === line) < i) return undefined;
      const mark = h("div", tone, message);
      mark.style.setProperty("--at", String(line - 1));
      mark.style.setProperty("--length", String(lines[line - 1]?.length ?? 0));
      return mark;
    }));
    fill(problems, all.map(({ problem, tone }) =>
      h("li", `note ${tone}`,
        button(`${tone === "error" ? "Error" : "Finding"}${problem.line ? ` on line ${problem.line}` : ""}`, "link", () => {
          goTo(problem);
        }),
        " ", problem.message,
        problem.fix && h("div", "hint", "Fix: ", problem.fix),
        problem.toolName && h("div", "hint", "Shown by ", name(`${problem.toolName} ${problem.argumentsJson ?? ""}`)))));
  }

  /** @param {string} text */
  function setText(text) {
    area.value = text;
    renumber();
  }

  return { elements: [frame, problems], area, setText, showProblems };
}
