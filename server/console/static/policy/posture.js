// The shadow switch and the autonomy level: each takes one step, and one more to undo.
import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { button, note } from "../lib/parts.js";
import { href } from "../lib/route.js";

const LEVELS = {
  tight: "Blocks destructive shell commands, internal URLs and secrets in arguments.",
  balanced: "Blocks destructive shell commands.",
  permissive: "Adds nothing to the policy's own rules.",
};

/**
 * @param {import("./page.js").Context} context
 * @param {import("./draft.js").Draft} draft
 */
export function postureCard({ name, writable, policy, changed, explain }, draft) {
  const [problem, done, mode, level] = [draft.problemBox(), h("div", { role: "status" }), h("p", "hint"), h("p", "hint")];
  const [modeTitle, levelTitle] = [h("h2"), h("h2")];
  let undoable = "";

  /**
   * @param {{shadowMode?: boolean, autonomy?: string}} change
   * @param {string} result
   */
  async function configure(change, result) {
    if (draft.isEdited()) throw new Error("Save or discard your edit first: this setting is part of the same text.");
    const before = policy().version;
    const after = (await call("PolicyService/ConfigurePolicy", { name, ...change, expectedVersion: before ?? "0" }).catch(explain))?.policy;
    if (after?.version === before) return;
    const undo = async () => {
      const expectedVersion = after?.version;
      if (before) changed((await call("PolicyService/RollbackPolicy", { name, version: before, expectedVersion }).catch(explain))?.policy);
      else changed((await call("PolicyService/DeletePolicy", { name, expectedVersion }).catch(explain), undefined));
      fill(done, note("info", "Undone."));
      toggle.focus();
    };
    undoable = after?.version ?? "";
    changed(after);
    fill(done, note("good", h("div", "line", result, button("Undo", "small", undo, problem.report))));
  }

  const toggle = button(h("span"), { class: "switch", role: "switch", "aria-label": "Shadow mode" }, () => {
    const shadowMode = !policy().shadowMode;
    return configure({ shadowMode }, shadowMode ? "Shadow mode is on." : "Shadow mode is off: the next call is enforced.");
  }, problem.report);
  const choices = Object.entries(LEVELS).map(([autonomy, title]) =>
    button(autonomy, { value: autonomy, title }, () => configure({ autonomy }, `Autonomy is now ${autonomy}.`), problem.report));

  function update() {
    const { shadowMode = false, autonomy, version, file } = policy();
    toggle.ariaChecked = String(shadowMode);
    for (const choice of choices) choice.ariaPressed = String(choice.value === autonomy);
    const exists = Boolean(version ?? file);
    fill(modeTitle, "Shadow mode", exists && ` is ${shadowMode ? "on" : "off"}`);
    fill(mode, shadowMode
      ? ["Nothing is blocked, held or redacted. ", h("a", { href: href("events", "", { policy: name, shadow: "1" }) }, "See what would be"), "."]
      : exists ? ["Verdicts are enforced.", writable && " Switch it on to only record them."] : "In shadow mode, a policy records its verdicts and stops nothing.");
    fill(levelTitle, "Autonomy", !writable && `: ${autonomy ?? "not set"}`);
    fill(level, Object.entries(LEVELS).find(([key]) => key === autonomy)?.[1] ?? "A level adds ready-made rules before the policy's own.");
    if (version !== undoable) fill(done);
  }

  const element = h("section", "card padded",
    h("div", "posture",
      h("div", "line", h("div", "", modeTitle, mode), writable && toggle),
      h("div", "line", h("div", "", levelTitle, level), writable && h("div", { class: "tabs", role: "group", "aria-label": "Autonomy" }, choices))),
    problem.element, done);
  return { element, update };
}
