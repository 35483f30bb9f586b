// The tools that take a while: they log, report progress, lose their stream or wait to be cancelled.

import { setTimeout as sleep } from "node:timers/promises";
import { fromJsonSchema, type McpServer } from "@modelcontextprotocol/server";
import { textResult } from "./content.ts";

const STEP_MS = 20;

const SLOW_CALL = fromJsonSchema<{ label: string; seconds?: number }>({
  type: "object",
  properties: { label: { type: "string" }, seconds: { type: "number" } },
  required: ["label"],
});

/** What became of each call of `test_slow` in this process, by its label. */
const outcomes = new Map<string, "running" | "finished" | "cancelled">();

export function addSlowTools(server: McpServer): void {
  // The suite has a name for this tool in each era.
  for (const name of ["test_tool_with_logging", "test_logging_tool"]) {
    server.registerTool(name, { description: "Logs three messages at the level `info`." }, async ({ mcpReq }) => {
      for (const step of [1, 2, 3]) {
        await mcpReq.log("info", `Step ${step} of 3.`);
        await sleep(STEP_MS);
      }
      return textResult("Logged.");
    });
  }

  server.registerTool("test_tool_with_progress", { description: "Reports progress thrice." }, async ({ mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken;
    for (const progress of [0, 50, 100]) {
      if (progressToken !== undefined) {
        await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } });
      }
      await sleep(STEP_MS);
    }
    return textResult("Done.");
  });

  server.registerTool(
    "test_reconnection",
    { description: "Closes its stream before it answers, if the transport can resume one." },
    async ({ http }) => {
      http?.closeSSE?.();
      await sleep(STEP_MS);
      return textResult("Done.");
    },
  );

  server.registerTool(
    "test_slow",
    { description: "Waits for `seconds`, 60 by default, or until it is cancelled.", inputSchema: SLOW_CALL },
    async ({ label, seconds = 60 }, { mcpReq }) => {
      outcomes.set(label, "running");
      try {
        await sleep(seconds * 1000, undefined, { signal: mcpReq.signal });
      } catch (error) {
        outcomes.set(label, "cancelled");
        throw error;
      }
      outcomes.set(label, "finished");
      return textResult("Done.");
    },
  );

  server.registerTool("test_slow_outcomes", { description: "Tells what became of each call of `test_slow`." }, () =>
    textResult(JSON.stringify(Object.fromEntries(outcomes))),
  );
}
