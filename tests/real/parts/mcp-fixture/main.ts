// An MCP server with everything that the conformance suite asks for. It offers the same in both eras.
//
// usage: node main.ts --era modern|legacy --transport http|sse|stdio [--port PORT]
//
// `modern` speaks only 2026-07-28, and `legacy` only the revisions before it. `http` is Streamable HTTP, and `sse` is
// the older HTTP+SSE, which only the legacy era has. Both are served at http://127.0.0.1:PORT/mcp.

import { createServer, type RequestListener } from "node:http";
import { parseArgs } from "node:util";
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { events } from "./changes.ts";
import { sseSessions, streamableSessions } from "./legacy-http.ts";
import { connectLegacy, serverForConnection, serverForRequest } from "./server.ts";

const { values: flags } = parseArgs({
  options: { era: { type: "string" }, transport: { type: "string" }, port: { type: "string" } },
});

function listen(serve: RequestListener): void {
  const checkHost = localhostHostValidation();
  const checkOrigin = localhostOriginValidation();
  const server = createServer((request, response) => {
    // A check that fails has already answered.
    if (checkHost(request, response) && checkOrigin(request, response)) {
      serve(request, response);
    }
  });
  server.listen(Number(flags.port), "127.0.0.1");
}

switch (`${flags.era} ${flags.transport}`) {
  case "modern http":
    listen(toNodeHandler(createMcpHandler(serverForRequest, { legacy: "reject", bus: events })));
    break;
  case "modern stdio":
    serveStdio(() => serverForConnection("modern"), { legacy: "reject" });
    break;
  case "legacy http":
    listen(streamableSessions());
    break;
  case "legacy sse":
    listen(sseSessions());
    break;
  case "legacy stdio":
    await connectLegacy(new StdioServerTransport());
    break;
  default:
    throw new Error("expected --era modern|legacy and --transport http|stdio, or --era legacy --transport sse");
}
