// The resources that never change.

import { type McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { PNG } from "./content.ts";

export const APP_URI = "ui://fixture/counter.html";

const FIXED = {
  text: { uri: "test://static-text", mimeType: "text/plain", text: "Some text." },
  image: { uri: "test://static-binary", mimeType: "image/png", blob: PNG },
  app: { uri: APP_URI, mimeType: "text/html;profile=mcp-app", text: "<!doctype html><title>Counter</title>" },
};

const IDS = ["123", "124", "200"];

export function addResources(server: McpServer): void {
  for (const [name, content] of Object.entries(FIXED)) {
    const details = { description: `A fixed ${name}.`, mimeType: content.mimeType };
    server.registerResource(name, content.uri, details, () => ({ contents: [content] }));
  }

  const records = new ResourceTemplate("test://template/{id}/data", {
    list: undefined,
    complete: { id: (typed) => IDS.filter((id) => id.startsWith(typed)) },
  });
  const mimeType = "application/json";
  server.registerResource("record", records, { description: "Holds its own id.", mimeType }, (uri, { id }) => ({
    contents: [{ uri: uri.href, mimeType, text: JSON.stringify({ id }) }],
  }));
}
