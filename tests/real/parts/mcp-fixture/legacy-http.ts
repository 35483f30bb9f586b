// The two HTTP transports of the legacy era. Each session has a server of its own.

import { randomUUID } from "node:crypto";
import type { RequestListener, ServerResponse } from "node:http";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import type { EventStore, JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { connectLegacy } from "./server.ts";

export function streamableSessions(): RequestListener {
  const sessions = new Map<string, NodeStreamableHTTPServerTransport>();

  async function newTransport(): Promise<NodeStreamableHTTPServerTransport> {
    const transport: NodeStreamableHTTPServerTransport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
      eventStore: newEventStore(),
      retryInterval: 100,
    });
    await connectLegacy(transport);
    return transport;
  }

  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    const transport = id === undefined ? await newTransport() : sessions.get(String(id));
    if (!transport) {
      refuseUnknownSession(response);
      return;
    }
    await transport.handleRequest(request, response);
    // A new transport refuses every request but `initialize`, and then has no session.
    if (transport.sessionId === undefined) {
      await transport.close();
    }
  };
}

/** A GET opens a session, whose first event says to post messages to /messages. */
export function sseSessions(): RequestListener {
  const sessions = new Map<string, SSEServerTransport>();

  return async (request, response) => {
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    if (request.method === "GET" && url.pathname === "/mcp") {
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      response.on("close", () => sessions.delete(transport.sessionId));
      // Only the SDK 1.x has this transport.
      await connectLegacy(transport as Transport);
    } else if (request.method === "POST" && url.pathname === "/messages") {
      const transport = sessions.get(url.searchParams.get("sessionId") ?? "");
      if (transport) {
        await transport.handlePostMessage(request, response);
      } else {
        refuseUnknownSession(response);
      }
    } else {
      response.writeHead(405).end();
    }
  };
}

function refuseUnknownSession(response: ServerResponse): void {
  const error = { code: -32001, message: "There is no such session." };
  response.writeHead(404, { "Content-Type": "application/json" });
  response.end(JSON.stringify({ jsonrpc: "2.0", id: null, error }));
}

/** Keeps a session's events, so that a client can resume a stream. An event's id is its position. */
function newEventStore(): EventStore {
  const stored: { stream: string; message: JSONRPCMessage }[] = [];
  return {
    async storeEvent(stream, message) {
      stored.push({ stream, message });
      return String(stored.length - 1);
    },
    async replayEventsAfter(lastId, { send }) {
      const { stream } = stored[Number(lastId)];
      for (let id = Number(lastId) + 1; id < stored.length; id++) {
        if (stored[id].stream === stream) {
          await send(String(id), stored[id].message);
        }
      }
      return stream;
    },
  };
}
