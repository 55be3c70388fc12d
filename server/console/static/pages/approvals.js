// The inbox. Which hold is open is in the address, and only the reviewer changes that:
// holds that come and go move the list, and never what a button acts on.
/** @import { Approval } from "api" */
/** @import { Page, Route } from "../lib/route.js" */
import { call, stream } from "../lib/api.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { plural, relative } from "../lib/format.js";
import { preview } from "../lib/json.js";
import { listing, PAGE_SIZE } from "../lib/listing.js";
import { keepFresh, successive } from "../lib/live.js";
import { empty, linkTo, name, note, pageHead } from "../lib/parts.js";
import { href } from "../lib/route.js";
import { holdView, statePill } from "./hold.js";
import { howToSetUp } from "./policies.js";

/** The window's event for news of holds. */
export const HOLDS_CHANGED = "holdschanged";

const SHORTCUTS = { "next, previous": ["j", "k"], comment: ["c"], approve: ["a", "Enter"], reject: ["r", "Enter"] };

const shortcuts = () =>
  h("p", "shortcuts", Object.entries(SHORTCUTS).map(([action, keys]) => h("span", "", keys.map((key) => h("kbd", "", key)), ` ${action}`)));

/** @param {string} show */
function nothingToShow(show) {
  const how = ["A call comes here when a rule with ", name("verdict: pending_approval"), " matches it. Add one under ", h("a", { href: href("policies") }, "Policies"), "."];
  return empty("approvals", show ? "No call has been held yet" : "Nothing is waiting for you", ...how);
}

/**
 * Says why no hold can arrive, if that is so.
 * @param {import("../lib/route.js").View} view
 */
function standstill({ user, signal }) {
  const element = h("div");
  const refresh = async () => {
    const { policies = [], defaultPolicy = "" } = await call("PolicyService/ListPolicies", {}, signal);
    const first = policies[0]?.name;
    const enforced = policies.some(({ shadowMode }) => !shadowMode);
    fillIfChanged(element, enforced || [first], () => !enforced && (first
      ? note("info", h("strong", "", "Shadow mode is on,"), " so no call is held. ", h("a", { href: href("events", "", { shadow: "1" }) }, "See what would be"), ", or switch it off in ", linkTo("policies", first), ".")
      : note("warning", h("strong", "", "There is no policy yet. "), howToSetUp(defaultPolicy, user))));
  };
  keepFresh({ signal, refresh, everyMs: 15_000 });
  return element;
}

/** @type {Page} */
export function approvalsPage(view) {
  const { root, route, signal } = view;
  const [nextList, nextHold] = [successive(signal), successive(signal)];
  const [tabs, inbox, detail, news] = [h("div", "tabs"), h("div", "inbox card"), h("div", "detail"), h("p", { class: "spoken", role: "status" })];
  const split = h("div", "split", inbox, detail);
  const wide = matchMedia("(min-width: 1000px)");
  let list = h("ul");
  /** @type {{id?: string, show?: string}} */
  let now = {};
  /** @type {ReturnType<typeof holdView> | undefined} */
  let hold;

  /** @param {string} [id] */
  const addressOf = (id) => href("approvals", id, { show: now.show });
  const links = () => [...list.querySelectorAll("a")];

  /** @param {Approval} approval */
  const row = ({ approvalId, toolName, createdAt, ruleLabel, agentId, keyName, state, argumentsJson }) =>
    h("li", "", h("a", { href: addressOf(approvalId), "data-id": approvalId },
      h("span", "line", h("strong", "", name(toolName)), relative(createdAt)),
      h("code", "preview", argumentsJson),
      h("span", "line", h("bdi", "", [agentId ?? keyName, ruleLabel].filter(Boolean).join(" · ")), now.show && statePill(state))));

  /** Where there is room beside the list and no hold is open, this opens the first. */
  function markOpenHold() {
    for (const link of links()) link.ariaCurrent = link.dataset.id === now.id ? "true" : null;
    split.classList.toggle("open", Boolean(now.id));
    const first = links()[0];
    if (!now.id && first && wide.matches) location.replace(first.href);
  }

  /** @param {number} by */
  function neighbour(by) {
    const at = links().findIndex((link) => link.dataset.id === now.id);
    return links()[at < 0 ? 0 : at + by];
  }

  function showList() {
    const show = now.show ?? "";
    const tab = (/** @type {string} */ label, /** @type {string} */ value) =>
      h("a", { href: href("approvals", "", { show: value }), "aria-current": show === value && "true" }, label);
    fill(tabs, tab("Waiting", ""), tab("All", "all"));
    list = h("ul", { "aria-label": "Holds" });
    const { element } = listing({
      signal: nextList(),
      watch: (signal) => stream("ApprovalService/WatchApprovals", {}, signal),
      empty: () => nothingToShow(show),
      async load(pageToken, signal) {
        const state = show ? undefined : "APPROVAL_STATE_PENDING";
        const page = await call("ApprovalService/ListApprovals", { state, pageSize: PAGE_SIZE, pageToken }, signal);
        return { items: page.approvals?.map((one) => ({ ...one, argumentsJson: preview(one.argumentsJson) })), next: page.nextPageToken };
      },
      shown() {
        markOpenHold();
        dispatchEvent(new Event(HOLDS_CHANGED));
        hold?.refresh();
        fillIfChanged(news, links().length, () => `${plural(links().length, "hold")} listed`);
      },
    }, row, list);
    fill(inbox, element);
  }

  /** @param {string} id */
  function moveOn(id) {
    if (id !== now.id || now.show) return;
    const next = neighbour(1) ?? neighbour(-1);
    links().find((link) => link.dataset.id === id)?.parentElement?.remove();
    location.hash = next?.hash ?? addressOf();
  }

  /** @param {Route} route */
  function update({ id, query }) {
    const before = now;
    now = { id, show: query.get("show") === "all" ? "all" : "" };
    if (now.show !== before.show) showList();
    markOpenHold();
    if (id === before.id) return;
    const hadFocus = detail.contains(document.activeElement) || (!wide.matches && before.id !== undefined);
    const holdSignal = nextHold();
    hold = id ? holdView(id, holdSignal, moveOn) : undefined;
    fill(detail, hold && [h("a", { href: addressOf(), class: "back" }, "← Inbox"), hold.element, shortcuts()]);
    if (hadFocus) (hold?.element ?? root.querySelector("h1"))?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof HTMLTextAreaElement) {
      if (event.key === "Escape") hold?.element.focus();
    } else if (event.key === "j" || event.key === "k") {
      const link = neighbour(event.key === "j" ? 1 : -1);
      link?.focus();
      link?.click();
    } else if (hold?.focusControl(event.key)) {
      event.preventDefault();
    }
  }

  fill(root, pageHead("Approvals", "Calls that wait for a person. An approved call runs once.", tabs), standstill(view), split, news);
  addEventListener("keydown", onKey, { signal });
  update(route);
  return update;
}
