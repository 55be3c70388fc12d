// Starts COMMAND… with the official client, and prints its tools and then the result of each call, a line each.
// usage: calls.mjs CALLS COMMAND…
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "calls", version: "1" });
await client.connect(new StdioClientTransport({ command, args }));
console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
const onprogress = ({ message }) => console.error(message);
for (const call of JSON.parse(calls)) {
  const result = await client.callTool(call, { onprogress });
  console.log(result.isError ? "error" : "ok", JSON.stringify(result.content[0].text));
}
await client.close();
