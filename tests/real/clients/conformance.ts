// The client that the conformance suite runs. It puts a gateway in front of the suite's server, and makes through it
// the calls that the scenario expects. So the client that the suite sees, and judges, is the gateway.
//
// usage: node conformance.ts CONFIG COMMAND... URL
//
// It writes CONFIG for the server at URL. COMMAND serves that file on stdio.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, type Tool } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const MODERN = "2026-07-28";

const [configFile, command, ...args] = process.argv.slice(2);
const url = args.pop();
const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? "";
const isModern = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION === MODERN;

const SCENARIOS: Record<string, () => Promise<unknown>> = {
  initialize: allowTimeToConnect,
  "request-metadata": allowTimeToConnect,
  "json-schema-ref-no-deref": listedTools,
  tools_call: () => call("add_numbers", { a: 2, b: 3 }),
  "elicitation-sep1034-client-defaults": () => call("test_client_elicitation_defaults"),
  "sse-retry": () => call("test_reconnection"),

  async "sep-2322-client-request-state"() {
    await Promise.all([call("test_mrtr_echo_state"), call("test_mrtr_unrelated")]);
    await call("test_mrtr_no_state");
    await call("test_mrtr_no_result_type");
  },

  async "http-standard-headers"() {
    // The server's name for this tool has hyphens. The suite checks the headers of the first call only.
    await call("my_hyphenated_tool");
    const { resources } = await client.listResources();
    await client.readResource({ uri: resources[0].uri });
    await client.getPrompt({ name: "test_prompt" });
  },

  async "http-custom-headers"() {
    const { toolCalls } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "");
    for (const toolCall of toolCalls) {
      await call(toolCall.name, toolCall.arguments);
    }
  },

  async "http-invalid-tool-headers"() {
    // The suite ignores this driver's exit status here, so a wrong listing must show as a call that is not made.
    const names = (await listedTools()).map((tool) => tool.name);
    assert.deepEqual(names, ["valid_tool"]);
    await call("valid_tool", { region: "north" });
  },

  async "json-schema-2020-12-preservation"() {
    const tool = (await listedTools()).find(({ name }) => name === "json_schema_2020_12_tool");
    await call("json_schema_echo", { schema: tool?.inputSchema });
  },
};

/** These scenarios' servers have no tools, so nothing tells the gateway's client when the gateway has connected. */
async function allowTimeToConnect(): Promise<void> {
  await sleep(2000);
}

/** Waits for the gateway to have the server's listing. The plain request keeps the SDK from filtering it. */
async function listedTools(): Promise<Tool[]> {
  const deadline = Date.now() + 20_000;
  while (Date.now() < deadline) {
    const { tools } = await client.request({ method: "tools/list" });
    if (tools.length > 0) {
      return tools;
    }
    await sleep(50);
  }
  throw new Error("the gateway lists no tools");
}

async function call(name: string, values: Record<string, unknown> = {}): Promise<void> {
  await listedTools();
  const result = await client.callTool({ name, arguments: values });
  assert.ok(!result.isError, `${name} failed: ${JSON.stringify(result.content)}`);
}

assert.ok(scenario in SCENARIOS, `there are no calls for the scenario "${scenario}"`);

const config = `
mcp = { url = ${JSON.stringify(url)} }
expose = "write"
mode = "direct"
schemas = "faithful"
`;
writeFileSync(configFile, config);

const client = new Client(
  { name: "conformance-driver", version: "0" },
  {
    capabilities: { elicitation: { form: { applyDefaults: true } } },
    versionNegotiation: { mode: isModern ? { pin: MODERN } : "legacy" },
  },
);
// The user accepts each form as it is, and the SDK fills in the defaults that came through the gateway.
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));

// With its own class, the SDK starts a second process to probe the revision, and the suite would see two clients.
class SingleProcessTransport extends StdioClientTransport {}

await client.connect(new SingleProcessTransport({ command, args }));
try {
  await SCENARIOS[scenario]();
} finally {
  await client.close();
}
