// Decides one call under the text in the editor, and shows each rule's part.
/** @import { Step } from "api" */
import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { argumentsView } from "../lib/json.js";
import { card, field, form, name as code, textInput } from "../lib/parts.js";
import { verdictPill } from "../lib/verdicts.js";

const MAX_STEPS = 200;

/** @param {string | undefined} outcome */
const words = (outcome = "") => outcome.replaceAll("_", " ");

/** @param {Step} step */
const stepRow = ({ label, verdict, line, preset, outcome, detail, clauses = [] }) =>
  h("li", outcome,
    h("div", "line", h("span", "", h("strong", "", label), " ", h("small", "", preset ? "preset" : line && `line ${line}`)),
      outcome === "matched" || outcome === "undecidable" ? h("span", "pills", h("small", "", outcome), verdictPill(verdict)) : h("small", "", words(outcome))),
    detail && h("div", "hint", detail),
    clauses.map((one) => h("div", "hint clause", code(one.clause), " ", words(one.outcome), one.detail && `: ${one.detail}`)));

/**
 * @param {import("./page.js").Context} context
 * @param {import("./draft.js").Draft} draft
 */
export function tryCard({ name, signal }, draft) {
  const tool = textInput({ name: "tool", required: true, placeholder: "payment.refund", class: "mono" });
  const args = h("textarea", { name: "arguments", rows: 2, spellcheck: "false", autocapitalize: "off", placeholder: '{"amount_cents": 250000}', class: "mono" });
  const [problem, result, stale] = [draft.problemBox(), h("div", { class: "stack", role: "status" }), draft.staleNote("try")];

  const decide = async () => {
    fill(result);
    const request = { call: { toolName: tool.value.trim(), argumentsJson: args.value.trim(), policy: name }, document: stale.take() };
    const { decision = {}, steps = [] } = await call("PolicyService/DryRun", request, signal);
    const reached = steps.filter(({ outcome, preset }) => outcome !== "not_reached" && !(preset && outcome === "not_matched"));
    const shown = reached.length > MAX_STEPS ? reached.filter(({ outcome }) => outcome !== "not_matched").slice(-MAX_STEPS) : reached;
    fill(result,
      h("p", "answer", verdictPill(decision.verdict, decision.shadowVerdict), " ", decision.reason),
      decision.sanitizedArgumentsJson && argumentsView(decision.sanitizedArgumentsJson),
      shown.length > 0 && h("ol", "steps", shown.map(stepRow)),
      steps.length > shown.length && h("p", "hint", `${plural(steps.length - shown.length, "other rule")} did not match or came too late.`));
  };
  const fields = [field("Tool", tool), field("Arguments, as JSON", args), h("div", "", h("button", "", "Try it"))];
  return card("Try a call", h("p", "hint", "It meets the text as it stands, saved or not. Nothing is run, held or logged."), form("stack", fields, decide, problem.report), problem.element, stale.element, result);
}
