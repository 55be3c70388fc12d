// The pieces that pages share.
/** @import { Attributes, Child } from "./dom.js" */
import { failedWith, Failure } from "./api.js";
import { fill, fillIfChanged, h, region } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";
import { href } from "./route.js";
import { visible } from "./text.js";

/**
 * @param {Child} title
 * @param {Child | Child[]} about
 * @param {...Child} actions
 */
export const pageHead = (title, about, ...actions) =>
  h("header", "page-head", h("div", "", h("h1", { tabindex: -1 }, title), h("p", "", about)), h("div", "row", actions));

/**
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export const card = (title, ...children) => h("section", "card padded", h("h2", "", title), ...children);

/**
 * A name or id that somebody else chose.
 * @param {string | undefined} text
 */
export const name = (text) => text && h("code", "", text);

/**
 * A link to the page of a run, a policy or a hold.
 * @param {string} page
 * @param {string | undefined} id
 */
export const linkTo = (page, id) => id && h("a", { href: href(page, id) }, name(id));

/**
 * Somebody's words, with their line breaks.
 * @param {string | undefined} text
 */
export const prose = (text) => text && h("span", "prose", visible(text, true));

/**
 * @param {"info" | "warning" | "error" | "good"} tone
 * @param {...(Child | Child[])} children
 */
export const note = (tone, ...children) => h("div", `note ${tone}`, ...children);

/**
 * What a page shows in place of an empty list.
 * @param {import("./icons.js").IconName} picture
 * @param {string} title
 * @param {...Child} next what to do about it
 */
export const empty = (picture, title, ...next) => h("div", "empty", icon(picture), h("h2", "", title), h("p", "", next));

/**
 * Labelled values, less those that are empty.
 * @param {Record<string, Child | Child[]>} values
 */
export const facts = (values) =>
  h("dl", "facts", Object.entries(values).map(([label, value]) => value && h("div", "", h("dt", "", label), h("dd", "", value))));

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", "field", h("span", "", label), control);

/** @param {Attributes} attributes */
export const textInput = (attributes) => h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/**
 * @param {string} name
 * @param {Record<string, string>} options labels, by value
 */
export const select = (name, options) => h("select", { name }, Object.entries(options).map(([value, label]) => h("option", { value }, label)));

/** A place for a failure, which a screen reader announces. With no error, `report` clears it. */
export function problemBox() {
  const element = h("div", { role: "alert", class: "problem" });
  /** @param {unknown} [error] */
  const report = (error) => {
    const text = error === undefined ? "" : sentence(error);
    fillIfChanged(element, text, () => text && note("error", prose(text)));
  };
  /** @param {unknown} [error] */
  const reportUnlessAway = (error) => {
    report(failedWith(error, "unavailable") ? undefined : error); // The banner says so already.
  };
  return { element, report, reportUnlessAway };
}

/** @type {number | undefined} */
let toastTimer;

/** @param {...Child} children */
export function toast(...children) {
  fill(region("toast"), h("div", "", children));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(fill, 6000, region("toast"));
}

/** @typedef {(error?: unknown) => void} Report */

/** @type {Report} */
const toastFailure = (error) => {
  if (error !== undefined) toast(sentence(error));
};

/**
 * Wraps an action so that it runs once at a time and its failure is shown.
 * @param {HTMLElement} control
 * @param {() => unknown} action
 * @param {Report} report
 * @returns {(event: Event) => void}
 */
function guarded(control, action, report) {
  const run = async () => {
    control.ariaBusy = "true";
    report();
    try {
      await action();
    } catch (error) {
      // The message outlasts the outage, and nothing sends the action again.
      if (error instanceof Failure && error.code === "unavailable") report(`That attempt failed (${error.message}). Try again.`);
      else if (!(error instanceof DOMException && error.name === "AbortError")) report(error);
    }
    control.ariaBusy = null;
  };
  return (event) => {
    event.preventDefault();
    if (!control.ariaBusy && control.ariaDisabled !== "true") void run();
  };
}

/**
 * @param {Child | Child[]} label
 * @param {Attributes | string} attributes
 * @param {() => unknown} action
 * @param {Report} [report]
 */
export function button(label, attributes, action, report = toastFailure) {
  const element = h("button", attributes, label);
  element.type = "button";
  element.addEventListener("click", guarded(element, action, report));
  return element;
}

/**
 * @param {string} className
 * @param {Child[]} children
 * @param {() => unknown} submit
 * @param {Report} [report]
 */
export function form(className, children, submit, report = toastFailure) {
  const element = h("form", className, children);
  element.addEventListener("submit", guarded(element, submit, report));
  return element;
}

/**
 * Asks before something that cannot be undone.
 * @param {Child[]} question
 * @param {string} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb) {
  const dialog = h("dialog", { "aria-labelledby": "question" }, h("h2", { id: "question" }, question), h("p", "", consequence));
  /** @param {string} answer */
  const closeWith = (answer) => () => {
    dialog.close(answer);
  };
  dialog.append(h("div", "row end", button("Cancel", "", closeWith("")), button(verb, "danger", closeWith("yes"))));
  region("app").appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

/**
 * Copies a text. Browsers offer the clipboard only over HTTPS and on localhost.
 * @param {string} label
 * @param {string} text
 */
export const copyButton = (label, text) =>
  isSecureContext &&
  button(label, "small", async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  });
