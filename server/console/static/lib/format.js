// Numbers, times and names, for people.
import { h } from "./dom.js";

/** @param {string | number | undefined} count */
export const number = (count) => Number(count ?? 0).toLocaleString("en");

/**
 * @param {string | number | undefined} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${number(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

/**
 * The words of an enum's value: VERDICT_PENDING_APPROVAL gives pending_approval.
 * @param {string | undefined} value
 */
export const enumName = (value) => (value ?? "").replace(/^(VERDICT|ROLE|APPROVAL_STATE|SURFACE)_/, "").toLowerCase();

/**
 * A length of time in its largest unit, rounded.
 * @param {number} seconds
 */
export function span(seconds) {
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  if (seconds < 3570) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/**
 * A Duration in the largest unit that holds it exactly.
 * @param {string | undefined} duration
 */
export function exactSpan(duration) {
  const seconds = parseFloat(duration ?? "0");
  if (seconds > 86400 && seconds % 86400 === 0) return `${seconds / 86400} days`;
  if (seconds % 3600 === 0) return `${seconds / 3600} h`;
  return seconds % 60 === 0 ? `${seconds / 60} min` : `${seconds} s`;
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/**
 * The time of day, with the date unless it is today's.
 * @param {string | undefined} time
 */
export function clock(time) {
  const date = new Date(time ?? 0);
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(date);
}

/** @param {string | undefined} time */
export const moment = (time) => time && h("time", { datetime: time, title: new Date(time).toString() }, clock(time));

/** @param {string} time */
function fromNow(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  if (Math.abs(seconds) < 5) return "just now";
  return seconds > 0 ? `in ${span(seconds)}` : `${span(-seconds)} ago`;
}

/**
 * A time such as "5 min ago", which keeps up with the clock.
 * @param {string | undefined} time
 */
export const relative = (time) => time && h("time", { class: "relative", datetime: time, title: new Date(time).toString() }, fromNow(time));

setInterval(() => {
  for (const element of document.querySelectorAll("time.relative")) element.textContent = fromNow(element.getAttribute("datetime") ?? "");
}, 5000);

/**
 * An error's message as a sentence.
 * @param {unknown} error
 */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.?\n])$/, ".");
}
