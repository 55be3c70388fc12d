// What only the TypeScript client has. clients/conformance runs this against a server with its testdata/policy.yaml.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient } from "@connectrpc/connect";
import { ApprovalPendingError, BlockedError, Client, withScope } from "@toolgate/client";
import { ApprovalService } from "@toolgate/client/v1/approval_pb";

const gate = new Client({ approvalWaitMs: 0, timeoutMs: 30_000 });
const echo = (args) => args;
const never = () => assert.fail("the tool ran");

/** The server's record of the call, which shows what it was sent. */
async function holdOf(args) {
  const stop = await gate.guard("deploy", never)(args).catch(echo);
  assert.ok(stop instanceof ApprovalPendingError, stop);
  return (await createClient(ApprovalService, gate.transport).getApproval({ approvalId: stop.decision.approvalId })).approval;
}

test("rich values are shown as JSON would show them", async () => {
  const { argumentsJson } = await holdOf({ at: new Date(0), url: new URL("https://a.test"), id: 2n ** 64n, absent: undefined });
  assert.equal(argumentsJson, '{"at":"1970-01-01T00:00:00.000Z","url":"https://a.test/","id":18446744073709551616}');
  assert.equal((await holdOf(undefined)).argumentsJson, "{}");
});

test("sanitizing keeps types and spares the caller", async () => {
  const values = (to) => ({ list: [{ to }], at: new Date(0), id: 2n ** 64n, small: 5n, zero: -0, absent: undefined, none: null });
  const original = values("ann@example.com");
  assert.deepEqual(await gate.guard("mail", echo)(original), values("[redacted:email]"));
  assert.deepEqual(original, values("ann@example.com"));
});

test("what cannot be shown or redacted is blocked", async () => {
  const odd = [new Map([[1, 2]]), new Set(), Buffer.from("x"), [undefined], Symbol(), Infinity, new Date(NaN), { toJSON: () => 1 }];
  for (const value of [...odd, new URL("https://a.test/?to=ann@example.com"), "\ud800"]) {
    await assert.rejects(gate.guard("mail", never)({ value }), BlockedError);
  }
  await assert.rejects(gate.authorize({ toolName: "read", argumentsJson: '{"a":"\ud800"}' }), BlockedError);
});

test("a getter is read once", async () => {
  let id = 9007199254740993n;
  const got = await gate.guard("exact", echo)({ get id() { return id++; } });
  assert.deepEqual(got, { id: 9007199254740993n });
});

test("other parameters, and the tool's own error, pass along", async () => {
  const context = { messages: new Map() };
  assert.equal(await gate.guard("read", (_, given) => given)({}, context), context);
  await assert.rejects(gate.guard("read", () => Promise.reject(new RangeError()), { onStop: String })({}), RangeError);
  await assert.rejects(gate.guard("read", gate.guard("wipe", never), { onStop: String })({}), BlockedError);
});

test("scopes nest and end", async () => {
  const hold = await withScope({ agentId: "a", runId: "outer" }, () => withScope({ runId: "inner" }, () => holdOf({})));
  assert.deepEqual([hold.agentId, hold.runId, (await holdOf({})).runId], ["a", "inner", ""]);
});

test("a signal that has fired stops the call", async () => {
  const signal = AbortSignal.abort(new RangeError());
  await assert.rejects(withScope({ signal }, () => gate.guard("read", never)({})), RangeError);
  await assert.rejects(gate.guard("read", never)({}, { signal }), RangeError);
});

test("a wait with no bound is refused", () => {
  assert.throws(() => new Client({ timeoutMs: 0 }), RangeError);
  assert.throws(() => new Client({ approvalWaitMs: Infinity }), RangeError);
});
