// Prints the median nanoseconds of the bare RPC, of the same with no deadline, and of guard, called in turns.
// BenchmarkOverhead in clients/conformance runs this.
import { createClient } from "@connectrpc/connect";
import { Client } from "@toolgate/client";
import { DecisionService } from "@toolgate/client/v1/decision_pb";

const [rounds, warmUp] = [2500, 1000];
const args = { to: "acct_1042", amount_cents: 2500, memo: "Refund for order 88213", tags: ["support", "eu"] };
const argumentsJson = JSON.stringify(args);
const gate = new Client();
const bare = createClient(DecisionService, gate.transport);
const guarded = gate.guard("read", () => {});
const calls = [
  () => bare.decide({ toolName: "read", argumentsJson }, { timeoutMs: 10_000 }),
  () => bare.decide({ toolName: "read", argumentsJson }),
  () => guarded(args),
];
const times = [[], [], []];
for (let turn = 0; turn < 3 * rounds; turn++) {
  const which = (turn + Math.floor(turn / 3)) % 3;
  const start = performance.now();
  await calls[which]();
  times[which].push((performance.now() - start) * 1e6);
}
console.log(...times.map((each) => each.slice(warmUp).sort((a, b) => a - b)[(rounds - warmUp) / 2]));
