// The only way in which the console makes elements. A string is always text, never markup.
import { plain, visible } from "./text.js";

/** @typedef {Node | string | number | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/** @param {(Child | Child[])[]} children */
const nodesOf = (children) =>
  children.flat().flatMap((child) => {
    if (child === false || child === undefined || child === "") return [];
    return child instanceof Node ? child : visible(String(child));
  });

/**
 * Makes an element. A string in place of attributes is its class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes]
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes || undefined } : attributes)) {
    if (value === undefined || value === false) continue;
    const text = value === true ? "" : String(value);
    element.setAttribute(name, name === "value" ? text : plain(text));
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
}

/** @type {WeakMap<Element, string>} */
const shownData = new WeakMap();

/**
 * Fills an element only if its data has changed, which spares the reader's focus and selection.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child | Child[]} render
 */
export function fillIfChanged(element, data, render) {
  const text = JSON.stringify([data]);
  if (shownData.get(element) === text) return;
  shownData.set(element, text);
  fill(element, render());
}

/**
 * Gives a list one child for each item, and leaves in place those whose item has not changed.
 * @template Item
 * @param {Element} list
 * @param {Item[]} items
 * @param {(item: Item) => Element} render
 */
export function syncList(list, items, render) {
  const focusedLink = list.querySelector("a:focus")?.getAttribute("href");
  const before = new Map([...list.children].map((child) => [shownData.get(child), child]));
  const wanted = items.map((item) => {
    const text = JSON.stringify(item);
    const child = before.get(text) ?? render(item);
    before.delete(text);
    shownData.set(child, text);
    return child;
  });
  const kept = new Set(wanted);
  for (const child of [...list.children]) if (!kept.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = child.nextElementSibling;
    else list.insertBefore(child, next);
  }
  if (focusedLink && !list.contains(document.activeElement)) {
    [...list.querySelectorAll("a")].find((link) => link.getAttribute("href") === focusedLink)?.focus({ preventScroll: true });
  }
}

/**
 * An element of index.html.
 * @param {"app" | "connection" | "toast"} id
 */
export const region = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
