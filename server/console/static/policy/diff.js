import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { visible } from "../lib/text.js";

const MAX_LINES = 2000;
/** @type {Record<string, "ins" | "del" | "small" | undefined>} */
const TAGS = { "+": "ins", "-": "del", "@": "small" };

/** @param {string} diff in the unified format */
export function diffView(diff) {
  const lines = diff.slice(Math.max(diff.search(/^@@/m), 0)).trimEnd().split(/\r?\n/);
  return h("pre", "diff",
    lines.slice(0, MAX_LINES).map((line) => h(TAGS[line.charAt(0)] ?? "span", "", visible(line, true))),
    lines.length > MAX_LINES && h("small", "", `… and ${number(lines.length - MAX_LINES)} more lines, which toolgate policies diff shows`));
}
