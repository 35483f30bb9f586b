// Drives the TypeScript SDK 2.x.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { identity, obey, server } from "./driver.ts";

let changes = 0;

const client = new Client(identity, {
  versionNegotiation: { mode: "auto" },
  listChanged: { tools: { onChanged: (error) => (changes += error ? 0 : 1) } },
});
await client.connect(
  server instanceof URL ? new StreamableHTTPClientTransport(server) : new StdioClientTransport(server),
);
await obey(client, () => ({ revision: client.getNegotiatedProtocolVersion(), changes }));
