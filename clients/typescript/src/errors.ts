import { Code, ConnectError } from "@connectrpc/connect";
import type { DecideResponse } from "./gen/toolgate/v1/decision_pb.js";

/**
 * The tool was not run. `message` is written for the model, and has no address
 * or key. Any failure behind the stop is in `cause`.
 */
export class StopError extends Error {
  override name = "StopError";
  /** The server's last answer on the call, if it gave one. */
  readonly decision: DecideResponse | undefined;

  constructor(message: string, decision?: DecideResponse, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause });
    this.decision = decision;
  }
}

/** The call was denied, or its arguments cannot be sent. */
export class BlockedError extends StopError {
  override name = "BlockedError";
}

/** The call is still held. Once it is approved, the same call passes. */
export class ApprovalPendingError extends StopError {
  override name = "ApprovalPendingError";
}

/** A reviewer rejected the call. */
export class ApprovalRejectedError extends StopError {
  override name = "ApprovalRejectedError";
}

/** The call's hold ran out. The same call opens a new one. */
export class ApprovalExpiredError extends StopError {
  override name = "ApprovalExpiredError";
}

/** There is no usable answer: an outage, a timeout, a refused key or an unknown verdict. */
export class UnavailableError extends StopError {
  override name = "UnavailableError";
}

const kinds = new Map([
  ["approval_rejected", ApprovalRejectedError],
  ["approval_expired", ApprovalExpiredError],
  ["store_unavailable", UnavailableError],
]);

export function denied(decision: DecideResponse): StopError {
  const Kind = kinds.get(decision.reasonCode) ?? BlockedError;
  return new Kind(decision.error?.message || "Toolgate blocked this call, so it was not run.", decision);
}

export function unsendable(why: unknown, decision?: DecideResponse): StopError {
  const text = why instanceof Error ? why.message : String(why);
  return new BlockedError(`This call was not run, because its arguments cannot be checked: ${text}.`, decision);
}

export function unavailable(decision: DecideResponse | undefined, cause: unknown): StopError {
  if (cause instanceof ConnectError && [Code.Unauthenticated, Code.PermissionDenied].includes(cause.code)) {
    const message = "Toolgate refused this agent's key, so the call was not run. Do not try it again: tell the user.";
    return new UnavailableError(message, decision, cause);
  }
  return new UnavailableError("Toolgate could not decide this call, so it was not run. Try again later.", decision, cause);
}

export function pending(held: DecideResponse, cause?: unknown): StopError {
  const message = held.error?.message || "This call is waiting for a person's approval, so it was not run.";
  return new ApprovalPendingError(message, held, cause);
}

export function rejected(held: DecideResponse, comment: string): StopError {
  const message = "A reviewer rejected this call, so it was not run. Do not try it again.";
  return new ApprovalRejectedError(comment ? `${message} The reviewer's comment: ${comment}` : message, held);
}

export function expired(held: DecideResponse): StopError {
  const message = "The request to approve this call has expired, so it was not run. Making the call again asks anew.";
  return new ApprovalExpiredError(message, held);
}

export function spent(held: DecideResponse): StopError {
  return new BlockedError("An identical call has already used this approval, so this one was not run.", held);
}
