// Shows a call's arguments as the tool will read them. Parsing them would round numbers and
// reorder keys, so they are only cut into tokens, and indented.
import { h } from "./dom.js";
import { plainLines } from "./text.js";

/** Longer texts are shown as they are, in pieces that the browser lays out only once they come into view. */
const MAX_LAID_OUT = 32_768;
const PIECE = /.{1,3000}/gsu;
const TOKEN = /"(?:[^"\\]|\\.?)*"?|[{}[\],:]|[^ \t\r\n"{}[\],:]+/gs;
const MAX_PREVIEW = 160;
const PAST_PREVIEW = new RegExp(`^(.{${MAX_PREVIEW}}).+`, "su");
const PUNCTUATION = /^[{}[\],:]$/;

/**
 * Undoes the escapes that JSON does not need, which would hide what a string says.
 * @param {string} text
 */
const unescaped = (text) =>
  text.replace(/\\(?:u([\da-fA-F]{4})|.)/gs, (escape, /** @type {string | undefined} */ hex) => {
    if (!hex) return escape === "\\/" ? "/" : escape;
    const character = String.fromCharCode(parseInt(hex, 16));
    return character < " " || character === '"' || character === "\\" ? JSON.stringify(character).slice(1, -1) : character;
  });

/**
 * The start of the arguments, on one line.
 * @param {string | undefined} text
 */
export function preview(text = "") {
  const line = unescaped(text.slice(0, 6 * MAX_PREVIEW + 6)).replace(/[ \t\r]*\n[ \t\r\n]*/g, " ");
  return line.replace(PAST_PREVIEW, "$1…");
}

/** @param {string} text JSON, which may be cut short or malformed */
function layOut(text) {
  const tokens = text.match(TOKEN) ?? [];
  /** @type {Node[]} */
  const nodes = [];
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), 20))}`;
  tokens.forEach((token, i) => {
    const [before = "", after = ""] = [tokens[i - 1], tokens[i + 1]];
    let piece = token;
    if (token === "{" || token === "[") {
      depth++;
      if (after !== "}" && after !== "]") piece += newLine();
    } else if (token === "}" || token === "]") {
      depth--;
      if (before !== "{" && before !== "[") piece = newLine() + piece;
    } else if (token === ",") {
      piece += newLine();
    } else if (token === ":") {
      piece += " ";
    } else {
      const quoted = token.startsWith('"');
      nodes.push(h("span", after === ":" ? "key" : quoted ? "string" : "literal", quoted ? unescaped(token) : token));
      piece = after === "" || PUNCTUATION.test(after) ? "" : " ";
    }
    nodes.push(new Text(piece));
  });
  return nodes;
}

/** @param {string} text */
const inPieces = (text) => (unescaped(text).match(PIECE) ?? []).map((piece) => h("span", "piece", new Text(plainLines(piece))));

/** @param {string | undefined} text */
export function argumentsView(text = "") {
  return h("pre", "json", text.length > MAX_LAID_OUT ? inPieces(text) : layOut(text || "{}"));
}
