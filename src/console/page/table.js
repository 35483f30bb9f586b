// The table, and the list that is searched whole but drawn a page at a time, so that its length does not matter.

import { button, card, dropdown, emptyState } from "./components.js";
import { el, refresh } from "./dom.js";
import { formatNumber } from "./format.js";

/** @import { Child } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {string} [kind] `number` aligns it right, and `extra` drops it from a narrow window.
 */

/** @template Row @param {Column<Row>[]} columns @param {Row[]} rows */
export function table(columns, rows) {
  const headings = columns.map(({ title, kind }) => el("th", { scope: "col", class: kind }, title));
  const body = el("tbody");
  for (const row of rows) {
    const cells = columns.map(({ cell, kind }) => el("td", { class: kind }, cell(row)));
    body.append(el("tr", {}, cells));
  }
  return el("div", { class: "scrolls" }, el("table", {}, el("thead", {}, el("tr", {}, headings)), body));
}

/**
 * Returns a card with a list that can be searched, filtered and paged, and the function that gives it its rows.
 * @template Row
 * @param {object} list
 * @param {string} list.title
 * @param {string} list.empty The message for when there are no rows at all.
 * @param {number} list.pageSize
 * @param {(row: Row) => unknown[]} list.words Returns the values that a search looks through.
 * @param {{ label: string, values: string[], of: (row: Row) => string }} list.facet The property to filter by.
 * @param {(rows: Row[]) => Child | Child[]} list.draw
 */
export function searchableList({ title, empty, pageSize, words, facet, draw }) {
  /** @type {Row[]} */
  let rows = [];
  let page = 0;
  const search = el("input", { type: "search", "aria-label": `Search ${title}`, placeholder: "Search  ( / )" });
  const filter = dropdown(facet.label, [`Any ${facet.label.toLowerCase()}`, ...facet.values], () => showPage(0));
  const body = el("div");
  const range = el("span", { role: "status" });
  const previous = button("Previous", () => showPage(page - 1));
  const next = button("Next", () => showPage(page + 1));
  const footer = el("footer", {}, range, previous, next);

  /** @param {Row} row @param {string[]} terms */
  function matches(row, terms) {
    if (filter.selectedIndex !== 0 && facet.of(row) !== filter.value) return false;
    const text = words(row).join(" ").toLowerCase();
    return terms.every((term) => text.includes(term));
  }

  /** @param {number} wanted */
  function showPage(wanted) {
    const terms = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => matches(row, terms));
    const last = Math.max(0, Math.ceil(found.length / pageSize) - 1);
    page = Math.max(0, Math.min(wanted, last));
    const start = page * pageSize;
    const shown = found.slice(start, start + pageSize);
    refresh(body, shown.length ? draw(shown) : emptyState(rows.length ? "Nothing matches." : empty));
    refresh(range, `${formatNumber(start + 1)}–${formatNumber(start + shown.length)} of ${formatNumber(found.length)}`);
    footer.hidden = last === 0;
    // A button that is truly disabled drops the focus.
    previous.ariaDisabled = String(page === 0);
    next.ariaDisabled = String(page === last);
  }

  search.addEventListener("input", () => showPage(0));
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") body.querySelector("a")?.click();
  });
  return {
    element: card(title, [search, filter], body, footer),
    /** @param {Row[]} latest */
    show(latest) {
      rows = latest;
      showPage(page);
    },
  };
}
