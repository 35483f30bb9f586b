// A host on the TypeScript SDK 1.x.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { answer, capabilities, hear, identity, obey, url } from "./host.ts";

const client = new Client(identity, { capabilities });
client.setRequestHandler(ElicitRequestSchema, ({ params }) => answer("elicitation", params));
client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => answer("sampling", params));
client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => hear("updates", params));
const transport = new StreamableHTTPClientTransport(url);
await client.connect(transport);

await obey({
  revision: () => ({ revision: transport.protocolVersion }),
  "tools/list": () => client.listTools(),
  "tools/call": (params) => client.callTool(params, undefined, { onprogress: (step) => hear("progress", step) }),
  "prompts/list": () => client.listPrompts(),
  "prompts/get": (params) => client.getPrompt(params),
  "completion/complete": (params) => client.complete(params),
  "resources/list": () => client.listResources(),
  "resources/templates/list": () => client.listResourceTemplates(),
  "resources/read": (params) => client.readResource(params),
  "resources/subscribe": (params) => client.subscribeResource(params),
});
await client.close();
