// The tools that answer at once.

import { type ContentBlock, fromJsonSchema, type McpServer } from "@modelcontextprotocol/server";
import { AUDIO, embedded, IMAGE, text, textResult } from "./content.ts";
import { APP_URI } from "./resources.ts";

const FIXED_RESULTS: Record<string, ContentBlock[]> = {
  test_simple_text: [text("Some text.")],
  test_image_content: [IMAGE],
  test_audio_content: [AUDIO],
  test_embedded_resource: [embedded("test://embedded-resource")],
  test_multiple_content_types: [text("Some text."), IMAGE, embedded("test://embedded-resource")],
};

// The suite looks for each of these keywords in the listing, and for a definition that is named `address`.
const PARCEL = fromJsonSchema({
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: { address: { $anchor: "address", type: "object", properties: { town: { type: "string" } } } },
  properties: {
    to: { $ref: "#/$defs/address" },
    locker: { type: "integer" },
    express: { type: "boolean" },
    day: { type: "string" },
  },
  allOf: [{ anyOf: [{ required: ["to"] }, { required: ["locker"] }] }],
  if: { required: ["express"] },
  then: { required: ["to"] },
  else: { required: ["day"] },
  additionalProperties: false,
});

const REGION_IN_HEADER = fromJsonSchema<{ region: string }>({
  type: "object",
  properties: { region: { type: "string", "x-mcp-header": "Region" } },
  required: ["region"],
} as object);

const COUNT = fromJsonSchema({ type: "object", properties: { count: { type: "integer" } }, required: ["count"] });

export function addTools(server: McpServer): void {
  for (const [name, content] of Object.entries(FIXED_RESULTS)) {
    const kinds = content.map((block) => block.type).join(", ");
    server.registerTool(name, { description: `Returns these blocks: ${kinds}.` }, () => ({ content }));
  }

  server.registerTool("test_error_handling", { description: "Always fails." }, () => ({
    isError: true,
    content: [text("This tool always fails.")],
  }));

  server.registerTool(
    "json_schema_2020_12_tool",
    { description: "Returns its arguments, whose schema uses JSON Schema 2020-12.", inputSchema: PARCEL },
    (parcel) => textResult(JSON.stringify(parcel)),
  );

  server.registerTool(
    "test_header_argument",
    { description: "Returns its argument, which is also sent in a header.", inputSchema: REGION_IN_HEADER },
    ({ region }) => textResult(region),
  );

  server.registerTool(
    "test_app",
    {
      title: "Counter",
      description: "Returns a count, which an MCP App shows.",
      annotations: { readOnlyHint: true },
      outputSchema: COUNT,
      _meta: { ui: { resourceUri: APP_URI } },
    },
    () => ({ content: [text("The count is 3.")], structuredContent: { count: 3 } }),
  );
}
