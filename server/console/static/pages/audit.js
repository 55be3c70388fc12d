// Who changed policies and keys, and who answered holds.
import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { PAGE_SIZE, table } from "../lib/listing.js";
import { empty, linkTo, name, pageHead, prose } from "../lib/parts.js";

/** @type {Record<string, {words: string, look: string, page?: string} | undefined>} */
const ACTIONS = {
  "policy.put": { words: "saved policy", look: "sanitize", page: "policies" },
  "policy.rollback": { words: "rolled back policy", look: "sanitize", page: "policies" },
  "policy.delete": { words: "deleted policy", look: "deny", page: "policies" },
  "key.create": { words: "made key", look: "audit" },
  "key.revoke": { words: "revoked key", look: "deny" },
  "approval.approve": { words: "approved", look: "allow", page: "approvals" },
  "approval.reject": { words: "rejected", look: "deny", page: "approvals" },
};

/** @type {import("../lib/route.js").Page} */
export function auditPage({ root, signal }) {
  const { element } = table({
    signal,
    async load(pageToken, signal) {
      const page = await call("AuditService/ListAuditEntries", { pageSize: PAGE_SIZE, pageToken }, signal);
      return { items: page.entries, next: page.nextPageToken };
    },
    empty: () => empty("audit", "Nothing has been changed yet", "Save a policy, make a key or answer a hold, and it is recorded here."),
  }, {
    When: ({ time }) => moment(time),
    Who: ({ actor, actorKeyId }) => h("bdi", { title: actorKeyId }, actor ?? "the server"),
    Action: ({ action = "" }) => h("span", `pill ${ACTIONS[action]?.look ?? "audit"}`, ACTIONS[action]?.words ?? action),
    Subject: ({ action = "", subject }) => (ACTIONS[action]?.page ? linkTo(ACTIONS[action].page, subject) : name(subject)),
    Detail: ({ detail }) => prose(detail),
  });
  fill(root, pageHead("Audit trail", "Who changed policies and keys, and who answered holds."), element);
  return undefined;
}
