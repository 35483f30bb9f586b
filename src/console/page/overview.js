// The first page: what is served, what is wrong, and what callers are doing.

import { liveActivity, sparkline, totalsOf } from "./activity.js";
import { badge, heading, link, mutedText, notice, shortRevision, timeElement } from "./components.js";
import { diagnosticList } from "./diagnostics.js";
import { el, refresh } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { searchableList, table } from "./table.js";

/** @import { Api, Catalog } from "./types.js" */
/** @typedef {import("./table.js").Column<Api>} Column */

const WORST_FIRST = ["unavailable", "stale", "ready"];

/** @type {Column[]} */
const SERVED = [
  { title: "API", kind: "lead", cell: ({ name, title }) => [link(["apis", name], name), " ", mutedText(title)] },
  { title: "State", cell: (api) => el("span", { class: "row" }, badge(api.state), findings(api)) },
  { title: "Tools", kind: "number", cell: (api) => formatNumber(api.tool_count) },
  { title: "Revision", kind: "extra", cell: ({ revision }) => (revision ? shortRevision(revision) : "–") },
  { title: "Loaded", kind: "extra", cell: ({ loaded_at }) => (loaded_at ? timeElement(loaded_at) : "–") },
];
/** @type {Column[]} */
const TRAFFIC = [
  { title: "Traffic", kind: "extra spark", cell: ({ name }) => sparkline(name) },
  { title: "Calls", kind: "number extra", cell: ({ name }) => formatNumber(totalsOf(name).calls) },
  { title: "Errors", kind: "number extra", cell: ({ name }) => formatNumber(totalsOf(name).errors) },
];

/** @param {import("./page-context.js").PageContext} context */
export async function overviewPage(context) {
  /** @type {Api[]} */
  let apis = [];
  const [summary, warning, gateway] = [el("p", { class: "row" }), el("div"), diagnosticList("Gateway diagnostics")];
  const list = searchableList({
    title: "APIs",
    empty: context.account.is_admin
      ? "No API is served yet. Put a config and its spec in the gateway's directory, and it appears here."
      : "Your scopes and roles reach no API.",
    pageSize: 20,
    words: (/** @type {Api} */ { name, title, revision }) => [name, title, revision],
    facet: { label: "State", values: WORST_FIRST.toReversed(), of: ({ state }) => state },
    draw: (rows) => table(context.account.is_admin ? [...SERVED, ...TRAFFIC] : SERVED, rows),
  });
  /** @param {Catalog} catalog */
  const show = (catalog) => {
    apis = catalog.apis.toSorted((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
    list.show(apis);
    refresh(summary, tally(apis));
    const isStale = catalog.gateway.state === "stale";
    refresh(warning, isStale && notice("bad", "gateway.toml was rejected. Its last good settings are still in force."));
    gateway.show(catalog.gateway.diagnostics);
    gateway.element.hidden = catalog.gateway.diagnostics.length === 0;
  };
  const [{ plots, calls }] = await Promise.all([
    liveActivity(context, undefined, () => list.show(apis)),
    context.watch(["apis"], show),
  ]);
  return [
    el("div", { class: "title" }, heading("Overview"), summary),
    warning,
    plots,
    list.element,
    gateway.element,
    calls,
  ];
}

/** @param {Api[]} apis */
function tally(apis) {
  const tools = apis.reduce((sum, api) => sum + api.tool_count, 0);
  /** @type {(state: string, tone: import("./components.js").Tone) => HTMLElement | false} */
  const among = (state, tone) => {
    const amount = apis.filter((api) => api.state === state).length;
    return amount > 0 && badge(`${formatNumber(amount)} ${state}`, tone);
  };
  const served = mutedText(`${formatCount(apis.length, "API")}, ${formatCount(tools, "tool")}`);
  return [served, among("ready", "good"), among("stale", "warn"), among("unavailable", "bad")];
}

/** @param {Api} api */
function findings({ name, errors, warnings }) {
  const said = [errors && formatCount(errors, "error"), warnings && formatCount(warnings, "warning")].filter(Boolean).join(", ");
  return said && link(["apis", name, "diagnostics"], said, { class: "small" });
}
