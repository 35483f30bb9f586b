// The prompts that never change.

import { completable, type McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { embedded, IMAGE, promptOf, text } from "./content.ts";

const WORDS = ["tested", "testing", "toast"];

const TWO_WORDS = z.object({
  arg1: completable(z.string(), (typed) => WORDS.filter((word) => word.startsWith(typed))),
  arg2: z.string(),
});

export function addPrompts(server: McpServer): void {
  server.registerPrompt("test_simple_prompt", { description: "Has only text." }, () => promptOf(text("Say hello.")));

  server.registerPrompt("test_prompt_with_image", { description: "Has an image." }, () =>
    promptOf(IMAGE, text("Describe this image.")),
  );

  server.registerPrompt(
    "test_prompt_with_arguments",
    { description: "Has two arguments, and completes the first.", argsSchema: TWO_WORDS },
    ({ arg1, arg2 }) => promptOf(text(`Compare ${arg1} with ${arg2}.`)),
  );

  server.registerPrompt(
    "test_prompt_with_embedded_resource",
    { description: "Embeds a resource under the given URI.", argsSchema: z.object({ resourceUri: z.string() }) },
    ({ resourceUri }) => promptOf(embedded(resourceUri), text("Sum this up.")),
  );
}
