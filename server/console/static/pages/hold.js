// One hold: the whole call, why it was held, the run so far, and the reviewer's answer.
/** @import { Approval } from "api" */
import { call } from "../lib/api.js";
import { fillIfChanged, h, syncList } from "../lib/dom.js";
import { enumName, moment, number, relative } from "../lib/format.js";
import { argumentsView } from "../lib/json.js";
import { keepFresh, sleep } from "../lib/live.js";
import { button, copyButton, facts, field, linkTo, name, note, problemBox, prose, toast } from "../lib/parts.js";
import { href } from "../lib/route.js";
import { eventRow, riskFactors } from "./event-row.js";

/** A hold is in view this long before it can be answered, so that a second click or key press never lands on the next. */
const ARMING_MS = 600;
const RUN_CALLS = 8;
/** Arguments longer than this say how long they are, since their end is out of view. */
const LONG_ARGUMENTS = 1500;

/** @param {string | undefined} state */
export const statePill = (state) => h("span", `pill state-${enumName(state)}`, enumName(state));

/** @param {Approval} hold */
function outcome({ state, resolution, reviewer, resolvedAt, finishedAt, comment }) {
  const after = { approved: " The agent has not sent the call again yet.", used: " The call was let through.", expired: " It expired before the call ran." };
  if (!resolution) return state === "APPROVAL_STATE_EXPIRED" && note("info", "Nobody answered in time. It expired ", relative(finishedAt), ".");
  const approved = resolution === "RESOLUTION_APPROVE";
  const then = Object.entries(after).find(([when]) => when === enumName(state))?.[1];
  return note(approved ? "good" : "error", approved ? "Approved by " : "Rejected by ", h("bdi", "", reviewer), " ", relative(resolvedAt), ".", then, comment && h("blockquote", "", prose(comment)));
}

/** @param {Approval} hold */
function summary(hold) {
  const { argumentsJson = "", state } = hold;
  const live = state === "APPROVAL_STATE_PENDING" || state === "APPROVAL_STATE_APPROVED";
  const link = new URL(href("approvals", hold.approvalId), location.href).href;
  return [
    h("header", "", h("h2", "", name(hold.toolName)), statePill(state), copyButton("Copy link", link)),
    h("p", "reason", hold.reason),
    outcome(hold),
    hold.ruleChanged && note("warning", h("strong", "", "The rule has changed"), " or been removed since it held this call. The policy as it is now decides the retry."),
    hold.reopened && note("warning", h("strong", "", "This call may already have run."), " It was approved before, and the store may since have lost writes."),
    h("h3", "", "Arguments", h("small", "", hold.argumentsMasked ? "secrets masked" : "as sent", argumentsJson.length > LONG_ARGUMENTS && `, ${number(argumentsJson.length)} characters`)),
    argumentsView(argumentsJson),
    facts({
      Rule: hold.ruleLabel,
      Policy: [linkTo("policies", hold.policy), hold.policyVersion && h("small", "", ` version ${hold.policyVersion}`)],
      Agent: name(hold.agentId),
      Key: hold.keyName,
      Run: linkTo("runs", hold.runId),
      Held: moment(hold.createdAt),
      Expires: live && relative(hold.expiresAt),
      "Risk factors": riskFactors(hold.riskFactors),
    }),
  ];
}

/**
 * @param {string} approvalId
 * @param {AbortSignal} signal
 * @param {(approvalId: string) => void} answered
 */
export function holdView(approvalId, signal, answered) {
  const [loading, refusal] = [problemBox(), problemBox()];
  const [about, calls] = [h("div", "stack"), h("ol", "events timeline")];
  const run = h("section", { hidden: true }, h("h3", "", "The run so far", h("small", "", `up to ${RUN_CALLS} latest calls`)), calls);
  const comment = h("textarea", { name: "comment", rows: 1, maxlength: 4096, placeholder: "The model reads it if you reject" });

  /** @param {"RESOLUTION_APPROVE" | "RESOLUTION_REJECT"} resolution */
  const answer = (resolution) => async () => {
    const { approval = {} } = await call("ApprovalService/ResolveApproval", { approvalId, resolution, comment: comment.value }).finally(refresh);
    // The name matters where somebody else gave the same answer first.
    toast(resolution === "RESOLUTION_APPROVE" ? "Approved by " : "Rejected by ", h("bdi", "", approval.reviewer), ": ", name(approval.toolName));
    if (signal.aborted) return;
    answered(approvalId);
    show(approval);
  };
  const approve = button("Approve", { class: "approve", "aria-disabled": "true" }, answer("RESOLUTION_APPROVE"), refusal.report);
  const reject = button("Reject", { class: "danger", "aria-disabled": "true" }, answer("RESOLUTION_REJECT"), refusal.report);
  const actions = h("footer", { hidden: true }, field("Comment (optional)", comment), reject, approve);
  const element = h("article", { class: "hold card", tabindex: -1, "aria-label": "The open hold" }, h("div", "stack", loading.element, about, run, refusal.element), actions);

  /** @param {Approval} hold */
  function show(hold) {
    fillIfChanged(about, hold, () => summary(hold));
    const pending = hold.state === "APPROVAL_STATE_PENDING";
    if (pending && actions.hidden) void sleep(ARMING_MS, signal).then(() => (approve.ariaDisabled = reject.ariaDisabled = null));
    actions.hidden = !pending;
  }

  const refresh = keepFresh({
    signal,
    report: loading.reportUnlessAway,
    async refresh() {
      const { approval = {} } = await call("ApprovalService/GetApproval", { approvalId }, signal);
      show(approval);
      if (!approval.runId) return;
      const { events = [] } = await call("EventService/ListEvents", { runId: approval.runId, pageSize: RUN_CALLS }, signal);
      syncList(calls, events.reverse(), (event) => eventRow(event, event.decisionId === approval.decisionId));
      run.hidden = !events.length;
    },
  });

  /**
   * Moves the focus to the control that a key stands for, and says whether there is one.
   * @param {string} key
   */
  function focusControl(key) {
    const control = { a: approve, r: reject, c: comment }[key];
    control?.focus();
    return control !== undefined;
  }

  return { element, refresh, focusControl };
}
