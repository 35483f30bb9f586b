// The small pieces that the pages share.

import { el, uniqueId } from "./dom.js";
import { formatRelativeTime } from "./format.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone */

/** @type {Map<string, Tone>} */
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

/** Every link leads within the console, whatever the segments hold. @param {string[]} segments */
export function hashFor(segments) {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

/** @param {string[]} segments @param {Child | Child[]} label @param {Attributes} [attributes] */
export function link(segments, label, attributes = {}) {
  return el("a", { ...attributes, href: hashFor(segments) }, label);
}

/** @param {string} label @param {() => void} act @param {Attributes} [attributes] */
export function button(label, act, attributes = {}) {
  const made = el("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", act);
  return made;
}

/** @param {string} label @param {string[]} options @param {() => void} changed */
export function dropdown(label, options, changed) {
  const select = el(
    "select",
    { "aria-label": label },
    options.map((option) => el("option", {}, option)),
  );
  select.addEventListener("change", changed);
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

/** @param {string} text What stands between backticks is set as code. */
export function emptyState(text) {
  return el(
    "p",
    { class: "nothing" },
    text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part)),
  );
}

/** @param {[string, Child][]} pairs */
export function definitionList(pairs) {
  const known = pairs.filter(([, value]) => value);
  return el(
    "dl",
    { class: "facts" },
    known.map(([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value))),
  );
}

/** It takes the focus, so that the keyboard can scroll it. @param {Child | Child[]} text */
export function codeBlock(text) {
  return el("pre", { tabindex: 0 }, text);
}

/** @param {string} text @param {string} what */
export function copyable(text, what) {
  const shown = codeBlock(text);
  const copy = button(
    "Copy",
    async () => {
      try {
        await navigator.clipboard.writeText(text);
        copy.textContent = "Copied";
      } catch {
        // Browsers keep the clipboard from a page that came over plain HTTP from another machine.
        getSelection()?.selectAllChildren(shown);
        copy.textContent = "Selected: copy it now";
      }
      setTimeout(() => (copy.textContent = "Copy"), 2500);
    },
    { "aria-label": `Copy ${what}`, "aria-live": "polite" },
  );
  return el("div", { class: "copyable" }, shown, copy);
}
