// Uses each feature of the "everything" server that stays on this machine, and prints what it sees.
// usage: tour.mjs {URL | COMMAND…}
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, ...args] = process.argv.slice(2);
const show = (label, value) => console.log(label, JSON.stringify(value));
const client = new Client({ name: "tour", version: "1" }, { capabilities: { sampling: {}, elicitation: {}, roots: {} } });
client.setRequestHandler("sampling/createMessage", ({ params }) => ({
  model: "scripted", role: "assistant", content: { type: "text", text: `saw ${params.messages[0].content.text}` },
}));
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ann" } }));
client.setRequestHandler("roots/list", () => ({ roots: [{ uri: "file:///project", name: "project" }] }));
const next = (method) => new Promise((resolve) => client.setNotificationHandler(method, resolve));
const call = async (name, values = {}, options) => show(name, await client.callTool({ name, arguments: values }, options));

await client.connect(command.startsWith("http://") ? new StreamableHTTPClientTransport(new URL(command)) : new StdioClientTransport({ command, args }));
show("server", [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()]);
show("ping", await client.ping());
show("tools", await client.listTools());
show("prompts", await client.listPrompts());
show("prompt", await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } }));
show("completion", await client.complete({ ref: { type: "ref/prompt", name: "completable-prompt" }, argument: { name: "department", value: "E" } }));
show("templates", await client.listResourceTemplates());
const { resources } = await client.listResources();
const { uri } = resources[0];
show("resources", resources);
show("resource", await client.readResource({ uri }));
show("missing", await client.readResource({ uri: "demo://nothing" }).catch((error) => [error.code, error.message]));

await call("echo", { message: "é \u2028 \r\n 🙂" });
await call("get-sum", { a: 1.5, b: 2 });
await call("get-sum", { a: "one" });
await call("get-tiny-image");
await call("get-structured-content", { location: "Chicago" });
await call("get-annotated-message", { messageType: "error", includeImage: true });
await call("trigger-sampling-request", { prompt: "hello" });
await call("trigger-elicitation-request");
await call("get-roots-list");

// The first step of a long call is reported, and then the call is cancelled.
const abort = new AbortController();
const onprogress = (progress) => abort.signal.aborted || (show("progress", progress), abort.abort("enough"));
await call("trigger-long-running-operation", { duration: 1, steps: 4 }, { onprogress, signal: abort.signal }).catch(() => {});
await call("trigger-long-running-operation", { duration: 0.1, steps: 2 });

// An update belongs to no request, so over HTTP it comes on the server's own stream.
const updated = next("notifications/resources/updated");
await client.subscribeResource({ uri });
await client.callTool({ name: "toggle-subscriber-updates", arguments: {} });
show("update", await updated);
await client.callTool({ name: "toggle-subscriber-updates", arguments: {} });
await client.close();
