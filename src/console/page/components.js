// The small elements that the pages share.

import { el, uniqueId } from "./dom.js";
import { formatRelativeTime } from "./format.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone */

/**
 * The tone that a badge with each of these words has by default.
 * @type {Map<string, Tone>}
 */
const TONES = new Map([
  ["ready", "good"],
  ["ok", "good"],
  ["active", "good"],
  ["added", "good"],
  ["current", "good"],
  ["stale", "warn"],
  ["warning", "warn"],
  ["write", "warn"],
  ["expired", "warn"],
  ["unavailable", "bad"],
  ["error", "bad"],
  ["destructive", "bad"],
  ["revoked", "bad"],
  ["removed", "bad"],
  ["read", "info"],
  ["note", "info"],
  ["changed", "info"],
]);

/** @param {string} word @param {Tone} [tone] */
export function badge(word, tone = TONES.get(word) ?? "plain") {
  return el("span", { class: `badge ${tone}` }, word);
}

/** @param {string[]} names */
export function chips(names) {
  return el("span", { class: "chips" }, names.length ? names.map((name) => el("code", {}, name)) : mutedText("none"));
}

/** @param {Child[]} children */
export function mutedText(...children) {
  return el("span", { class: "quiet" }, children);
}

/**
 * Returns the address of a page. It leads within the console, whatever the segments hold.
 * @param {string[]} segments
 */
function hashFor(segments) {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

/** @param {string[]} segments @param {Child | Child[]} label @param {Attributes} [attributes] */
export function link(segments, label, attributes = {}) {
  return el("a", { ...attributes, href: hashFor(segments) }, label);
}

/** @param {string} label @param {() => void} onClick @param {Attributes} [attributes] */
export function button(label, onClick, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {string} label @param {string[]} options @param {() => void} onChange */
export function dropdown(label, options, onChange) {
  const optionElements = options.map((option) => el("option", {}, option));
  const select = el("select", { "aria-label": label }, optionElements);
  select.addEventListener("change", onChange);
  return select;
}

/** @param {string} time @param {string} [label] */
export function timeElement(time, label = formatRelativeTime(time)) {
  return el("time", { datetime: time, title: time }, label);
}

/** @param {string} revision */
export function shortRevision(revision) {
  return el("code", { title: revision }, revision.slice(0, 12));
}

/** @param {Child[]} children */
export function heading(...children) {
  return el("h1", { tabindex: -1 }, children);
}

/** @param {string} title @param {Child[]} controls @param {(Child | Child[])[]} content */
export function card(title, controls, ...content) {
  const id = uniqueId();
  const head = el("header", {}, el("h2", { id }, title), controls);
  return el("section", { class: "card", "aria-labelledby": id }, head, ...content);
}

/** @param {Tone} tone @param {Child[]} children */
export function notice(tone, ...children) {
  return el("p", { class: `notice ${tone}` }, children);
}

/**
 * Returns the message that stands in place of an empty list.
 * @param {string} text Whatever stands between backticks in it is set as code.
 */
export function emptyState(text) {
  const parts = text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part));
  return el("p", { class: "nothing" }, parts);
}

/**
 * Returns a list of terms with their values. A term that has no value is left out.
 * @param {[string, Child][]} pairs
 */
export function definitionList(pairs) {
  const list = el("dl", { class: "facts" });
  for (const [term, value] of pairs) {
    if (value) list.append(el("div", {}, el("dt", {}, term), el("dd", {}, value)));
  }
  return list;
}

/**
 * Returns a block of preformatted text. It takes the focus, so that the keyboard can scroll it.
 * @param {Child | Child[]} text
 */
export function codeBlock(text) {
  return el("pre", { tabindex: 0 }, text);
}

/**
 * Returns a block of text with a button that copies it.
 * @param {string} text
 * @param {string} what What a screen reader calls the text.
 */
export function copyable(text, what) {
  const block = codeBlock(text);
  const copyButton = button("Copy", copy, { "aria-label": `Copy ${what}`, "aria-live": "polite" });

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      copyButton.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page that came over plain HTTP from another machine.
      getSelection()?.selectAllChildren(block);
      copyButton.textContent = "Selected: copy it now";
    }
    setTimeout(() => {
      copyButton.textContent = "Copy";
    }, 2500);
  }

  return el("div", { class: "copyable" }, block, copyButton);
}
