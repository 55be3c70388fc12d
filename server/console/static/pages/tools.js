// The tools that agents have used, with those that no rule covers first.
import { call } from "../lib/api.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { number, plural, relative } from "../lib/format.js";
import { pageOf, table } from "../lib/listing.js";
import { empty, linkTo, name, note, pageHead } from "../lib/parts.js";
import { href } from "../lib/route.js";
import { countPills, total } from "../lib/verdicts.js";
import { howToSendCalls } from "./events.js";

/** @type {import("../lib/route.js").Page} */
export function toolsPage({ root, signal }) {
  const summary = h("div", "stack");
  const { element } = table({
    signal,
    turns: ["Previous", "Next"],
    async load(pageToken, signal) {
      const { tools = [], truncated } = await call("EventService/ListTools", {}, signal);
      const open = tools.filter(({ covered }) => !covered);
      fillIfChanged(summary, [open.length, tools.length, truncated], () => [
        open.length > 0 && note("warning", h("strong", "", `No rule covers ${number(open.length)} of ${plural(tools.length, "tool")}.`),
          " Only the default verdict and rules for every tool apply to them. ", name("toolgate init --from-events"), " drafts an allow-list from this traffic."),
        truncated && note("info", "More tool names were seen than are kept, so this list is not complete."),
      ]);
      return pageOf([...open, ...tools.filter(({ covered }) => covered)], pageToken);
    },
    empty: () => empty("tools", "No tools seen yet", ...howToSendCalls()),
  }, {
    Tool: ({ toolName, policy }) => h("a", { href: href("events", "", { tool: toolName, policy, range: "7d" }) }, name(toolName)),
    Rule: ({ covered, ruleLabel }) => (covered ? ruleLabel : h("span", "pill pending_approval", "no rule")),
    Policy: ({ policy }) => linkTo("policies", policy),
    Calls: ({ counts }) => number(total(counts)),
    Verdicts: ({ counts }) => countPills(counts),
    "Last seen": ({ lastTime }) => relative(lastTime),
  });
  fill(root, pageHead("Tools", "What agents have called or been offered, and whether a rule is written for it."), summary, element);
  return undefined;
}
