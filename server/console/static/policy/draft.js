// Editing and saving a policy's text. What is typed is kept in the tab until it is
// saved or discarded, so that it outlasts a conflict, a reload and an expired session.
import { call, failedWith } from "../lib/api.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { plural, sentence } from "../lib/format.js";
import { sleep, successive } from "../lib/live.js";
import { button, confirmed, form, note, problemBox, textInput, toast } from "../lib/parts.js";
import { diffView } from "./diff.js";
import { editor } from "./editor.js";

const TYPING_MS = 300;
/** How the server begins each mistake in a text: name:line:column. */
const POSITION = /^.*?:(\d+):\d+: /gm;
const STARTER = `# Shadow mode records verdicts and stops nothing.
shadow_mode: true
autonomy: balanced
default_verdict: audit
rules:
  - label: a person checks payments
    tool_name_glob: payment.*
    verdict: pending_approval
tests:
  - {tool_name: payment.refund, expect: pending_approval}
`;

/** @typedef {ReturnType<typeof draftCard>} Draft */

/** @param {import("./page.js").Context} context */
export function draftCard({ name, signal, writable, policy, changed, reload }) {
  const { elements, area, setText, showProblems } = editor(writable);
  /** @type {(() => void)[]} */
  const watchers = [];
  const [problem, verdict, conflict, nextCheck] = [textProblemBox(), h("span", { class: "hint", role: "status" }), h("div", { role: "alert" }), successive(signal)];
  const comment = textInput({ name: "comment", maxlength: 1024, placeholder: "What changed, and why", "aria-label": "What changed, and why" });
  const [textKey, baseKey] = [`draft:${name}`, `base:${name}`];

  /** The text in force, with the line ends that a text area gives. */
  const saved = () => (policy().document ?? (writable ? STARTER : "")).replace(/\r\n?/g, "\n");
  /** The typed text, with the line ends of the text in force. */
  const text = () => area.value.replaceAll("\n", /\r\n?|\n/.exec(policy().document ?? "")?.[0] ?? "\n");
  const current = () => policy().version ?? "0";
  /** The version that the edit began from. */
  let base = sessionStorage.getItem(baseKey) ?? "0";
  let edited = writable && sessionStorage.getItem(textKey) !== null;
  if (edited) setText(sessionStorage.getItem(textKey) ?? "");

  async function check() {
    const signal = nextCheck();
    await sleep(TYPING_MS, signal);
    if (!area.value && !edited) return;
    try {
      const { errors = [], findings = [], testsPassed } = await call("PolicyService/CheckPolicy", { name, document: text() }, signal);
      showProblems(errors, findings);
      const parts = [errors.length ? plural(errors.length, "error") : "No errors", findings.length && plural(findings.length, "finding"), testsPassed && `${plural(testsPassed, "test")} passed`];
      fill(verdict, parts.filter(Boolean).join(" · "), edited ? " · not saved" : current() === "0" && !policy().file && " · an example, not in force");
    } catch (error) {
      if (!signal.aborted) fill(verdict, "Not checked. ", sentence(error));
    }
  }

  /** @param {string} expectedVersion */
  async function save(expectedVersion) {
    try {
      const stored = (await call("PolicyService/PutPolicy", { name, document: text(), expectedVersion, comment: comment.value })).policy;
      [base, comment.value] = [stored?.version ?? "0", ""];
      changed(stored);
      update();
      toast(`Saved as version ${base}.`);
    } catch (error) {
      if (!failedWith(error, "aborted")) throw error;
      await reload();
      throw new Error("Not saved, since the policy has changed. Your text is kept.", { cause: error });
    }
  }

  async function discard() {
    if (!(await confirmed(["Discard your edit?"], "The text goes back to the version in force.", "Discard edit"))) return;
    edited = false;
    problem.report();
    update();
  }

  async function showConflict() {
    const [theirs, { updatedBy }] = [current(), policy()];
    const changes = h("div");
    fill(conflict, note("warning",
      h("strong", "", theirs === "0" ? "The policy was deleted" : [h("bdi", "", updatedBy), ` saved version ${theirs}`], " while you were editing."),
      " Your text is kept below. ", theirs !== "0" && "Copy in what you want of their change, then save.", changes,
      button("Save mine as the next version", "small", () => save(theirs), problem.report)));
    if (theirs === "0") return;
    const sides = base === "0" ? { document: text() } : { fromVersion: base, toVersion: theirs };
    const { diff } = await call("PolicyService/DiffPolicy", { name, ...sides }, signal).catch(() => ({ diff: undefined }));
    fill(changes, diff && diffView(diff));
  }

  const submit = h("button", "primary", "Save");
  const discardButton = button("Discard", "", discard);

  /** A place for a failure, which goes when the text changes, since its cause may have gone too. */
  function textProblemBox() {
    const box = problemBox();
    /** @param {unknown} [error] */
    const report = (error) => {
      box.report(failedWith(error, "invalid_argument") ? sentence(error).replace(POSITION, "Line $1: ") : error);
    };
    watchers.push(report);
    return { element: box.element, report };
  }

  /**
   * A warning for as long as the text is not the one last taken, to put beside a result.
   * @param {string} action
   */
  function staleNote(action) {
    const element = h("div", "stale");
    /** @type {string | undefined} */
    let taken;
    const show = () => {
      const stale = taken !== undefined && taken !== text();
      fillIfChanged(element, stale, () => stale && note("warning", `The text has changed since this ${action}.`));
    };
    const take = () => {
      taken = text();
      show();
      return taken || "\n"; // To the server, no text at all means the version in force.
    };
    watchers.push(show);
    return { element, take };
  }

  function noteEdit() {
    for (const watcher of watchers) watcher();
    edited = area.value !== saved();
    [submit.disabled, discardButton.disabled] = [!edited && current() !== "0", !edited];
    if (edited) {
      sessionStorage.setItem(baseKey, base);
      sessionStorage.setItem(textKey, area.value);
    } else {
      base = current();
      sessionStorage.removeItem(textKey);
      fill(conflict);
    }
    void check();
  }

  /** Takes in the version in force. */
  function update() {
    if (!edited) setText(saved());
    noteEdit();
    if (edited && base !== current()) void showConflict();
    else fill(conflict);
  }

  area.addEventListener("input", noteEdit);
  const saving = writable && form("row save", [comment, discardButton, submit], () => save(base), problem.report);
  const element = h("section", "card padded", h("div", "line", h("h2", "", "Rules"), verdict), conflict, elements, problem.element, saving);
  return { element, update, staleNote, problemBox: textProblemBox, isEdited: () => edited };
}
