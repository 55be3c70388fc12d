// The policies in force. One policy's page is under policy/.
/** @import { Policy } from "api" */
import { call } from "../lib/api.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { number, relative } from "../lib/format.js";
import { pageOf, table } from "../lib/listing.js";
import { empty, form, linkTo, name, note, pageHead, textInput } from "../lib/parts.js";
import { href } from "../lib/route.js";
import { verdictPill } from "../lib/verdicts.js";
import { showPolicy } from "../policy/page.js";

/**
 * What to do while the default policy is missing.
 * @param {string} defaultName
 * @param {import("api").User} user
 */
export const howToSetUp = (defaultName, user) => [
  "Calls that name no policy are denied until ", name(defaultName), " exists. ",
  user.role === "admin" ? h("a", { href: href("policies", defaultName), class: "button primary" }, "Set it up") : "Ask an admin to set it up.",
];

function newPolicyForm() {
  const input = textInput({ name: "name", required: true, placeholder: "Name", "aria-label": "Name of a new policy" });
  return form("row", [input, h("button", "", "New policy")], () => (location.hash = href("policies", input.value.trim())));
}

/** @type {import("../lib/route.js").Page} */
export function policiesPage(view) {
  const { root, route, user, signal } = view;
  if (route.id) {
    showPolicy(view);
    return undefined;
  }
  const [isAdmin, warning] = [user.role === "admin", h("div")];
  let defaultName = "";
  const setUp = () => howToSetUp(defaultName, user);
  const { element } = table({
    signal,
    turns: ["Previous", "Next"],
    async load(pageToken, signal) {
      const { policies = [], defaultPolicy = "" } = await call("PolicyService/ListPolicies", {}, signal);
      defaultName = defaultPolicy;
      const missing = policies.length > 0 && !policies.some((policy) => policy.name === defaultPolicy);
      fillIfChanged(warning, missing, () => missing && note("warning", setUp()));
      return pageOf(policies, pageToken);
    },
    empty: () => empty("policies", "No policy yet", ...setUp()),
  }, {
    Policy: (/** @type {Policy} */ policy) => [linkTo("policies", policy.name), policy.isDefault && h("small", "", " (default)")],
    Mode: ({ shadowMode }) => (shadowMode ? h("span", "pill deny shadow", "shadow") : h("span", "pill allow", "enforcing")),
    Autonomy: ({ autonomy }) => autonomy,
    Rules: ({ ruleCount }) => number(ruleCount),
    "With no match": ({ defaultVerdict }) => verdictPill(defaultVerdict),
    Source: ({ file, version, updatedAt, updatedBy }) => (file ? name(file) : [`Version ${version ?? ""}, `, relative(updatedAt), " by ", h("bdi", "", updatedBy)]),
  });
  fill(root, pageHead("Policies", "The rules that decide calls. A change holds for the next call.", isAdmin && newPolicyForm()), warning, element);
  return undefined;
}
