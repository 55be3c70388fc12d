// A policy's versions, each with what it changed and a way back to it.
/** @import { Policy } from "api" */
import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment, sentence } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { button, confirmed, name as code, note, toast } from "../lib/parts.js";
import { diffView } from "./diff.js";

/** @param {import("./page.js").Context} context */
export function historyCard({ name, signal, writable, policy, changed, explain }) {
  /** @param {string | undefined} version */
  async function rollBack(version) {
    changed((await call("PolicyService/RollbackPolicy", { name, version, expectedVersion: policy().version ?? "0" }).catch(explain))?.policy);
    toast(`The text of version ${version ?? ""} is in force again.`);
  }

  async function remove() {
    const expectedVersion = policy().version;
    if (!(await confirmed(["Delete ", code(name), "?"], "Every call to it will be denied. Its history stays, so you can roll back.", "Delete policy"))) return;
    await call("PolicyService/DeletePolicy", { name, expectedVersion }).catch(explain);
    changed();
  }

  /** @param {Policy & {inForce: boolean}} one */
  function row({ version, updatedAt, updatedBy, comment, deleted, inForce }) {
    const body = h("div", "stack");
    const details = h("details", "", h("summary", "",
      h("strong", "", `Version ${version ?? ""}`),
      h("span", "", h("bdi", "", comment), " ", inForce && h("span", "pill allow", "in force"), deleted && h("span", "pill deny", "deleted")),
      h("span", "hint", h("bdi", "", updatedBy), " · ", moment(updatedAt))), body);
    const open = async () => {
      const { diff } = await call("PolicyService/DiffPolicy", { name, toVersion: version }, signal);
      fill(body, diff ? diffView(diff) : h("p", "hint", "The text did not change."),
        writable && !inForce && !deleted && h("div", "", button(`Roll back to version ${version ?? ""}`, "small", () => rollBack(version))));
    };
    details.addEventListener("toggle", () => {
      if (!details.open) return;
      open().catch((/** @type {unknown} */ error) => {
        fill(body, note("error", sentence(error)));
      });
    });
    return h("li", "", details);
  }

  const list = () => listing({
    signal,
    async load(pageToken, signal) {
      const page = await call("PolicyService/ListPolicyVersions", { name, pageSize: 20, pageToken }, signal);
      return { items: page.versions?.map((one) => ({ ...one, inForce: one.version === policy().version })), next: page.nextPageToken };
    },
    empty: () => h("p", "hint", "No versions are stored."),
  }, row, h("ol", "versions"));

  /** @type {ReturnType<typeof list> | undefined} */
  let versions;
  const lookBack = async () => {
    await call("PolicyService/ListPolicyVersions", { name, pageSize: 1 }, signal);
    show();
  };
  const body = h("div", "", h("div", "line",
    h("p", "hint", "Each save makes a version, which you can compare and go back to."), button("Find deleted versions", "small", lookBack)));
  const deletion = button("Delete policy", "small danger", remove);

  function show() {
    versions = list();
    fill(body, versions.element);
  }

  function update() {
    deletion.hidden = !policy().version;
    if (versions) versions.reload();
    else if (policy().version) show();
  }

  return { element: h("section", "card padded", h("div", "line", h("h2", "", "History"), writable && deletion), body), update };
}
