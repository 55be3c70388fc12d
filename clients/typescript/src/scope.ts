import { AsyncLocalStorage } from "node:async_hooks";

/** What goes with a call besides the tool and its arguments. */
export interface Scope {
  /** The policy's name. The default is the key's, else the server's. */
  policy?: string | undefined;
  /** The caller's name for the agent. */
  agentId?: string | undefined;
  /** The caller's name for the run or conversation. */
  runId?: string | undefined;
  /** What the call costs, for budgets. */
  costCents?: bigint | undefined;
  /** Ends the call, and its wait for a reviewer, with the signal's reason. */
  signal?: AbortSignal | undefined;
}

const scopes = new AsyncLocalStorage<Scope>();

/** Runs `body`, and sets `scope` for every guarded call that it leads to. */
export function withScope<R>(scope: Scope, body: () => R): R {
  return scopes.run(over(scope, scopes.getStore() ?? {}), body);
}

/** The scope in force, with `base` for what it leaves out. */
export function currentScope(base: Scope): Scope {
  const scope = scopes.getStore();
  return scope ? over(scope, base) : base;
}

/** Fills the empty fields of `scope` from `base`. Either one's signal ends the call. */
export function over(scope: Scope, base: Scope): Scope {
  return {
    policy: scope.policy || base.policy,
    agentId: scope.agentId || base.agentId,
    runId: scope.runId || base.runId,
    costCents: scope.costCents ?? base.costCents,
    signal: scope.signal && base.signal ? AbortSignal.any([scope.signal, base.signal]) : (scope.signal ?? base.signal),
  };
}
