// A host on the TypeScript SDK 2.x.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { answer, capabilities, hear, identity, obey, url } from "./host.ts";

const client = new Client(identity, { capabilities, versionNegotiation: { mode: "auto" } });
client.setRequestHandler("elicitation/create", ({ params }) => answer("elicitation", params));
client.setRequestHandler("sampling/createMessage", ({ params }) => answer("sampling", params));
client.setNotificationHandler("notifications/resources/updated", ({ params }) => hear("updates", params));
await client.connect(new StreamableHTTPClientTransport(url));

await obey({
  revision: () => ({ revision: client.getNegotiatedProtocolVersion() }),
  "tools/list": () => client.listTools(),
  "tools/call": (params) => client.callTool(params, { onprogress: (step) => hear("progress", step) }),
  "prompts/list": () => client.listPrompts(),
  "prompts/get": (params) => client.getPrompt(params),
  "completion/complete": (params) => client.complete(params),
  "resources/list": () => client.listResources(),
  "resources/templates/list": () => client.listResourceTemplates(),
  "resources/read": (params) => client.readResource(params),
  "resources/subscribe": async ({ uri }) => {
    await client.listen({ resourceSubscriptions: [uri] });
    return {};
  },
});
await client.close();
