// Verdicts over time. Those that shadow mode set aside are striped and sit on the axis.
/** @import { Counts, Output } from "api" */
import { h } from "../lib/dom.js";
import { clock, exactSpan, number, plural } from "../lib/format.js";
import { note } from "../lib/parts.js";
import { KINDS, present, total } from "../lib/verdicts.js";

/** @param {Counts | undefined} counts */
const inWords = (counts) => present(counts).map(({ count, label }) => `${number(count)} ${label}`).join(", ") || "no calls";

/**
 * The least round and even number that holds a count.
 * @param {number} count
 */
function ceiling(count) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(count, 1)));
  return unit * ([2, 4, 6, 8].find((times) => times * unit >= count) ?? 10);
}

/**
 * @param {Output<"EventService/CountEvents">} counted
 * @param {(kind: (typeof KINDS)[number]) => string} addressOf the list of one kind of verdict
 * @param {{policy: string, ignored: string[]}} scope the policy that was counted, and the filters that were not applied
 */
export function chart({ step, steps = [] }, addressOf, { policy, ignored }) {
  const top = ceiling(Math.max(0, ...steps.map(({ counts }) => total(counts))));
  const lost = steps.reduce((sum, one) => sum + Number(one.lost ?? 0), 0);
  /** @type {Counts} */
  const sums = Object.fromEntries(KINDS.map(({ field }) => [field, String(steps.reduce((sum, { counts }) => sum + Number(counts?.[field] ?? 0), 0))]));

  if (!total(sums) && !lost) return undefined;

  const columns = steps.map(({ start, counts, lost }) => {
    const pieces = present(counts).map(({ look, count }) => {
      const piece = h("div", `fill ${look}`);
      piece.style.height = `${(100 * count) / top}%`;
      return piece;
    });
    return h("div", { class: lost ? "column lost" : "column", title: `${clock(start)}: ${inWords(counts)}${lost ? `, ${number(lost)} lost` : ""}` }, pieces);
  });
  const legend = present(sums).map((kind) =>
    h("a", { href: addressOf(kind), class: kind.look }, h("span", `swatch fill ${kind.look}`), h("strong", "", number(kind.count)), ` ${kind.label}`));

  return [
    h("div", "chart-head",
      h("h2", "", plural(total(sums), "call"), h("small", "", policy ? ["to ", h("bdi", "", policy)] : "to all policies", `, in steps of ${exactSpan(step)}`)),
      h("div", "legend", legend, lost > 0 && h("span", "", h("span", "swatch lost"), h("strong", "", number(lost)), " lost"))),
    h("div", { class: "plot", role: "img", "aria-label": `Verdicts since ${clock(steps[0]?.start)}: ${inWords(sums)}` },
      h("div", "scale", [top, top / 2, 0].map((value) => h("span", "", number(value)))),
      h("div", "columns", columns),
      h("div", "axis", [steps[0], steps[steps.length >> 1], steps.at(-1)].map((one) => h("span", "", clock(one?.start))))),
    ignored.length > 0 && note("info", `The chart is not filtered by ${new Intl.ListFormat("en", { type: "disjunction" }).format(ignored)}. Only the list below is.`),
  ];
}
