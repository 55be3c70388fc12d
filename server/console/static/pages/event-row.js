// A decision as a row that opens, wherever calls are listed.
/** @import { Decision, Loss } from "api" */
import { h } from "../lib/dom.js";
import { enumName, moment, number, plural } from "../lib/format.js";
import { argumentsView, preview } from "../lib/json.js";
import { facts, linkTo, name } from "../lib/parts.js";
import { verdictPill } from "../lib/verdicts.js";

/** @param {string[] | undefined} factors */
export const riskFactors = (factors) => factors && h("span", "pills", factors.map((factor) => h("code", "tag", factor)));

/** @param {Decision} event */
function details(event) {
  const changes = [event.argumentsMasked && "masked", event.argumentsTruncated && "cut short"].filter(Boolean).join(" and ");
  return h("div", "stack",
    h("p", "reason", event.reason),
    event.surface === "SURFACE_INBOUND" ? h("p", "hint", "The tool was advertised to the model, not called.") : argumentsView(event.argumentsJson),
    changes && h("p", "hint", `The arguments are ${changes}.`),
    facts({
      Tool: name(event.toolName),
      Rule: event.ruleLabel,
      "Reason code": name(event.reasonCode),
      Policy: [linkTo("policies", event.policy), event.policyVersion && h("small", "", ` version ${event.policyVersion}`)],
      Agent: name(event.agentId),
      Key: event.keyName,
      Run: linkTo("runs", event.runId),
      Hold: linkTo("approvals", event.approvalId),
      Cost: event.costCents && plural(event.costCents, "cent"),
      "Risk factors": riskFactors(event.riskFactors),
      Decision: name(event.decisionId),
    }));
}

/**
 * @param {Decision} event
 * @param {boolean} [current] whether this is the call under review
 */
export function eventRow(event, current = false) {
  const row = h("details", "", h("summary", "",
    moment(event.time),
    h("span", "", verdictPill(event.verdict, event.shadowVerdict)),
    h("code", "tool", event.toolName),
    h("code", "preview", event.surface === "SURFACE_INBOUND" ? "advertised" : preview(event.argumentsJson)),
    h("bdi", "why", event.ruleLabel ?? event.reasonCode?.replaceAll("_", " "))));
  row.addEventListener("toggle", () => row.appendChild(details(event)), { once: true });
  return h("li", { class: enumName(event.shadowVerdict ?? event.verdict), "aria-current": current && "step" }, row);
}

/** @param {Loss} loss */
const lossRow = ({ time, count }) =>
  h("li", "loss", moment(time), h("span", "", h("strong", "", `${number(count)} lost.`), " These calls were decided before this time, and are missing from the record."));

/** @typedef {{event: Decision} | {loss: Loss}} Entry */

/** @param {Entry} entry */
export const entryRow = (entry) => ("event" in entry ? eventRow(entry.event) : lossRow(entry.loss));

/**
 * A page's events with its losses among them, newest first.
 * @param {{events?: Decision[], losses?: Loss[]}} page
 */
export function entriesOf({ events = [], losses = [] }) {
  /** @type {Entry[]} */
  const entries = events.map((event) => ({ event }));
  for (const loss of losses.slice(0, 50)) {
    const at = entries.findIndex((entry) => Date.parse(("event" in entry ? entry.event : entry.loss).time ?? "") <= Date.parse(loss.time ?? ""));
    entries.splice(at < 0 ? entries.length : at, 0, { loss });
  }
  return entries;
}
