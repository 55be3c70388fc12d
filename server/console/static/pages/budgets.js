// How much of each budget is used.
/** @import { Budget } from "api" */
import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { exactSpan } from "../lib/format.js";
import { listing, pageOf } from "../lib/listing.js";
import { empty, linkTo, name, pageHead } from "../lib/parts.js";
import { href } from "../lib/route.js";
import { verdictPill } from "../lib/verdicts.js";

const MAX_USES = 10;

/**
 * Groups the digits of an exact decimal, which a Number could round.
 * @param {string} decimal
 */
const grouped = (decimal) => decimal.replace(/^\d+/, (whole) => BigInt(whole).toLocaleString("en"));

/** @param {Budget} budget */
function budgetCard({ policy, label, sum, max = "0", per, window, verdict, uses = [], truncated }) {
  const bars = uses.slice(0, MAX_USES).map(({ subject = "all calls", used = "0" }) => {
    const share = Number(max) > 0 ? Number(used) / Number(max) : 1;
    const percent = Math.floor(100 * share + 1e-9);
    const bar = h("div", share >= 1 ? "deny" : share >= 0.8 ? "pending_approval" : "");
    bar.style.width = `${Math.min(100 * share, 100)}%`;
    return h("li", "",
      h("div", "line", name(subject), h("span", "", h("strong", "", grouped(used)), ` of ${grouped(max)} · ${percent}%`)),
      h("div", { class: "meter", role: "meter", "aria-label": subject, "aria-valuenow": Math.min(percent, 100) }, bar));
  });
  return h("li", "card padded budget",
    h("div", "line", h("h2", "", label), h("span", "hint", "over it: ", verdictPill(verdict))),
    h("p", "hint", `Up to ${grouped(max)} `, sum ? ["of ", name(sum)] : "calls", ` per ${per ?? ""}`, window && ` in any ${exactSpan(window)}`, ", in ", linkTo("policies", policy)),
    bars.length ? h("ul", "", bars) : h("p", "hint", "Nothing of it is used."),
    (truncated === true || uses.length > MAX_USES) && h("p", "hint", `These are the fullest ${bars.length}.`));
}

/** @type {import("../lib/route.js").Page} */
export function budgetsPage({ root, signal }) {
  const { element } = listing({
    signal,
    turns: ["Previous", "Next"],
    load: async (pageToken, signal) => pageOf((await call("BudgetService/ListBudgets", {}, signal)).budgets ?? [], pageToken),
    empty: () => h("div", "card", empty("budgets", "No policy has a budget", "Add one to a ", h("a", { href: href("policies") }, "policy"), ", such as ",
      name("budgets: [{label: calls per run, max: 200, per: run}]"))),
  }, budgetCard, h("ul", "budgets"));
  fill(root, pageHead("Budgets", "Limits on many calls together, counted over all replicas."), element);
  return undefined;
}
