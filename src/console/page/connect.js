// What to give an MCP client so that it reaches an API. A key is only ever referred to by a variable.

import { card, copyable, dropdown, mutedText } from "./components.js";
import { el, fill } from "./dom.js";

/** @typedef {{ name: string, url: string, hasKey: boolean }} Server */

const VARIABLE = "TOOLGATE_KEY";
const ENDPOINTS = { "All that the caller may run": "", "Reads only": "/readonly", "Public tools": "/public" };

/** @type {Record<string, { where: string, text: (server: Server) => string }>} */
const CLIENTS = {
  "toolgate install": {
    where: "Run this to add the API to every MCP client on your machine.",
    text: ({ name, url, hasKey }) =>
      `toolgate install --all --name=${quoted(name)} --url ${quoted(url)}${hasKey ? ` --key-env ${VARIABLE}` : ""}`,
  },
  "Claude Code": {
    where: "Put this in .mcp.json.",
    text: (server) => entry("mcpServers", server, { type: "http", url: server.url }, `\${${VARIABLE}}`),
  },
  Codex: {
    where: "Put this in ~/.codex/config.toml.",
    text: ({ name, url, hasKey }) =>
      `[mcp_servers.${JSON.stringify(name)}]\nurl = ${JSON.stringify(url)}${hasKey ? `\nbearer_token_env_var = "${VARIABLE}"` : ""}`,
  },
  Cursor: {
    where: "Put this in ~/.cursor/mcp.json.",
    text: (server) => entry("mcpServers", server, { url: server.url }, `\${env:${VARIABLE}}`),
  },
  "Gemini CLI": {
    where: "Put this in ~/.gemini/settings.json.",
    text: (server) => entry("mcpServers", server, { httpUrl: server.url }, `\${${VARIABLE}}`),
  },
  "VS Code": {
    where: "Put this in .vscode/mcp.json.",
    text: (server) => entry("servers", server, { type: "http", url: server.url }, `\${env:${VARIABLE}}`),
  },
};

/** @param {import("./types.js").Account["gateway"]} gateway @param {string} name */
export function connectTab(gateway, name) {
  const [door, client] = [dropdown("Endpoint", Object.keys(ENDPOINTS), show), dropdown("Client", Object.keys(CLIENTS), show)];
  const credential = dropdown(
    "Credential",
    gateway.authorization === "oauth2" ? ["OAuth", "API key"] : ["API key"],
    show,
  );
  const [endpoint, setUp] = [el("div", { class: "stack padded" }), el("div", { class: "stack padded" })];
  function show() {
    const suffix = Object.values(ENDPOINTS)[door.selectedIndex];
    const url = `${gateway.url}/mcp/${encodeURIComponent(name)}${suffix}`;
    credential.hidden = gateway.authorization === "none" || suffix === "/public";
    const hasKey = !credential.hidden && credential.value === "API key";
    const need = credential.hidden
      ? "It needs no credential."
      : hasKey
        ? `Set ${VARIABLE} to your API key where the client starts.`
        : "The client asks its user to sign in.";
    const { where, text } = CLIENTS[client.value];
    fill(endpoint, copyable(url, "the URL"), mutedText(`It speaks Streamable HTTP. ${need}`));
    fill(setUp, copyable(text({ name, url, hasKey }), "the set-up"), mutedText(where));
  }
  show();
  return el("div", { class: "stack" }, card("URL", [door, credential], endpoint), card("Set-up", [client], setUp));
}

/** @param {string} section @param {Server} server @param {object} settings @param {string} key How the client names a variable. */
function entry(section, { name, hasKey }, settings, key) {
  const headers = hasKey ? { Authorization: `Bearer ${key}` } : undefined;
  return JSON.stringify({ [section]: { [name]: { ...settings, headers } } }, null, 2);
}

/** As one word of a POSIX shell. @param {string} word */
function quoted(word) {
  return /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
