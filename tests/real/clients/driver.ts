// The part of a driver that is the same for every TypeScript SDK. parts/sdks.py describes the orders.

import { createInterface } from "node:readline";

interface McpClient {
  listTools(): Promise<unknown>;
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<unknown>;
  close(): Promise<void>;
}

const [command, ...args] = process.argv.slice(2);
export const server = URL.parse(command) ?? { command, args };
export const identity = { name: "toolgate-tests", version: "0" };

export async function obey(client: McpClient, status: () => { revision?: string; changes: number }): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const { do: action, ...call } = JSON.parse(line);
    const answer = action === "list" ? client.listTools() : action === "call" ? client.callTool(call) : status();
    console.log(JSON.stringify(await answer));
  }
  await client.close();
}
