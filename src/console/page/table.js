// Tables, and a list that is searched whole but drawn a page at a time, so that its length does not matter.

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
  const head = el(
    "tr",
    {},
    columns.map(({ title, kind }) => el("th", { scope: "col", class: kind }, title)),
  );
  const body = rows.map((row) =>
    el(
      "tr",
      {},
      columns.map(({ cell, kind }) => el("td", { class: kind }, cell(row))),
    ),
  );
  return el("div", { class: "scrolls" }, el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}

/**
 * @template Row
 * @param {object} list
 * @param {string} list.title
 * @param {string} list.empty What is said when there are no rows at all.
 * @param {number} list.pageSize
 * @param {(row: Row) => unknown[]} list.words What a search looks through.
 * @param {{ label: string, values: string[], of: (row: Row) => string }} list.facet
 * @param {(rows: Row[]) => Child | Child[]} list.draw
 */
export function searchableList({ title, empty, pageSize, words, facet, draw }) {
  /** @type {Row[]} */
  let rows = [];
  let page = 0;
  const search = el("input", { type: "search", "aria-label": `Search ${title}`, placeholder: "Search  ( / )" });
  const filter = dropdown(facet.label, [`Any ${facet.label.toLowerCase()}`, ...facet.values], () => turnTo(0));
  const [body, range] = [el("div"), el("span", { role: "status" })];
  const [previous, next] = [button("Previous", () => turnTo(page - 1)), button("Next", () => turnTo(page + 1))];
  const footer = el("footer", {}, range, previous, next);

  /** @param {number} wanted */
  function turnTo(wanted) {
    const terms = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => {
      const text = words(row).join(" ").toLowerCase();
      return (
        (filter.selectedIndex === 0 || facet.of(row) === filter.value) && terms.every((term) => text.includes(term))
      );
    });
    const last = Math.max(0, Math.ceil(found.length / pageSize) - 1);
    page = Math.max(0, Math.min(wanted, last));
    const shown = found.slice(page * pageSize, (page + 1) * pageSize);
    refresh(body, shown.length ? draw(shown) : emptyState(rows.length ? "Nothing matches." : empty));
    refresh(range, `${formatNumber(page * pageSize + 1)}–${formatNumber(page * pageSize + shown.length)} of ${formatNumber(found.length)}`);
    footer.hidden = last === 0;
    // A button that is truly disabled drops the focus.
    previous.ariaDisabled = String(page === 0);
    next.ariaDisabled = String(page === last);
  }

  search.addEventListener("input", () => turnTo(0));
  search.addEventListener("keydown", (event) => event.key === "Enter" && body.querySelector("a")?.click());
  return {
    element: card(title, [search, filter], body, footer),
    /** @param {Row[]} latest */
    show(latest) {
      rows = latest;
      turnTo(page);
    },
  };
}
