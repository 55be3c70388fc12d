// Other people's text, with nothing hidden in it.

/** Control, format, private, unassigned and blank characters, bar the plain space. */
const HIDDEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
/** The same, bar what lays out a text of several lines. */
const HIDDEN_IN_LINES = new RegExp(`(?![\\n\\t]|\\r\\n)${HIDDEN.source}`, "gu");
/** Past this many, a text's hidden characters are spelled out with no element each. */
const MAX_MARKS = 100;

/** @param {string} character */
const spell = (character) => `⟨U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}⟩`;

/**
 * Spells out hidden characters, for places that take no elements.
 * @param {string} text
 */
export const plain = (text) => text.replace(HIDDEN, spell);

/**
 * The same, with line breaks and tabs left as they are.
 * @param {string} text
 */
export const plainLines = (text) => text.replace(HIDDEN_IN_LINES, spell);

/**
 * The hidden characters of a line, spelled out.
 * @param {string} line
 */
export const hiddenIn = (line) => [...new Set(line.match(HIDDEN_IN_LINES))].map(spell);

/**
 * Text nodes, with a mark in place of each hidden character.
 * @param {string} text
 * @param {boolean} [keepLines] whether line breaks and tabs stay as they are
 */
export function visible(text, keepLines = false) {
  const pattern = keepLines ? HIDDEN_IN_LINES : HIDDEN;
  const nodes = document.createDocumentFragment();
  let copied = 0;
  for (const found of text.matchAll(pattern)) {
    if (nodes.childElementCount === MAX_MARKS) break;
    const mark = document.createElement("mark");
    mark.textContent = spell(found[0]);
    nodes.append(text.slice(copied, found.index), mark);
    copied = found.index + found[0].length;
  }
  nodes.append(text.slice(copied).replace(pattern, spell));
  return nodes;
}
