// The tab where users try a tool as themselves. It previews the request as they type, and sends it only on demand.

import { checkedJson, fieldsOf } from "./arguments.js";
import { badge, button, card, chips, codeBlock, copyable, mutedText, notice } from "./components.js";
import { el, fill } from "./dom.js";
import { formatClockTime, formatDuration, indentJson, messageOf } from "./format.js";
import { post } from "./management.js";
import { conditionBadges } from "./tools.js";

/** @import { PageContext } from "./page-context.js" */
/** @import { Failure, ToolDetails, Trial } from "./types.js" */

const TYPING_PAUSE_MILLISECONDS = 200;

/** @param {PageContext} context @param {string} api @param {string} name */
export async function tryToolTab(context, api, name) {
  const path = ["apis", api, "tools", name];
  /** @type {ToolDetails} */
  const tool = await context.get(path);
  if (!tool.allowed) return [aboutCard(tool), notice("warn", "You lack a scope, role or token that this tool needs.")];

  const editor = argumentEditor(tool);
  const result = el("div", { class: "stack padded", role: "status" }, mutedText("Nothing has been sent."));
  const form = callForm(context, path, tool, editor, result);
  const request = await livePreview(context, path, editor);
  const outcome = el(
    "div",
    { class: "stack" },
    card("Request", [mutedText("without credentials")], request),
    card("Result", [], result),
  );
  return [aboutCard(tool), el("div", { class: "halves" }, card("Arguments", [editor.toggle], form), outcome)];
}

/**
 * Asks the gateway to call a tool, or for a dry run only to show the request.
 * @param {string[]} path The path of the tool in the management API.
 * @param {string} json The arguments.
 * @param {boolean} isDryRun
 * @param {AbortSignal} [signal]
 * @returns {Promise<Trial>}
 */
function tryTool(path, json, isDryRun, signal) {
  return post([...path, "try"], `{"dry_run":${isDryRun},"arguments":${json}}`, signal);
}

/**
 * Returns the form around the editor, which calls the tool and shows the outcome in `result`.
 * @param {PageContext} context
 * @param {string[]} path
 * @param {ToolDetails} tool
 * @param {ReturnType<typeof argumentEditor>} editor
 * @param {HTMLElement} result
 */
function callForm(context, path, tool, editor, result) {
  const consent = el("input", { type: "checkbox", required: true });
  const needsPerson = tool.confirm === "person";
  const style = tool.risk === "destructive" ? "danger" : "primary";
  const send = el("button", { class: style, disabled: needsPerson }, "Send");
  const form = el(
    "form",
    { class: "stack padded" },
    editor.element,
    tool.confirm === "argument" && el("label", { class: "row" }, consent, "I confirm this request"),
    needsPerson && notice("warn", "This tool runs only from an MCP client that asks its user to confirm."),
    el("p", { class: "row" }, send, mutedText(`A real call, as ${context.account.id}.`)),
  );
  editor.element.addEventListener("input", () => {
    // What was confirmed is no longer what would be sent.
    consent.checked = false;
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (send.ariaDisabled === "true") return;
    send.ariaDisabled = "true";
    fill(result, mutedText("Sending…"));
    try {
      const json = consent.checked ? withConfirmation(editor.json(), tool.confirm_argument) : editor.json();
      // The call gets no signal, so leaving the page does not cut it short.
      fill(result, resultContent(await tryTool(path, json, false)));
    } catch (error) {
      fill(result, notice("bad", messageOf(error)));
    }
    send.ariaDisabled = "false";
    consent.checked = false;
  });
  return form;
}

/**
 * Returns an element that shows the request for the editor's arguments, and follows them as they change.
 * @param {PageContext} context
 * @param {string[]} path
 * @param {ReturnType<typeof argumentEditor>} editor
 */
async function livePreview(context, path, editor) {
  const element = el("div", { class: "stack padded" });
  let controller = new AbortController();
  let timer = 0;

  async function update() {
    controller.abort();
    controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, context.signal]);
    try {
      fill(element, requestContent(await tryTool(path, editor.json(), true, signal)));
    } catch (error) {
      if (!signal.aborted) fill(element, notice("warn", messageOf(error)));
    }
  }

  editor.element.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(update, TYPING_PAUSE_MILLISECONDS);
  });
  await update();
  return element;
}

/** @param {ToolDetails} tool */
function aboutCard(tool) {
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

/**
 * Returns the editor of the arguments. It has fields, and for what those cannot say, one JSON text.
 * @param {ToolDetails} tool
 */
function argumentEditor(tool) {
  const fields = fieldsOf(tool.definition.inputSchema, tool.confirm === "none" ? undefined : tool.confirm_argument);
  const text = el("textarea", { "aria-label": "Arguments as JSON", rows: 12, spellcheck: "false", hidden: true });
  const element = el("div", {}, fields.element, text);
  let copied = "";
  const toggle = button("Edit as JSON", () => {
    // JSON that was edited by hand is never written over.
    if (text.hidden && text.value === copied) {
      copied = indentJson(unlessBroken(fields.json) ?? "{}");
      text.value = copied;
    }
    text.hidden = !text.hidden;
    fields.element.hidden = !text.hidden;
    toggle.textContent = text.hidden ? "Edit as JSON" : "Edit as fields";
    element.dispatchEvent(new Event("input"));
  });
  if (!fields.element.hasChildNodes()) fill(fields.element, mutedText("It takes no arguments."));

  function json() {
    if (text.hidden) return fields.json() ?? "{}";
    return checkedJson("The text", text.value);
  }

  return { element, toggle, json };
}

/**
 * Returns what `read` does, or `undefined` if it throws. The preview has already said what is broken.
 * @param {() => string | undefined} read
 */
function unlessBroken(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/**
 * Adds the argument that confirms a call to the JSON text of an object.
 * @param {string} json
 * @param {string} name
 */
function withConfirmation(json, name) {
  const isEmpty = /^\s*\{\s*\}/.test(json);
  return json.replace(/\}\s*$/, () => `${isEmpty ? "" : ","}${JSON.stringify(name)}:true}`);
}

/** @param {Trial} trial */
function requestContent({ request, failure }) {
  if (request !== null) return [copyable(request, "the request")];
  return [mutedText("No request can be made yet."), failure && (issueList(failure) || el("p", {}, failure.message))];
}

/** @param {Trial} trial */
function resultContent({ duration_ms = 0, text, notes = [], failure }) {
  const status = failure?.status !== undefined && badge(`HTTP ${failure.status}`);
  const head = el(
    "p",
    { class: "row" },
    failure ? badge(failure.code, "bad") : badge("ok"),
    status,
    mutedText(formatDuration(duration_ms)),
  );
  if (!failure) return [head, text && copyable(indentJson(text), "the result"), ...notes.map(remarkParagraph)];
  const { message, body, retry_at, next_steps } = failure;
  return [
    head,
    el("p", { class: "prose" }, message),
    issueList(failure),
    body !== undefined && codeBlock(typeof body === "string" ? body : JSON.stringify(body, null, 2)),
    retry_at && remarkParagraph(`Try again at ${formatClockTime(retry_at)}.`),
    ...next_steps.map(remarkParagraph),
  ];
}

/** @param {string} remark */
function remarkParagraph(remark) {
  return el("p", { class: "prose quiet" }, remark);
}

/** @param {Failure} failure */
function issueList({ issues = [] }) {
  const items = issues.map(({ path, problem, expected, suggestion }) =>
    el("li", {}, el("code", {}, path), ` ${problem} `, mutedText(`(expected ${expected}) `, suggestion)),
  );
  return items.length > 0 && el("ul", { class: "issues" }, items);
}
