// One policy: its posture, its text, the ways to try it, and its history.
/** @import { Policy } from "api" */
import { call, failedWith } from "../lib/api.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { relative } from "../lib/format.js";
import { keepFresh } from "../lib/live.js";
import { name, note, pageHead, problemBox } from "../lib/parts.js";
import { href } from "../lib/route.js";
import { draftCard } from "./draft.js";
import { historyCard } from "./history.js";
import { postureCard } from "./posture.js";
import { replayCard } from "./replay.js";
import { tryCard } from "./try.js";

/**
 * What the cards of the page share.
 * @typedef {object} Context
 * @property {string} name
 * @property {AbortSignal} signal
 * @property {boolean} writable
 * @property {() => Policy} policy the version in force, which has no fields if there is none
 * @property {(policy?: Policy) => void} changed takes the version that a change put in force
 * @property {() => Promise<void>} reload
 * @property {(error: unknown) => Promise<undefined>} explain throws a change's failure, and first catches up if another change came before it
 */

/**
 * @param {Policy} policy
 * @param {boolean} isAdmin
 */
function origin({ file, version, updatedAt, updatedBy, isDefault }, isAdmin) {
  const role = isDefault && " Calls that name no policy get this one.";
  if (file) return ["From a file.", role];
  if (version) return [`Version ${version}, saved `, relative(updatedAt), " by ", h("bdi", "", updatedBy), ".", role];
  return `There is no policy of this name, so calls to it are denied. ${isAdmin ? "Pick an autonomy level, or write rules and save." : "An admin can make it."}`;
}

/** @param {import("../lib/route.js").View} view */
export function showPolicy({ root, route, user, signal }) {
  const [about, body, problem, isAdmin] = [h("span"), h("div", "stack"), problemBox(), user.role === "admin"];
  /** @type {Policy} */
  let policy = {};
  /** @type {(() => void) | undefined} */
  let updateCards;
  /** Counts what was learnt, so that a slow read never undoes a later change. */
  let news = 0;

  /** @param {Policy} next */
  function changed(next = {}) {
    news++;
    if (updateCards && JSON.stringify(next) === JSON.stringify(policy)) return;
    policy = next;
    fillIfChanged(about, policy, () => origin(policy, isAdmin));
    updateCards ??= build();
    updateCards();
  }

  async function reload() {
    const asked = news;
    // Asking the list first spares the browser's log a 404 for a policy that is yet to be made.
    const listed = (await call("PolicyService/ListPolicies", {}, signal)).policies?.some(({ name }) => name === route.id);
    const found = listed && (await call("PolicyService/GetPolicy", { name: route.id }, signal).catch((/** @type {unknown} */ error) => {
      if (!failedWith(error, "not_found")) throw error;
    }));
    if (asked === news) changed(found ? found.policy : undefined);
  }

  /**
   * @param {unknown} error
   * @returns {Promise<undefined>}
   */
  async function explain(error) {
    if (!failedWith(error, "aborted")) throw error;
    await reload();
    throw new Error("Somebody else has just changed this policy, so nothing was done. Look at it and try again.");
  }

  function build() {
    /** @type {Context} */
    const context = { name: route.id, signal, writable: isAdmin && !policy.file, policy: () => policy, changed, reload, explain };
    const draft = draftCard(context);
    const posture = postureCard(context, draft);
    const history = policy.file ? undefined : historyCard(context);
    fill(body,
      policy.file
        ? note("info", h("strong", "", "Read-only here. "), "The server reads this policy from ", name(policy.file), ". Edit that file, and it reloads.")
        : !isAdmin && note("info", h("strong", "", "Read-only. "), "Changing a policy takes an admin's key."),
      posture.element,
      h("div", "workbench", draft.element, h("div", "stack", tryCard(context, draft), replayCard(context, draft)), history?.element));
    return () => {
      draft.update();
      posture.update();
      history?.update();
    };
  }

  fill(root, h("a", { href: href("policies"), class: "back" }, "← Policies"), pageHead(name(route.id), about), problem.element, body);
  keepFresh({ signal, refresh: reload, report: problem.reportUnlessAway });
}
