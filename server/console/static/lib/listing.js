// A list that stays fresh and shows one page at a time, so that its size is bounded.
/** @import { Child } from "./dom.js" */
import { fill, fillIfChanged, h, syncList } from "./dom.js";
import { keepFresh, successive } from "./live.js";
import { button, problemBox } from "./parts.js";

export const PAGE_SIZE = 50;
/** The server may give a page with nothing on it. This many are passed over before the reader is asked. */
const MAX_EMPTY_PAGES = 10;

/**
 * @template Item
 * @typedef {object} Source
 * @property {AbortSignal} signal
 * @property {(pageToken: string, signal: AbortSignal) => Promise<{items?: Item[], next?: string}>} load
 * @property {() => Child} empty
 * @property {import("./live.js").Watch} [watch]
 * @property {() => boolean} [paused] whether to leave the rows as they are for now
 * @property {() => void} [shown] is told when the rows have been brought up to date
 * @property {[string, string]} [turns] the labels of the buttons to the page before and after
 */

/**
 * @template Item
 * @param {Source<Item>} source
 * @param {(item: Item) => Element} row
 * @param {HTMLElement} list takes the rows
 * @param {HTMLElement} [frame] is the list or holds it
 */
export function listing(source, row, list, frame = list) {
  const { turns = ["Newer", "Older"] } = source;
  const [problem, nothing, nextSignal] = [problemBox(), h("div"), successive(source.signal)];
  /** @type {string[]} */
  let tokens = [];
  let nextToken = "";
  const back = button(turns[0], "small", () => {
    turnTo(tokens.slice(0, -1));
  });
  const forth = button(turns[1], "small", () => {
    if (nextToken) turnTo([...tokens, nextToken]);
  });
  const pager = h("div", { class: "pager", hidden: true }, back, forth);
  const element = h("div", "listing", problem.element, frame, nothing, pager);

  function reload() {
    const signal = nextSignal();
    let loaded = false;
    nextToken = "";
    const refresh = async () => {
      if (loaded && source.paused?.()) return;
      let { items = [], next = "" } = await source.load(tokens.at(-1) ?? "", signal);
      for (let i = 0; next && !items.length && i < MAX_EMPTY_PAGES; i++) ({ items = [], next = "" } = await source.load(next, signal));
      if (loaded && source.paused?.()) return;
      [loaded, nextToken] = [true, next];
      syncList(list, items, row);
      [frame.hidden, back.disabled, forth.disabled, pager.hidden] = [!items.length, !tokens.length, !next, !tokens.length && !next];
      const state = items.length ? "full" : pager.hidden ? "empty" : "gap";
      fillIfChanged(nothing, state, () => (state === "empty" ? source.empty() : state === "gap" && h("p", "empty", "Nothing on this page.")));
      source.shown?.();
    };
    keepFresh({ signal, refresh, report: problem.reportUnlessAway, watch: tokens.length ? undefined : source.watch });
  }

  /** @param {string[]} path the tokens of the pages up to the one to show */
  function turnTo(path) {
    tokens = path;
    reload();
    element.scrollIntoView({ block: "start" });
  }

  frame.hidden = true;
  fill(nothing, h("p", "empty", "Loading…"));
  reload();
  return { element, reload };
}

/**
 * A listing as a table, which on a phone becomes a stack of labelled values.
 * @template Item
 * @param {Source<Item>} source
 * @param {Record<string, (item: Item) => Child | Child[]>} columns cells, by heading
 */
export function table(source, columns) {
  const body = h("tbody");
  const head = h("thead", "", h("tr", "", Object.keys(columns).map((label) => h("th", { scope: "col" }, label))));
  /** @param {Item} item */
  const row = (item) => h("tr", "", Object.entries(columns).map(([label, cell]) => h("td", { "data-label": label }, h("div", "", cell(item)))));
  const made = listing(source, row, body, h("table", "", head, body));
  made.element.classList.add("card");
  return made;
}

/**
 * One page of a list that the server gives whole.
 * @template Item
 * @param {Item[]} all
 * @param {string} pageToken
 */
export function pageOf(all, pageToken) {
  const end = Number(pageToken) + 2 * PAGE_SIZE;
  return { items: all.slice(Number(pageToken), end), next: end < all.length ? String(end) : "" };
}
