// Uses a server through an official client, and prints what that client saw as JSON.
// Usage: node session.mjs NODE_DIRECTORY sdk|legacy|stateless fixture|rosgate (URL | COMMAND...)
import { createRequire } from "node:module";

const [directory, flavour, server, target, ...args] = process.argv.slice(2);
const load = (name) => createRequire(`${directory}/`)(`@modelcontextprotocol/${name}`);
const old = flavour === "sdk";

const { Client } = load(old ? "sdk/client/index.js" : "client");
const { StdioClientTransport } = load(old ? "sdk/client/stdio.js" : "client/stdio");
const { StreamableHTTPClientTransport } = load(old ? "sdk/client/streamableHttp.js" : "client");

const client = new Client(
  { name: "rosgate-tests", version: "1" },
  {
    capabilities: { elicitation: { form: {} } },
    ...(flavour === "stateless" && { versionNegotiation: { mode: "auto" } }),
  },
);
const seen = { questions: [], progress: 0 };
client.setRequestHandler(
  old ? load("sdk/types.js").ElicitRequestSchema : "elicitation/create",
  ({ params }) => {
    seen.questions.push(params.message);
    return { action: "accept", content: { confirm: true } };
  },
);
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args }),
);

async function call(name, args, options) {
  const params = { name, arguments: args };
  const result = await client.callTool(params, ...(old ? [undefined, options] : [options]));
  return JSON.parse(result.content[0].text);
}

seen.version = old ? null : client.getNegotiatedProtocolVersion();
seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
seen.prompts = (await client.listPrompts()).prompts.length;
seen.resources = (await client.listResources()).resources.length;
seen.templates = (await client.listResourceTemplates()).resourceTemplates.length;
if (server === "rosgate") {
  seen.status = await call("get_connection_status", {});
  seen.prompt = (await client.getPrompt({ name: "explore_robot" })).messages[0].content.text;
} else {
  await call("test_tool_with_progress", {}, { onprogress: () => seen.progress++ });
  seen.asked = await call("ask", { twice: true });
  const abort = new AbortController();
  const options = { signal: abort.signal, onprogress: () => abort.abort() };
  seen.cancelled = await call("move", { seconds: 1000, tag: "move" }, options).catch(() => true);
  seen.after = await call("wait", { seconds: 0 });
}
await client.close();
console.log(JSON.stringify(seen));
