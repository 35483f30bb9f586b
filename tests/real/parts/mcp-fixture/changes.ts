// What changes while the fixture runs, and the tools that change it. All sessions of a process see the same.

import { InMemoryServerEventBus, type McpServer, type ServerEvent } from "@modelcontextprotocol/server";
import { promptOf, text, textResult } from "./content.ts";

type ListChange = Exclude<ServerEvent["kind"], "resource_updated">;

export const WATCHED_URI = "test://watched-resource";

export const events = new InMemoryServerEventBus();

const TRIGGERS: Record<string, ListChange[]> = {
  test_trigger_tool_change: ["tools_list_changed"],
  test_trigger_prompt_change: ["prompts_list_changed"],
  test_trigger_list_changes: ["tools_list_changed", "prompts_list_changed", "resources_list_changed"],
};

/** How often each list has changed. The first change adds an entry, and each later one rewrites its description. */
const editions: Record<ListChange, number> = {
  tools_list_changed: 0,
  prompts_list_changed: 0,
  resources_list_changed: 0,
};

let watchedVersion = 0;

/** Returns the function that brings one of the server's lists up to date, and tells the server's client. */
export function addChanges(server: McpServer): (change: ListChange) => void {
  addTriggers(server);

  server.registerResource("watched", WATCHED_URI, { description: "Holds its version." }, (uri) => ({
    contents: [{ uri: uri.href, mimeType: "text/plain", text: `Version ${watchedVersion}.` }],
  }));

  const tool = server.registerTool("added_tool", {}, () => textResult("Added."));
  const prompt = server.registerPrompt("added_prompt", {}, () => promptOf(text("Added.")));
  const resource = server.registerResource("added", "test://added-resource", {}, (uri) => ({
    contents: [{ uri: uri.href, mimeType: "text/plain", text: "Added." }],
  }));

  function applyChange(change: ListChange): void {
    const enabled = editions[change] > 0;
    const description = `Edition ${editions[change]}.`;
    if (change === "tools_list_changed") {
      tool.update({ enabled, description });
    } else if (change === "prompts_list_changed") {
      prompt.update({ enabled, description });
    } else {
      resource.update({ enabled, metadata: { description } });
    }
  }

  applyChange("tools_list_changed");
  applyChange("prompts_list_changed");
  applyChange("resources_list_changed");
  return applyChange;
}

function addTriggers(server: McpServer): void {
  for (const [name, changes] of Object.entries(TRIGGERS)) {
    server.registerTool(name, { description: `Causes these events: ${changes.join(", ")}.` }, () => {
      for (const kind of changes) {
        editions[kind] += 1;
        events.publish({ kind });
      }
      return textResult("Changed.");
    });
  }

  server.registerTool("test_trigger_resource_update", { description: `Changes ${WATCHED_URI}.` }, () => {
    watchedVersion += 1;
    events.publish({ kind: "resource_updated", uri: WATCHED_URI });
    return textResult("Changed.");
  });
}
