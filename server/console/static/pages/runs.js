// Runs, and the calls of one run on a timeline.
/** @import { Page, View } from "../lib/route.js" */
import { call, stream } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number, relative, span } from "../lib/format.js";
import { listing, PAGE_SIZE, table } from "../lib/listing.js";
import { empty, linkTo, name, pageHead } from "../lib/parts.js";
import { href } from "../lib/route.js";
import { countPills, total } from "../lib/verdicts.js";
import { entriesOf, entryRow } from "./event-row.js";

/** @param {View} view */
function showRun({ root, route, signal }) {
  const runId = route.id;
  const list = h("ol", { class: "events timeline", "aria-label": "Calls, oldest first" });
  const { element } = listing({
    signal,
    turns: ["Later calls", "Earlier calls"],
    paused: () => list.querySelector("details[open]") !== null,
    watch: (signal) => stream("EventService/WatchEvents", { runId }, signal),
    async load(pageToken, signal) {
      const page = await call("EventService/ListEvents", { runId, pageSize: 4 * PAGE_SIZE, pageToken }, signal);
      return { items: entriesOf(page).reverse(), next: page.nextPageToken };
    },
    empty: () => empty("runs", "No calls of this run are stored", "They may have aged out. Pick another under ", h("a", { href: href("runs") }, "Runs"), "."),
  }, entryRow, list);
  fill(root, h("a", { href: href("runs"), class: "back" }, "← Runs"), pageHead(name(runId), "The calls of this run, oldest first. Open one to see why it got its verdict."), h("div", "card", element));
}

/** @param {View} view */
function showRuns({ root, signal }) {
  const { element } = table({
    signal,
    async load(pageToken, signal) {
      const page = await call("EventService/ListRuns", { pageSize: PAGE_SIZE, pageToken }, signal);
      return { items: page.runs, next: page.nextPageToken };
    },
    empty: () => empty("runs", "No runs yet", "Send a ", name("run_id"), " with each call, such as the id of the conversation, and its calls gather here."),
  }, {
    Run: (run) => linkTo("runs", run.runId),
    Agent: (run) => name(run.agentId),
    Calls: (run) => number(total(run.counts)),
    Verdicts: (run) => countPills(run.counts),
    Lasted: (run) => span((Date.parse(run.lastTime ?? "") - Date.parse(run.firstTime ?? "")) / 1000),
    "Last call": (run) => relative(run.lastTime),
  });
  fill(root, pageHead("Runs", "Calls that share a run id, the latest first."), element);
}

/** @type {Page} */
export function runsPage(view) {
  (view.route.id ? showRun : showRuns)(view);
  return undefined;
}
