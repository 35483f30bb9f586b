// The content that tools, prompts and resources share.

import type { CallToolResult, ContentBlock, GetPromptResult } from "@modelcontextprotocol/server";

/** The first bytes of a PNG file. Nothing decodes them. */
export const PNG = Buffer.from("\x89PNG\r\n\x1a\n", "latin1").toString("base64");
const WAV = Buffer.from("RIFF\x04\0\0\0WAVE", "latin1").toString("base64");

export const IMAGE: ContentBlock = { type: "image", mimeType: "image/png", data: PNG };
export const AUDIO: ContentBlock = { type: "audio", mimeType: "audio/wav", data: WAV };

export function text(words: string): ContentBlock {
  return { type: "text", text: words };
}

export function embedded(uri: string): ContentBlock {
  return { type: "resource", resource: { uri, mimeType: "text/plain", text: "Some embedded text." } };
}

export function textResult(words: string): CallToolResult {
  return { content: [text(words)] };
}

export function promptOf(...blocks: ContentBlock[]): GetPromptResult {
  return { messages: blocks.map((content) => ({ role: "user", content })) };
}
