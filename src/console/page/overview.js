// The first page, which shows what is served, what is wrong, and what callers are doing.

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
const API_COLUMNS = [
  { title: "API", kind: "lead", cell: ({ name, title }) => [link(["apis", name], name), " ", mutedText(title)] },
  { title: "State", cell: (api) => el("span", { class: "row" }, badge(api.state), findingsLink(api)) },
  { title: "Tools", kind: "number", cell: (api) => formatNumber(api.tool_count) },
  { title: "Revision", kind: "extra", cell: ({ revision }) => (revision ? shortRevision(revision) : "–") },
  { title: "Loaded", kind: "extra", cell: ({ loaded_at }) => (loaded_at ? timeElement(loaded_at) : "–") },
];
/** @type {Column[]} */
const TRAFFIC_COLUMNS = [
  { title: "Traffic", kind: "extra spark", cell: ({ name }) => sparkline(name) },
  { title: "Calls", kind: "number extra", cell: ({ name }) => formatNumber(totalsOf(name).calls) },
  { title: "Errors", kind: "number extra", cell: ({ name }) => formatNumber(totalsOf(name).errors) },
];

/** @param {import("./page-context.js").PageContext} context */
export async function overviewPage(context) {
  /** @type {Api[]} */
  let apis = [];
  const summary = el("p", { class: "row" });
  const warning = el("div");
  const gatewayDiagnostics = diagnosticList("Gateway diagnostics");
  const list = searchableList({
    title: "APIs",
    empty: context.account.is_admin
      ? "No API is served yet. Put a config and its spec in the gateway's directory, and it appears here."
      : "Your scopes and roles reach no API.",
    pageSize: 20,
    words: (/** @type {Api} */ { name, title, revision }) => [name, title, revision],
    facet: { label: "State", values: WORST_FIRST.toReversed(), of: ({ state }) => state },
    draw: (rows) => table(context.account.is_admin ? [...API_COLUMNS, ...TRAFFIC_COLUMNS] : API_COLUMNS, rows),
  });
  /** @param {Catalog} catalog */
  const show = (catalog) => {
    apis = catalog.apis.toSorted((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
    list.show(apis);
    refresh(summary, summaryOf(apis));
    const isStale = catalog.gateway.state === "stale";
    refresh(warning, isStale && notice("bad", "gateway.toml was rejected. Its last good settings are still in force."));
    gatewayDiagnostics.show(catalog.gateway.diagnostics);
    gatewayDiagnostics.element.hidden = catalog.gateway.diagnostics.length === 0;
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
    gatewayDiagnostics.element,
    calls,
  ];
}

/** @param {Api[]} apis */
function summaryOf(apis) {
  const tools = apis.reduce((sum, api) => sum + api.tool_count, 0);
  const served = mutedText(`${formatCount(apis.length, "API")}, ${formatCount(tools, "tool")}`);
  return [
    served,
    stateBadge(apis, "ready", "good"),
    stateBadge(apis, "stale", "warn"),
    stateBadge(apis, "unavailable", "bad"),
  ];
}

/**
 * Returns a badge with the number of APIs that are in `state`, if there are any.
 * @param {Api[]} apis
 * @param {string} state
 * @param {import("./components.js").Tone} tone
 */
function stateBadge(apis, state, tone) {
  const amount = apis.filter((api) => api.state === state).length;
  return amount > 0 ? badge(`${formatNumber(amount)} ${state}`, tone) : null;
}

/**
 * Returns a link to an API's diagnostics, if it has errors or warnings.
 * @param {Api} api
 */
function findingsLink({ name, errors, warnings }) {
  const counts = [];
  if (errors) counts.push(formatCount(errors, "error"));
  if (warnings) counts.push(formatCount(warnings, "warning"));
  if (counts.length === 0) return null;
  return link(["apis", name, "diagnostics"], counts.join(", "), { class: "small" });
}
