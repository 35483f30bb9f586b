// The tab that shows how to point an MCP client at an API. It refers to a key only by the name of a variable.

import { card, copyable, dropdown, mutedText } from "./components.js";
import { el, fill } from "./dom.js";

/** @typedef {{ name: string, url: string, hasKey: boolean }} Server */

const KEY_VARIABLE = "TOOLGATE_KEY";
/** The suffix of each kind of endpoint's URL, by its label. */
const ENDPOINTS = { "All that the caller may run": "", "Reads only": "/readonly", "Public tools": "/public" };

/** @type {Record<string, { where: string, text: (server: Server) => string }>} */
const CLIENTS = {
  "toolgate install": {
    where: "Run this to add the API to every MCP client on your machine.",
    text: installCommand,
  },
  "Claude Code": {
    where: "Put this in .mcp.json.",
    text: (server) => jsonConfig("mcpServers", server, { type: "http", url: server.url }, `\${${KEY_VARIABLE}}`),
  },
  Codex: {
    where: "Put this in ~/.codex/config.toml.",
    text: codexConfig,
  },
  Cursor: {
    where: "Put this in ~/.cursor/mcp.json.",
    text: (server) => jsonConfig("mcpServers", server, { url: server.url }, `\${env:${KEY_VARIABLE}}`),
  },
  "Gemini CLI": {
    where: "Put this in ~/.gemini/settings.json.",
    text: (server) => jsonConfig("mcpServers", server, { httpUrl: server.url }, `\${${KEY_VARIABLE}}`),
  },
  "VS Code": {
    where: "Put this in .vscode/mcp.json.",
    text: (server) => jsonConfig("servers", server, { type: "http", url: server.url }, `\${env:${KEY_VARIABLE}}`),
  },
};

/** @param {import("./types.js").Account["gateway"]} gateway @param {string} name */
export function connectTab(gateway, name) {
  const endpoint = dropdown("Endpoint", Object.keys(ENDPOINTS), show);
  const client = dropdown("Client", Object.keys(CLIENTS), show);
  const credentialKinds = gateway.authorization === "oauth2" ? ["OAuth", "API key"] : ["API key"];
  const credential = dropdown("Credential", credentialKinds, show);
  const urlPanel = el("div", { class: "stack padded" });
  const setUpPanel = el("div", { class: "stack padded" });

  function show() {
    const suffix = Object.values(ENDPOINTS)[endpoint.selectedIndex];
    const url = `${gateway.url}/mcp/${encodeURIComponent(name)}${suffix}`;
    const needsCredential = gateway.authorization !== "none" && suffix !== "/public";
    const hasKey = needsCredential && credential.value === "API key";
    const { where, text } = CLIENTS[client.value];
    credential.hidden = !needsCredential;
    const advice = credentialAdvice(needsCredential, hasKey);
    fill(urlPanel, copyable(url, "the URL"), mutedText(`It speaks Streamable HTTP. ${advice}`));
    fill(setUpPanel, copyable(text({ name, url, hasKey }), "the set-up"), mutedText(where));
  }

  show();
  return el(
    "div",
    { class: "stack" },
    card("URL", [endpoint, credential], urlPanel),
    card("Set-up", [client], setUpPanel),
  );
}

/** @param {boolean} needsCredential @param {boolean} hasKey */
function credentialAdvice(needsCredential, hasKey) {
  if (!needsCredential) return "It needs no credential.";
  if (hasKey) return `Set ${KEY_VARIABLE} to your API key where the client starts.`;
  return "The client asks its user to sign in.";
}

/** @param {Server} server */
function installCommand({ name, url, hasKey }) {
  const command = `toolgate install --all --name=${shellWord(name)} --url ${shellWord(url)}`;
  return hasKey ? `${command} --key-env ${KEY_VARIABLE}` : command;
}

/** @param {Server} server */
function codexConfig({ name, url, hasKey }) {
  const lines = [`[mcp_servers.${JSON.stringify(name)}]`, `url = ${JSON.stringify(url)}`];
  if (hasKey) lines.push(`bearer_token_env_var = "${KEY_VARIABLE}"`);
  return lines.join("\n");
}

/**
 * Returns the config of a client that keeps its servers in JSON.
 * @param {string} section
 * @param {Server} server
 * @param {object} settings
 * @param {string} key The reference to the key's variable, as this client spells it.
 */
function jsonConfig(section, { name, hasKey }, settings, key) {
  const headers = hasKey ? { Authorization: `Bearer ${key}` } : undefined;
  return JSON.stringify({ [section]: { [name]: { ...settings, headers } } }, null, 2);
}

/**
 * Quotes text so that a POSIX shell takes it as one word.
 * @param {string} word
 */
function shellWord(word) {
  return /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
