// The list of diagnostics, which shows what is wrong with a file beside the line that causes it.

import { badge, mutedText } from "./components.js";
import { el } from "./dom.js";
import { searchableList } from "./table.js";

/** @import { Diagnostic } from "./types.js" */

const SEVERITIES = ["error", "warning", "note"];

/** @param {string} title */
export function diagnosticList(title) {
  const { element, show } = searchableList({
    title,
    empty: "Nothing is wrong.",
    pageSize: 25,
    words: (/** @type {Diagnostic} */ { code, message, file, source }) => [code, message, file, source],
    facet: { label: "Severity", values: SEVERITIES, of: ({ severity }) => severity },
    draw: (diagnostics) => el("ul", { class: "entries" }, diagnostics.map(diagnosticItem)),
  });
  /** @type {(diagnostic: Diagnostic) => number} */
  const rank = ({ severity }) => SEVERITIES.indexOf(severity);
  return { element, show: (/** @type {Diagnostic[]} */ all) => show(all.toSorted((a, b) => rank(a) - rank(b))) };
}

/** @param {Diagnostic} diagnostic */
function diagnosticItem({ severity, code, message, remedy, file, line, source }) {
  const place = file && el("code", { class: "quiet" }, line ? `${file}:${line}` : file);
  return el(
    "li",
    {},
    el("p", { class: "row" }, badge(severity), el("code", {}, code), place),
    el("p", { class: "prose" }, message ?? mutedText("An admin can see the details.")),
    source &&
      el("pre", { class: "source" }, el("span", { class: "gutter" }, String(line ?? "")), el("code", {}, source)),
    remedy && el("p", { class: "prose" }, el("strong", {}, "To fix: "), remedy),
  );
}
