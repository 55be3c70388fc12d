// Shows a call's arguments as they were sent. Parsing them would round numbers and respell
// strings, so they are only cut into tokens, and nothing but the space between those changes.
import { h } from "./dom.js";
import { plainLines } from "./text.js";

/** Longer texts are shown as they are, in pieces that the browser lays out only once they come into view. */
const MAX_LAID_OUT = 32_768;
const PIECE = /.{1,3000}/gsu;
const TOKEN = /"(?:[^"\\]|\\.?)*"?|[{}[\],:]|[^ \t\r\n"{}[\],:]+/gs;
const PUNCTUATION = /^[{}[\],:]$/;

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
      nodes.push(h("span", after === ":" ? "key" : token.startsWith('"') ? "string" : "literal", token));
      piece = after === "" || PUNCTUATION.test(after) ? "" : " ";
    }
    nodes.push(new Text(piece));
  });
  return nodes;
}

/** @param {string} text */
const inPieces = (text) => (text.match(PIECE) ?? []).map((piece) => h("span", "piece", new Text(plainLines(piece))));

/** @param {string | undefined} text */
export function argumentsView(text = "") {
  return h("pre", "json", text.length > MAX_LAID_OUT ? inPieces(text) : layOut(text || "{}"));
}
