// The part of a host that is the same for every TypeScript SDK. parts/hosts.py describes the orders.

import { createInterface } from "node:readline";

export const url = new URL(process.argv[2]);
export const identity = { name: "toolgate-tests", version: "0" };
export const capabilities = { elicitation: { form: {} }, sampling: {} };

const answers = JSON.parse(process.argv[3]);
const heard: { kind: string; params: unknown }[] = [];

export function hear(kind: string, params: unknown): void {
  heard.push({ kind, params });
}

export function answer(kind: string, params: unknown) {
  hear(kind, params);
  return answers[kind];
}

// The orders are JSON, so their parameters have no type until the SDK has checked them.
export async function obey(actions: Record<string, (params: any) => unknown>): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    const { do: action, params } = JSON.parse(line);
    const result = action === "heard" ? { heard: heard.splice(0) } : await actions[action](params);
    console.log(JSON.stringify(result));
  }
}
