// How verdicts look. A verdict that shadow mode set aside is striped, and reads "would…".
/** @import { Counts } from "api" */
import { h } from "./dom.js";
import { enumName, number } from "./format.js";

/** @type {Record<string, string>} */
const WORDS = { pending_approval: "hold" };

/**
 * @param {string | undefined} verdict
 * @param {string} [shadowVerdict]
 */
export function verdictPill(verdict, shadowVerdict) {
  const real = enumName(shadowVerdict ?? verdict);
  return h("span", `pill ${real}${shadowVerdict ? " shadow" : ""}`, shadowVerdict && "would ", WORDS[real] ?? real);
}

/**
 * The fields of VerdictCounts, in the order in which they are stacked.
 * @type {{field: keyof Counts, label: string, look: string}[]}
 */
export const KINDS = [
  { field: "shadowDeny", label: "would deny", look: "deny shadow" },
  { field: "shadowPendingApproval", label: "would hold", look: "pending_approval shadow" },
  { field: "shadowSanitize", label: "would sanitize", look: "sanitize shadow" },
  { field: "deny", label: "deny", look: "deny" },
  { field: "pendingApproval", label: "hold", look: "pending_approval" },
  { field: "sanitize", label: "sanitize", look: "sanitize" },
  { field: "audit", label: "audit", look: "audit" },
  { field: "allow", label: "allow", look: "allow" },
];

/** @param {Counts | undefined} counts */
export const present = (counts = {}) => KINDS.map((kind) => ({ ...kind, count: Number(counts[kind.field] ?? 0) })).filter(({ count }) => count);

/** @param {Counts | undefined} counts */
export const total = (counts) => present(counts).reduce((sum, { count }) => sum + count, 0);

/** @param {Counts | undefined} counts */
export const countPills = (counts) => h("span", "pills", present(counts).map(({ look, count, label }) => h("span", `pill ${look}`, `${number(count)} ${label}`)));
