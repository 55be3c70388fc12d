// Decides past calls again under the text in the editor, before it is saved.
/** @import { ReplayGroup, ReplayReport } from "api" */
import { stream } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { preview } from "../lib/json.js";
import { successive } from "../lib/live.js";
import { button, card, linkTo, name as code, note, select } from "../lib/parts.js";
import { verdictPill } from "../lib/verdicts.js";

const MAX_GROUPS = 50;

/** @param {ReplayGroup} group */
function groupRow({ ruleLabel, reasonCode, surface, before, after, calls, notExact, examples = [] }) {
  const summary = h("summary", "",
    h("span", "", h("strong", "", plural(calls, surface === "SURFACE_INBOUND" ? "advertised tool" : "call")), " · ", h("bdi", "", ruleLabel ?? reasonCode?.replaceAll("_", " ")), notExact && h("small", "", " (not exact)")),
    h("span", "pills", before ? verdictPill(before) : h("small", "", "not compared"), h("span", { "aria-label": "becomes", role: "img" }, "→"), verdictPill(after)));
  const rows = examples.map(({ toolName, argumentsJson, runId }) =>
    h("p", "hint", code(`${toolName ?? ""} ${preview(argumentsJson)}`), runId && [" in ", linkTo("runs", runId)]));
  return h("li", "", h("details", "", summary, h("div", "stack", rows)));
}

/**
 * @param {ReplayReport} report
 * @param {string} policy whose calls were asked for, if not all
 */
function reportView({ calls, changed, notExact, notCompared, lost, holds, holdsPerDay, eventsByPolicy = {}, groups = [] }, policy) {
  if (!calls && Object.keys(eventsByPolicy).length) return note("info", "No calls of this policy are stored. Choose All calls to replay those of the others.");
  if (!calls) return note("info", `No calls ${policy && "of this policy "}are stored. Let agents run in shadow mode for a while, then replay.`);
  const figure = (/** @type {string} */ value, /** @type {string} */ label) => h("div", "", h("strong", "", value), " ", label);
  return [
    h("div", "figures",
      figure(number(calls), "replayed"),
      figure(number(changed), "would change"),
      holdsPerDay === undefined ? figure(number(holds), "would be held") : figure(holdsPerDay.toLocaleString("en", { maximumFractionDigits: 1 }), "holds a day")),
    notExact && h("p", "hint", `Not exact: ${plural(notExact, "call")}, whose stored arguments were masked or cut where a rule reads them.`),
    notCompared && h("p", "hint", `Not compared: ${plural(notCompared, "call")} that got no verdict from a policy at the time.`),
    lost && h("p", "hint", `Missing from the record: ${plural(lost, "call")}.`),
    groups.length > 0 && h("ul", "groups", groups.slice(0, MAX_GROUPS).map(groupRow)),
    groups.length > MAX_GROUPS && h("p", "hint", `These are the largest ${MAX_GROUPS} of ${number(groups.length)} groups.`),
  ];
}

/**
 * @param {import("./page.js").Context} context
 * @param {import("./draft.js").Draft} draft
 */
export function replayCard({ name, signal }, draft) {
  const [problem, result, stale, nextSignal] = [draft.problemBox(), h("div", { class: "stack", role: "status" }), draft.staleNote("replay"), successive(signal)];
  const scope = select("scope", { own: "This policy's calls", all: "All calls" });
  scope.ariaLabel = "Which calls to replay";

  const replay = async () => {
    const progress = h("span", "hint", "Replaying…");
    fill(result, h("div", "line", progress, button("Stop", "small", nextSignal)));
    const request = { document: stale.take(), policy: scope.value === "own" ? name : "" };
    try {
      for await (const message of stream("PolicyService/Replay", request, nextSignal())) {
        if (message?.report) fill(result, reportView(message.report, request.policy));
        else fill(progress, `Replaying… ${plural(message?.done, "call")} so far`);
      }
    } catch (error) {
      fill(result);
      throw error;
    }
  };
  return card("Replay past calls", h("p", "hint", "See which verdicts this text would change, before you save it."),
    h("div", "row", scope, button("Replay", "", replay, problem.report)), problem.element, stale.element, result);
}
