// The live list of decisions, with its filters in the address.
/** @import { Page, Route } from "../lib/route.js" */
import { call, stream } from "../lib/api.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { listing, PAGE_SIZE } from "../lib/listing.js";
import { keepFresh, successive } from "../lib/live.js";
import { button, empty, field, form, name, pageHead, problemBox, select, textInput } from "../lib/parts.js";
import { href } from "../lib/route.js";
import { chart } from "./chart.js";
import { entriesOf, entryRow } from "./event-row.js";

const VERDICTS = { "": "Any", deny: "Deny", pending_approval: "Hold", sanitize: "Sanitize", audit: "Audit", allow: "Allow" };
const RANGES = { "5m": "5 minutes", "1h": "1 hour", "24h": "24 hours", "7d": "7 days" };
/** @type {Record<string, number>} */
const MINUTES = { "5m": 5, "1h": 60, "24h": 1440, "7d": 10_080 };
const DEFAULT_RANGE = "1h";
const TYPING_MS = 300;

/** What the empty pages of traffic advise. */
export const howToSendCalls = () => ["Point an agent at this server, or send a call yourself: ", name(`toolgate decide --server ${location.protocol === "https:" ? location.origin : location.host} demo.tool '{}'`)];

/** @type {Page} */
export function eventsPage({ root, route, signal }) {
  const controls = {
    tool: textInput({ name: "tool", placeholder: "payment.*" }),
    verdict: select("verdict", VERDICTS),
    agent: textInput({ name: "agent" }),
    run: textInput({ name: "run" }),
    policy: textInput({ name: "policy" }),
    range: select("range", RANGES),
  };
  const shadow = h("input", { type: "checkbox", name: "shadow" });
  const [graph, results, problem, nextSignal] = [h("section", "card padded chart"), h("div", "card"), problemBox(), successive(signal)];

  const filters = () => ({
    ...Object.fromEntries(Object.entries(controls).map(([key, { value }]) => [key, key === "range" && value === DEFAULT_RANGE ? "" : value])),
    shadow: shadow.checked ? "1" : "",
  });
  const apply = () => {
    if (!signal.aborted) location.replace(href("events", "", filters()));
  };
  const bar = form("filters", [
    field("Tool", controls.tool), field("Verdict", controls.verdict), field("Agent", controls.agent), field("Run", controls.run),
    field("Policy", controls.policy), field("In the last", controls.range), h("label", "check", shadow, "Shadow verdicts only"),
  ], apply);
  let typing = 0;
  bar.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(apply, target instanceof HTMLInputElement && target.type === "text" ? TYPING_MS : 0);
  });

  let [stopped, list] = [false, h("ol")];
  const paused = () => stopped || list.querySelector("details[open]") !== null;
  const status = h("span", { class: "live", role: "status" });
  const pause = button("Pause", "small", () => {
    stopped = !paused();
    for (const row of list.querySelectorAll("details")) row.open &&= stopped;
    showStatus();
  });
  function showStatus() {
    status.classList.toggle("paused", paused());
    fillIfChanged(status, paused(), () => (paused() ? "Paused" : "Live"));
    fill(pause, paused() ? "Resume" : "Pause");
  }
  results.addEventListener("toggle", showStatus, { capture: true });

  /** @param {Route} route */
  function update({ query }) {
    clearTimeout(typing);
    for (const [key, control] of Object.entries(controls)) control.value = query.get(key) ?? "";
    controls.range.value ||= DEFAULT_RANGE;
    shadow.checked = query.get("shadow") === "1";
    const since = () => new Date(Date.now() - 60_000 * (MINUTES[controls.range.value] ?? 60)).toISOString();
    const filter = {
      toolNameGlob: controls.tool.value.trim(), agentId: controls.agent.value.trim(), runId: controls.run.value.trim(), policy: controls.policy.value.trim(),
      verdict: controls.verdict.value ? `VERDICT_${controls.verdict.value.toUpperCase()}` : undefined, shadowOnly: shadow.checked,
    };
    const unapplied = { tool: filter.toolNameGlob, verdict: filter.verdict ?? filter.shadowOnly, agent: filter.agentId, run: filter.runId };
    const scope = { policy: filter.policy, ignored: Object.entries(unapplied).flatMap(([label, value]) => (value ? label : [])) };
    /** A link of the legend lists just the calls that it counts. */
    const addressOf = (/** @type {{look: string}} */ { look }) =>
      href("events", "", { verdict: look.split(" ")[0], policy: filter.policy, range: query.get("range") ?? "", shadow: look.endsWith("shadow") ? "1" : "" });
    const signal = nextSignal();
    let drawn = false;
    const redraw = keepFresh({
      signal,
      report: problem.reportUnlessAway,
      async refresh() {
        const counted = await call("EventService/CountEvents", { since: since(), policy: filter.policy }, signal);
        if (drawn && graph.querySelector(":focus-visible")) return;
        drawn = true;
        fillIfChanged(graph, [counted, query.toString()], () => chart(counted, addressOf, scope));
      },
    });
    list = h("ol", { class: "events", "aria-label": "Decisions, newest first" });
    fill(results, listing({
      signal, paused, shown: redraw,
      watch: (signal) => stream("EventService/WatchEvents", filter, signal),
      async load(pageToken, signal) {
        const page = await call("EventService/ListEvents", { ...filter, since: since(), pageSize: PAGE_SIZE, pageToken }, signal);
        return { items: entriesOf(page), next: page.nextPageToken };
      },
      empty: () => Object.values(filter).some(Boolean)
        ? empty("events", "No call passes these filters", "Choose a longer time, or ", h("a", { href: href("events") }, "clear the filters"), ".")
        : empty("events", "No calls in this time", ...howToSendCalls()),
    }, entryRow, list).element);
    showStatus();
  }

  fill(root, pageHead("Events", "Every decision, as it is made. Striped ones are what shadow mode would have stopped or changed.", status, pause), problem.element, graph, bar, results);
  update(route);
  return update;
}
