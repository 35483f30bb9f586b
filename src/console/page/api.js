// The page of one API, which shows its state above whichever of its tabs is open.

import { liveActivity } from "./activity.js";
import { badge, heading, link, mutedText, notice, shortRevision, timeElement } from "./components.js";
import { connectTab } from "./connect.js";
import { diagnosticList } from "./diagnostics.js";
import { el, refresh } from "./dom.js";
import { formatNumber } from "./format.js";
import { revisionsTab } from "./revisions.js";
import { toolList } from "./tools.js";
import { tryToolTab } from "./try-tool.js";

/** @import { ApiDetails } from "./types.js" */
/** @import { PageContext } from "./page-context.js" */
/**
 * The content of a tab. It has `show` if it draws on the API's details, which the page polls.
 * @typedef {{ content: import("./dom.js").Child[], show?: (api: ApiDetails) => void }} Tab
 */

/** The answer lists every tool, so it is asked for less often than the rest. */
const POLL_MILLISECONDS = 5000;

const EXPLANATIONS = {
  stale: "Its latest files could not be loaded, so its last good revision is served. ",
  unavailable: "Its files could not be loaded, and it has no good revision to serve. ",
};

/**
 * @param {PageContext} context
 * @param {string[]} path The segments that follow `#/apis`.
 */
export async function apiPage(context, [name, tab = "tools", item]) {
  const head = el("div", { class: "stack" });
  const { content, show } = await openTab(context, name, tab, item);
  /** @param {ApiDetails} api */
  const showAll = (api) => {
    refresh(head, titleRow(api), stateNotice(api, tab), tabBar(api, tab, context.account.is_admin));
    show?.(api);
  };
  await context.watch(["apis", name], showAll, POLL_MILLISECONDS);
  return [head, ...content];
}

/**
 * @param {PageContext} context
 * @param {string} name
 * @param {string} tab
 * @param {string} [item] The tool or revision that the address names.
 * @returns {Promise<Tab>}
 */
async function openTab(context, name, tab, item) {
  switch (tab) {
    case "tools": {
      if (item) return { content: await tryToolTab(context, name, item) };
      const list = toolList(name);
      return { content: [list.element], show: (api) => list.show(api.tools) };
    }
    case "diagnostics": {
      const list = diagnosticList("Diagnostics");
      return { content: [list.element], show: (api) => list.show(api.diagnostics) };
    }
    case "activity": {
      const { plots, calls } = await liveActivity(context, name);
      return { content: [plots, calls] };
    }
    case "revisions":
      return { content: [await revisionsTab(context, name, item)] };
    case "connect":
      return { content: [connectTab(context.account.gateway, name)] };
    default:
      throw new Error(`an API has no tab "${tab}"`);
  }
}

/** @param {ApiDetails} api */
function titleRow({ name, title, state, revision, loaded_at }) {
  const served =
    revision && loaded_at && mutedText("Revision ", shortRevision(revision), ", loaded ", timeElement(loaded_at));
  return el(
    "div",
    { class: "title" },
    el("div", { class: "row" }, heading(name), badge(state), mutedText(title)),
    served,
  );
}

/**
 * Returns a notice for an API that is not ready.
 * @param {ApiDetails} api
 * @param {string} tab
 */
function stateNotice({ name, state }, tab) {
  if (state === "ready") return null;
  const why = tab !== "diagnostics" && link(["apis", name, "diagnostics"], "See why");
  return notice(state === "stale" ? "warn" : "bad", EXPLANATIONS[state], why);
}

/** @param {ApiDetails} api @param {string} current @param {boolean} isAdmin */
function tabBar(api, current, isAdmin) {
  return el(
    "nav",
    { class: "tabs", "aria-label": "This API" },
    tabLink(api.name, current, "Tools", api.tools.length),
    tabLink(api.name, current, "Activity"),
    tabLink(api.name, current, "Diagnostics", api.diagnostics.length),
    isAdmin && tabLink(api.name, current, "Revisions"),
    tabLink(api.name, current, "Connect"),
  );
}

/** @param {string} api @param {string} current @param {string} label @param {number} [amount] */
function tabLink(api, current, label, amount) {
  const segment = label.toLowerCase();
  const tally = amount ? el("span", { class: "tally" }, formatNumber(amount)) : null;
  return link(["apis", api, segment], [label, " ", tally], { "aria-current": segment === current && "page" });
}
