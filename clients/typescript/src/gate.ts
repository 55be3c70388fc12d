import { setTimeout as sleep } from "node:timers/promises";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError, createClient, type Client, type Transport } from "@connectrpc/connect";
import * as errors from "./errors.js";
import { ApprovalService, ApprovalState, type GetApprovalResponse } from "./gen/toolgate/v1/approval_pb.js";
import { DecisionService, Verdict, type DecideRequest, type DecideResponse } from "./gen/toolgate/v1/decision_pb.js";

/** Below the idle timeouts of common proxies. */
const longPollMs = 10_000;
/** The least time from one poll's start to the next, so that an outage is not hammered. */
const pollIntervalMs = 250;
/** Leaves room for the other fields in the server's 16 MiB message. */
const maxArguments = (16 << 20) - (64 << 10);
const refusals = [Code.Unauthenticated, Code.PermissionDenied, Code.InvalidArgument, Code.Unimplemented];

/** Lets a call run once. */
export interface Permit {
  /** What to run the tool with: the text that was sent, unless it is `sanitized`. */
  argumentsJson: string;
  sanitized: boolean;
  decision: DecideResponse;
}

/** A call that is waiting for a reviewer. */
export interface Progress {
  /** The answer that holds the call, with its approval id. */
  decision: DecideResponse;
  waitedMs: number;
}

export interface Waits {
  /** How long the server has for each answer. The default is 10 seconds. */
  timeoutMs?: number | undefined;
  /**
   * How long a held call waits for a reviewer. The default is 5 minutes. With 0
   * it stops at once, and the same call passes after approval.
   */
  approvalWaitMs?: number | undefined;
  /** Called when a call begins to wait for a reviewer, and about every ten seconds after. */
  onWait?: ((progress: Progress) => void) | undefined;
}

/** Takes a call from decision through approval to a permit. */
export class Gate {
  readonly #decisions: Client<typeof DecisionService>;
  readonly #approvals: Client<typeof ApprovalService>;
  readonly #timeoutMs: number;
  readonly #approvalWaitMs: number;
  readonly #onWait: Waits["onWait"];
  #closed = false;

  constructor(transport: Transport, { timeoutMs = 10_000, approvalWaitMs = 300_000, onWait }: Waits) {
    // Connect reads a timeout of 0 as none, and a Node timer overflows at 2^31.
    if (!(timeoutMs > 0 && timeoutMs <= 2 ** 30 && approvalWaitMs >= 0 && Number.isFinite(approvalWaitMs))) {
      throw new RangeError("timeoutMs must be above 0 and at most 2^30, and approvalWaitMs at least 0 and finite");
    }
    this.#decisions = createClient(DecisionService, transport);
    this.#approvals = createClient(ApprovalService, transport);
    this.#timeoutMs = Math.ceil(timeoutMs);
    this.#approvalWaitMs = approvalWaitMs;
    this.#onWait = onWait;
  }

  close(): void {
    this.#closed = true;
  }

  async authorize(request: DecideRequest, signal: AbortSignal | undefined): Promise<Permit> {
    if (Buffer.byteLength(request.argumentsJson) > maxArguments) {
      throw errors.unsendable("they are too large");
    }
    // Protobuf would send U+FFFD in place of half a surrogate pair.
    if (/\p{Surrogate}/u.test(request.argumentsJson)) {
      throw errors.unsendable("they have text that is not valid Unicode");
    }
    let decision = await this.#decide(request, undefined, signal);
    if (decision.verdict === Verdict.PENDING_APPROVAL && decision.approvalId) {
      const approvalToken = await this.#awaitToken(decision, signal);
      // A redemption whose reply was lost may have been spent, so it is sent only once.
      decision = await this.#decide({ ...request, approvalToken }, decision, signal);
    }
    return permit(decision, request.argumentsJson);
  }

  #check(held: DecideResponse | undefined, signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    if (this.#closed) {
      throw errors.unavailable(held, new Error("the client is closed"));
    }
  }

  async #decide(request: DecideRequest, held: DecideResponse | undefined, signal: AbortSignal | undefined) {
    this.#check(held, signal);
    try {
      return await this.#decisions.decide(request, { timeoutMs: this.#timeoutMs, signal });
    } catch (failure) {
      signal?.throwIfAborted();
      throw errors.unavailable(held, failure);
    }
  }

  /** Polls at least once, since the hold may be an earlier call's that has been approved since. */
  async #awaitToken(held: DecideResponse, signal: AbortSignal | undefined): Promise<string> {
    const start = performance.now();
    const end = start + this.#approvalWaitMs;
    let reported = -longPollMs;
    for (;;) {
      const now = performance.now();
      if (now < end && now - start - reported >= longPollMs) {
        reported = now - start;
        this.#onWait?.({ decision: held, waitedMs: reported });
      }
      this.#check(held, signal);
      const wait = Math.ceil(Math.min(longPollMs, Math.max(0, end - performance.now())));
      const answer = await this.#approvals
        .getApproval({ approvalId: held.approvalId, wait: durationFromMs(wait) }, { timeoutMs: wait + this.#timeoutMs, signal })
        .catch((failure: unknown) => ConnectError.from(failure));
      this.#check(held, signal);
      const token = outcome(held, answer);
      if (token) {
        return token;
      }
      if (performance.now() >= end) {
        throw errors.pending(held, answer instanceof ConnectError ? answer : undefined);
      }
      await sleep(Math.max(0, Math.min(now + pollIntervalMs, end) - performance.now()));
    }
  }
}

function permit(decision: DecideResponse, argumentsJson: string): Permit {
  const { verdict, allowed, sanitizedArgumentsJson } = decision;
  if (allowed && (verdict === Verdict.ALLOW || verdict === Verdict.AUDIT)) {
    return { argumentsJson, sanitized: false, decision };
  }
  if (verdict === Verdict.SANITIZE && sanitizedArgumentsJson) {
    return { argumentsJson: sanitizedArgumentsJson, sanitized: true, decision };
  }
  if (verdict === Verdict.DENY) {
    throw errors.denied(decision);
  }
  if (verdict === Verdict.PENDING_APPROVAL) {
    throw errors.pending(decision);
  }
  throw errors.unavailable(decision, new Error(`this client cannot act on the answer with the verdict ${verdict}`));
}

/** Reads one poll. With neither a token nor a stop, the wait goes on. */
function outcome(held: DecideResponse, answer: GetApprovalResponse | ConnectError): string | undefined {
  if (answer instanceof ConnectError) {
    if (answer.code === Code.NotFound) {
      throw errors.expired(held);
    }
    if (refusals.includes(answer.code)) {
      throw errors.unavailable(held, answer);
    }
    return undefined;
  }
  switch (answer.approval?.state) {
    case ApprovalState.PENDING:
      return undefined;
    case ApprovalState.REJECTED:
      throw errors.rejected(held, answer.approval.comment);
    case ApprovalState.EXPIRED:
      throw errors.expired(held);
    case ApprovalState.USED:
      throw errors.spent(held);
    default:
      if (answer.approval?.state === ApprovalState.APPROVED && answer.approvalToken) {
        return answer.approvalToken;
      }
      throw errors.unavailable(held, new Error(`the hold is in the state ${answer.approval?.state ?? 0}, with no token`));
  }
}
