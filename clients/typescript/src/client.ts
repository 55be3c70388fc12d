import { create, type MessageInitShape } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { dial, type Endpoint } from "./endpoint.js";
import { StopError, unsendable } from "./errors.js";
import { Gate, type Permit, type Waits } from "./gate.js";
import { DecideRequestSchema } from "./gen/toolgate/v1/decision_pb.js";
import { currentScope, over, type Scope } from "./scope.js";
import { encode, redact, snapshot } from "./values.js";

/** The policy and the ids go with every call, except where `withScope` says otherwise. */
export interface ClientOptions extends Endpoint, Waits, Pick<Scope, "policy" | "agentId" | "runId"> {}

export interface GuardOptions<S> {
  /** Turns a stop into the tool's result, in place of throwing it. `(stop) => stop.message` tells the model. */
  onStop?: (stop: StopError) => S;
}

/** A connection to a server. It connects at its first call, and keeps no idle process alive. */
export class Client {
  /** For Connect's `createClient` and the generated services. It sends the key, and sets no deadline. */
  readonly transport: Transport;
  readonly #disconnect: () => void;
  readonly #gate: Gate;
  readonly #scope: Scope;

  constructor(options: ClientOptions = {}) {
    const { transport, session } = dial(options);
    this.transport = transport;
    this.#disconnect = () => {
      session.abort();
    };
    this.#gate = new Gate(transport, options);
    this.#scope = { policy: options.policy, agentId: options.agentId, runId: options.runId };
  }

  /**
   * Wraps a tool so that it runs only as the policy says, and otherwise throws a
   * {@link StopError}. `name` is the tool's name in the policy.
   *
   * The first parameter is the object of arguments. The tool gets its own copy, as
   * it was decided, with any redactions in place. Other parameters pass along unseen;
   * an `abortSignal` or `signal` in the second, as agent frameworks give, ends the call.
   */
  guard<A, Rest extends unknown[], R, S = never>(
    name: string,
    tool: (args: A, ...rest: Rest) => R | PromiseLike<R>,
    { onStop }: GuardOptions<S> = {},
  ): (args: A, ...rest: Rest) => Promise<R | S> {
    return async (args, ...rest) => {
      let own: unknown;
      try {
        own = await this.#permitted(name, args, signalOf(rest[0]));
      } catch (failure) {
        if (onStop && failure instanceof StopError) {
          return onStop(failure);
        }
        throw failure;
      }
      // Outside the try: a stop from a guarded call inside the tool does not mean that it was not run.
      return await tool(own as A, ...rest);
    };
  }

  /** Returns the arguments that the tool may run with, or throws the stop. */
  async #permitted(toolName: string, args: unknown, signal: AbortSignal | undefined): Promise<unknown> {
    let own: unknown, argumentsJson: string;
    try {
      own = args === undefined ? undefined : snapshot(args);
      argumentsJson = encode(own ?? {});
    } catch (failure) {
      throw unsendable(failure);
    }
    const permit = await this.authorize({ toolName, argumentsJson }, signal);
    try {
      return permit.sanitized ? redact(own, JSON.parse(permit.argumentsJson)) : own;
    } catch (failure) {
      throw unsendable(failure, permit.decision);
    }
  }

  /**
   * The step beneath `guard`, for a call that is already JSON text: decides, waits
   * and redeems. It throws a {@link StopError} unless the call may run.
   */
  async authorize(request: MessageInitShape<typeof DecideRequestSchema>, signal?: AbortSignal): Promise<Permit> {
    const own = { ...create(DecideRequestSchema, request) };
    const scope = over({ ...own, signal }, currentScope(this.#scope));
    own.policy = scope.policy ?? "";
    own.agentId = scope.agentId ?? "";
    own.runId = scope.runId ?? "";
    own.costCents = scope.costCents;
    return await this.#gate.authorize(own, scope.signal);
  }

  /** Ends the connection. Calls in flight and later ones throw an `UnavailableError`. */
  close(): void {
    this.#gate.close();
    this.#disconnect();
  }
}

function signalOf(context: unknown): AbortSignal | undefined {
  const { abortSignal, signal = abortSignal } = (context ?? {}) as { abortSignal?: unknown; signal?: unknown };
  return signal instanceof AbortSignal ? signal : undefined;
}
