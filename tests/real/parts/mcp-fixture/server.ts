// Puts the fixture's tools, prompts and resources together into a server.

import { isJSONRPCErrorResponse, McpServer, ProtocolErrorCode, type Transport } from "@modelcontextprotocol/server";
import { addChanges, events, WATCHED_URI } from "./changes.ts";
import { addPrompts } from "./prompts.ts";
import { addQuestions, requestStates } from "./questions.ts";
import { addResources } from "./resources.ts";
import { addSlowTools } from "./slow-tools.ts";
import { addTools } from "./tools.ts";

/** A server for one modern HTTP request. The HTTP handler announces changes, so this server need not. */
export function serverForRequest(): McpServer {
  const server = serverWithFixedParts();
  addChanges(server);
  return server;
}

/** A server for a session or for stdio, which follows changes and announces them until it is closed. */
export function serverForConnection(era: "modern" | "legacy"): McpServer {
  const server = serverWithFixedParts();
  const applyChange = addChanges(server);

  // In the modern era the SDK keeps the subscriptions, and drops an update that nobody listens for.
  const subscribed = new Set(era === "modern" ? [WATCHED_URI] : []);
  if (era === "legacy") {
    server.server.setRequestHandler("resources/subscribe", ({ params }) => {
      subscribed.add(params.uri);
      return {};
    });
    server.server.setRequestHandler("resources/unsubscribe", ({ params }) => {
      subscribed.delete(params.uri);
      return {};
    });
  }

  server.server.onclose = events.subscribe((event) => {
    if (event.kind !== "resource_updated") {
      applyChange(event.kind);
    } else if (subscribed.has(event.uri)) {
      void server.server.sendResourceUpdated({ uri: event.uri });
    }
  });
  return server;
}

export async function connectLegacy(transport: Transport): Promise<void> {
  // The SDK reports a missing resource with the modern code in both eras, but the legacy era has a code of its own.
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (isJSONRPCErrorResponse(message) && Object.hasOwn(message.error.data ?? {}, "uri")) {
      return send({ ...message, error: { ...message.error, code: ProtocolErrorCode.ResourceNotFound } }, options);
    }
    return send(message, options);
  };
  await serverForConnection("legacy").connect(transport);
}

function serverWithFixedParts(): McpServer {
  const server = new McpServer(
    { name: "fixture", version: "1.0.0" },
    {
      instructions: "Every tool, prompt and resource here is for tests.",
      capabilities: { logging: {}, resources: { subscribe: true } },
      requestState: { verify: requestStates.verify },
    },
  );
  addTools(server);
  addSlowTools(server);
  addQuestions(server);
  addPrompts(server);
  addResources(server);
  return server;
}
