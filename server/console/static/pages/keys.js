// Making, listing and revoking keys, for admins.
/** @import { Key } from "api" */
import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { enumName, relative } from "../lib/format.js";
import { PAGE_SIZE, table } from "../lib/listing.js";
import { button, card, confirmed, copyButton, empty, field, form, linkTo, name, note, pageHead, problemBox, select, textInput, toast } from "../lib/parts.js";

const ROLES = { ROLE_AGENT: "Agent", ROLE_REVIEWER: "Reviewer", ROLE_ADMIN: "Admin" };
/** @type {Record<string, string>} */
const POWERS = {
  ROLE_AGENT: "An agent asks for decisions and sees its own holds. The first agent key ends access with no key, for good.",
  ROLE_REVIEWER: "A reviewer reads holds, events and policies, and answers holds.",
  ROLE_ADMIN: "An admin does what a reviewer does, and manages policies and keys.",
};

/** @param {() => void} made */
function newKeyCard(made) {
  const [holder, role, policy] = [textInput({ name: "name", required: true, placeholder: "Who will hold it" }), select("role", ROLES), textInput({ name: "policy", placeholder: "Any" })];
  const [problem, powers, shown] = [problemBox(), h("p", "hint"), h("div", { role: "status" })];
  const explainRole = () => {
    policy.disabled = role.value !== "ROLE_AGENT";
    fill(powers, POWERS[role.value]);
  };
  role.addEventListener("change", explainRole);
  explainRole();

  const create = async () => {
    const { secret = "", key } = await call("KeyService/CreateKey", { name: holder.value.trim(), role: role.value, policy: policy.disabled ? "" : policy.value.trim() });
    const done = button("Done", "small", () => {
      fill(shown);
      holder.focus();
    });
    shown.append(note("good", h("strong", "", "The key of ", h("bdi", "", key?.name), " is shown only this once."), " Copy it now.",
      h("div", "row secret", name(secret), copyButton("Copy", secret), done)));
    holder.value = "";
    made();
  };
  const fields = [field("Name", holder), field("Role", role), field("Bound to policy", policy), h("button", "primary", "Create key")];
  return card("New key", form("filters", fields, create, problem.report), powers, problem.element, shown);
}

/** @type {import("../lib/route.js").Page} */
export function keysPage({ root, user, signal }) {
  /** @param {Key} key */
  async function revoke({ keyId, name: holder }) {
    const consequence = keyId === user.keyId ? "You are signed in with this key, and will be signed out." : "It stops working everywhere within a second.";
    if (!(await confirmed(["Revoke ", h("bdi", "", holder), "?"], `${consequence} This cannot be undone.`, "Revoke key"))) return;
    await call("KeyService/RevokeKey", { keyId });
    toast("Revoked ", h("bdi", "", holder));
    keys.reload();
  }

  /** @param {Key} key */
  function status(key) {
    if (key.revokedAt) return h("span", "hint", "Revoked ", relative(key.revokedAt));
    if (!key.createdAt) return h("span", "hint", "Set in the environment");
    return button("Revoke", { class: "small danger", "aria-label": `Revoke ${key.name ?? ""}` }, () => revoke(key));
  }

  const keys = table({
    signal,
    turns: ["Older", "Newer"],
    async load(pageToken, signal) {
      const page = await call("KeyService/ListKeys", { pageSize: 2 * PAGE_SIZE, pageToken }, signal);
      return { items: page.keys, next: page.nextPageToken };
    },
    empty: () => empty("keys", "No keys", "Make one above."),
  }, {
    Name: (key) => [h(key.revokedAt ? "s" : "strong", "", h("bdi", "", key.name)), key.keyId === user.keyId && h("small", "", " (you)")],
    Role: ({ role }) => h("span", `pill role-${enumName(role)}`, enumName(role)),
    Policy: ({ policy }) => linkTo("policies", policy),
    Id: ({ keyId }) => name(keyId),
    Created: ({ createdAt }) => relative(createdAt),
    Access: status,
  });
  fill(root, pageHead("Keys", "Give each agent and each person a key of their own. Only hashes are stored."), newKeyCard(keys.reload), keys.element);
  return undefined;
}
