// Drives the TypeScript SDK 1.x.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { identity, obey, server } from "./driver.ts";

let changes = 0;
let revision: string | undefined;

const transport: Transport =
  server instanceof URL ? new StreamableHTTPClientTransport(server) : new StdioClientTransport(server);
// This SDK tells only its transport which revision was agreed on.
const adopt = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (agreed) => {
  revision = agreed;
  adopt?.(agreed);
};

const client = new Client(identity, { listChanged: { tools: { onChanged: (error) => (changes += error ? 0 : 1) } } });
await client.connect(transport);
await obey(client, () => ({ revision, changes }));
