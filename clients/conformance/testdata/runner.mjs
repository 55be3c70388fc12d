// Carries out the commands of runner_test.go.
import { createInterface } from "node:readline";
import * as toolgate from "@toolgate/client";

const outcomes = new Map([
  [toolgate.BlockedError, "blocked"],
  [toolgate.ApprovalPendingError, "pending"],
  [toolgate.ApprovalRejectedError, "rejected"],
  [toolgate.ApprovalExpiredError, "expired"],
  [toolgate.UnavailableError, "unavailable"],
]);

const say = (report) => console.log(JSON.stringify(report));
const facts = (decision) => ({ verdict: decision?.verdict, reason_code: decision?.reasonCode, rule_label: decision?.ruleLabel });
const camelCase = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [name.replace(/_(.)/g, (_, c) => c.toUpperCase()), value]));

// Node 20's JSON has no bigint, so long integers cross it as marked strings.
const parse = (text) =>
  JSON.parse(
    text.replace(/"(?:[^"\\]|\\.)*"|[-+.\deE]+/g, (token) => (/^-?\d{16,}$/.test(token) ? `"bigint:${token}"` : token)),
    (_, value) => (typeof value === "string" && value.startsWith("bigint:") ? BigInt(value.slice(7)) : value),
  );
const stringify = (value) =>
  JSON.stringify(value, (_, part) => (typeof part === "bigint" ? `bigint:${part}` : part)).replace(/"bigint:(-?\d+)"/g, "$1");

async function carryOut(command, runs) {
  const args = command.raw ? {} : parse(command.arguments);
  if (command.add) {
    args.added = [{ nan: NaN, function: say, cycle: args }[command.add] ?? "x".repeat(16 << 20)];
  }
  const cancel = new AbortController();
  let client;
  const actions = {
    mutate: () => (args.target.env = "production"),
    cancel: () => setTimeout(() => cancel.abort(), 50),
    close: () => setTimeout(() => client.close(), 50),
  };
  const onWait = ({ decision }) => {
    actions[command.on_wait]?.();
    say({ waiting: decision.approvalId });
  };
  try {
    client = new toolgate.Client({ ...camelCase(command.options), onWait });
  } catch (failure) {
    return { outcome: "misconfigured", message: failure.message };
  }
  const options = command.stop_as_result ? { onStop: (stop) => stop.message } : {};
  const tool = client.guard(command.tool, (given) => void runs.push(stringify(given)), options);
  try {
    const costCents = command.cost_cents === null ? undefined : BigInt(command.cost_cents);
    return await toolgate.withScope({ ...camelCase(command.scope), costCents }, async () => {
      if (command.raw) {
        const permit = await client.authorize({ toolName: command.tool, argumentsJson: command.arguments, surface: command.surface });
        runs.push(permit.argumentsJson);
        return { outcome: "ran", ...facts(permit.decision) };
      }
      const message = await tool(args, { abortSignal: cancel.signal });
      return { outcome: message === undefined ? "ran" : "result", message };
    });
  } catch (failure) {
    const outcome = failure === cancel.signal.reason ? "cancelled" : outcomes.get(failure.constructor);
    return { outcome, message: failure.message, ...facts(failure.decision) };
  } finally {
    client.close();
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  const runs = [];
  Object.assign(process.env, command.env);
  say({ ...(await carryOut(command, runs)), runs });
  Object.keys(command.env).forEach((name) => delete process.env[name]);
}
