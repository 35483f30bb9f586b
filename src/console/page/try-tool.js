// Trying a tool as oneself: the request is shown as the arguments are typed, and sent only on demand.

import { checkedJson, fieldsOf } from "./arguments.js";
import { badge, button, card, chips, codeBlock, copyable, mutedText, notice } from "./components.js";
import { el, fill } from "./dom.js";
import { formatClockTime, formatDuration, indentJson, messageOf } from "./format.js";
import { post } from "./management.js";
import { conditionBadges } from "./tools.js";

/** @import { Failure, ToolDetails, Trial } from "./types.js" */

const TYPING_PAUSE_MILLISECONDS = 200;

/** @param {import("./page-context.js").PageContext} context @param {string} api @param {string} name */
export async function tryToolTab(context, api, name) {
  const path = ["apis", api, "tools", name];
  /** @type {ToolDetails} */
  const tool = await context.get(path);
  if (!tool.allowed) return [about(tool), notice("warn", "You lack a scope, role or token that this tool needs.")];

  const [request, result] = [
    el("div", { class: "stack padded" }),
    el("div", { class: "stack padded", role: "status" }),
  ];
  const editor = argumentEditor(tool);
  const consent = el("input", { type: "checkbox", required: true });
  const needsPerson = tool.confirm === "person";
  const send = el(
    "button",
    { class: tool.risk === "destructive" ? "danger" : "primary", disabled: needsPerson },
    "Send",
  );
  const form = el(
    "form",
    { class: "stack padded" },
    editor.element,
    tool.confirm === "argument" && el("label", { class: "row" }, consent, "I confirm this request"),
    needsPerson && notice("warn", "This tool runs only from an MCP client that asks its user to approve."),
    el("p", { class: "row" }, send, mutedText(`A real call, as ${context.account.id}.`)),
  );
  /** @type {(json: string, isDryRun: boolean, signal?: AbortSignal) => Promise<Trial>} */
  const attempt = (json, isDryRun, signal) =>
    post([...path, "try"], `{"dry_run":${isDryRun},"arguments":${json}}`, signal);

  let previewing = new AbortController();
  const preview = async () => {
    previewing.abort();
    previewing = new AbortController();
    const signal = AbortSignal.any([previewing.signal, context.signal]);
    try {
      fill(request, shownRequest(await attempt(editor.json(), true, signal)));
    } catch (error) {
      if (!signal.aborted) fill(request, notice("warn", messageOf(error)));
    }
  };
  let timer = 0;
  editor.element.addEventListener("input", () => {
    // What was confirmed is no longer what would be sent.
    consent.checked = false;
    clearTimeout(timer);
    timer = setTimeout(preview, TYPING_PAUSE_MILLISECONDS);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (send.ariaDisabled === "true") return;
    send.ariaDisabled = "true";
    fill(result, mutedText("Sending…"));
    try {
      const json = consent.checked ? withConfirmation(editor.json(), tool.confirm_argument) : editor.json();
      // Leaving the page does not cut a call short.
      fill(result, shownResult(await attempt(json, false)));
    } catch (error) {
      fill(result, notice("bad", messageOf(error)));
    }
    [send.ariaDisabled, consent.checked] = ["false", false];
  });

  fill(result, mutedText("Nothing has been sent."));
  await preview();
  const outcome = el(
    "div",
    { class: "stack" },
    card("Request", [mutedText("without credentials")], request),
    card("Result", [], result),
  );
  return [about(tool), el("div", { class: "halves" }, card("Arguments", [editor.toggle], form), outcome)];
}

/** @param {ToolDetails} tool */
function about(tool) {
  const { description, inputSchema } = tool.definition;
  const body = el(
    "div",
    { class: "stack padded" },
    el("p", { class: "row" }, el("code", {}, tool.route), chips(tool.scopes)),
    description !== tool.route && el("p", { class: "prose" }, description),
    el("details", {}, el("summary", {}, "Input schema"), codeBlock(JSON.stringify(inputSchema, null, 2))),
  );
  return card(tool.name, [badge(tool.risk), ...conditionBadges(tool)], body);
}

/** Fields, or for what they cannot say, the arguments as one JSON text. @param {ToolDetails} tool */
function argumentEditor(tool) {
  const fields = fieldsOf(tool.definition.inputSchema, tool.confirm === "none" ? undefined : tool.confirm_argument);
  const text = el("textarea", { "aria-label": "Arguments as JSON", rows: 12, spellcheck: "false", hidden: true });
  const element = el("div", {}, fields.element, text);
  let copied = "";
  const toggle = button("Edit as JSON", () => {
    // JSON that was edited by hand is never written over.
    if (text.hidden && text.value === copied) text.value = copied = indentJson(unlessBroken(fields.json) ?? "{}");
    [fields.element.hidden, text.hidden] = [text.hidden, fields.element.hidden];
    toggle.textContent = text.hidden ? "Edit as JSON" : "Edit as fields";
    element.dispatchEvent(new Event("input"));
  });
  if (!fields.element.hasChildNodes()) fill(fields.element, mutedText("It takes no arguments."));
  return { element, toggle, json: () => (text.hidden ? (fields.json() ?? "{}") : checkedJson("The text", text.value)) };
}

/** The preview has already said what is broken. @param {() => string | undefined} read */
function unlessBroken(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** @param {string} json @param {string} name */
function withConfirmation(json, name) {
  const isEmpty = /^\s*\{\s*\}/.test(json);
  return json.replace(/\}\s*$/, () => `${isEmpty ? "" : ","}${JSON.stringify(name)}:true}`);
}

/** @param {Trial} trial */
function shownRequest({ request, failure }) {
  if (request !== null) return [copyable(request, "the request")];
  return [mutedText("No request can be made yet."), failure && (issues(failure) || el("p", {}, failure.message))];
}

/** @param {Trial} trial */
function shownResult({ duration_ms = 0, text, notes = [], failure }) {
  const status = failure?.status !== undefined && badge(`HTTP ${failure.status}`);
  const head = el(
    "p",
    { class: "row" },
    failure ? badge(failure.code, "bad") : badge("ok"),
    status,
    mutedText(formatDuration(duration_ms)),
  );
  /** @type {(remark: string) => HTMLElement} */
  const aside = (remark) => el("p", { class: "prose quiet" }, remark);
  if (!failure) return [head, text && copyable(indentJson(text), "the result"), ...notes.map(aside)];
  const { message, body, retry_at, next_steps } = failure;
  return [
    head,
    el("p", { class: "prose" }, message),
    issues(failure),
    body !== undefined && codeBlock(typeof body === "string" ? body : JSON.stringify(body, null, 2)),
    retry_at && aside(`Try again at ${formatClockTime(retry_at)}.`),
    ...next_steps.map(aside),
  ];
}

/** @param {Failure} failure */
function issues({ issues = [] }) {
  const items = issues.map(({ path, problem, expected, suggestion }) =>
    el("li", {}, el("code", {}, path), ` ${problem} `, mutedText(`(expected ${expected}) `, suggestion)),
  );
  return items.length > 0 && el("ul", { class: "issues" }, items);
}
