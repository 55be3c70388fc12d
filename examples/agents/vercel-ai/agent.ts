// A Vercel AI SDK agent with a guarded tool. See ../README.md.
import { Client } from "@toolgate/client";
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

const gate = new Client({ onWait: (hold) => console.log("held: toolgate approvals approve", hold.decision.approvalId) });

const Refund = z.object({ amount_cents: z.number().int(), reason: z.string() });
const issue = async ({ amount_cents, reason }: z.infer<typeof Refund>) => `Refunded ${amount_cents} cents: ${reason}`;

const refund = tool({
  description: "Refund the customer's last order.",
  inputSchema: Refund,
  execute: gate.guard("payment.refund", issue, { onStop: (stop) => stop.message }),
});

// A script stands in for the model. For a real one, pass a provider's to generateText.
const calls = [
  { amount_cents: 1500, reason: "late delivery" }, // allowed
  { amount_cents: 900000, reason: "unhappy" }, // denied
  { amount_cents: 2000, reason: "charged twice to 4111 1111 1111 1111" }, // sanitized
  { amount_cents: 25000, reason: "damaged" }, // held
];
const model = new MockLanguageModelV3({
  doGenerate: async () => {
    const call = calls.shift();
    return {
      content: call
        ? [{ type: "tool-call", toolCallId: `${calls.length}`, toolName: "refund", input: JSON.stringify(call) }]
        : [{ type: "text", text: "Done." }],
      finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
      usage: { inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 }, outputTokens: { total: 0, text: 0, reasoning: 0 } },
      warnings: [],
    };
  },
});

const result = await generateText({
  model,
  tools: { refund },
  prompt: "Settle the open refunds.",
  stopWhen: stepCountIs(5),
  experimental_telemetry: { isEnabled: false },
});

for (const message of model.doGenerateCalls.at(-1)?.prompt ?? []) {
  for (const part of message.role === "tool" ? message.content : []) {
    if (part.type === "tool-result" && part.output.type === "text") console.log("the model read:", part.output.value);
  }
}
console.log(result.text);
