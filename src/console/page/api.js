// One API: its state, above whichever of its tabs is open.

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
/** @typedef {{ content: import("./dom.js").Child[], show?: (api: ApiDetails) => void }} Tab */

/** The answer lists every tool, so it is asked for less often than the rest. */
const POLL_MILLISECONDS = 5000;

const EXPLANATIONS = {
  ready: "",
  stale: "Its latest files could not be loaded, so its last good revision is served. ",
  unavailable: "Its files could not be loaded, and it has no good revision to serve. ",
};

/** @param {PageContext} context @param {string[]} path What follows `#/apis`. */
export async function apiPage(context, [name, tab = "tools", item]) {
  const [head, { content, show }] = [el("div", { class: "stack" }), await open(context, name, tab, item)];
  /** @param {ApiDetails} api */
  const showAll = (api) => {
    refresh(head, title(api), explanation(api, tab), tabs(api, tab, context.account.is_admin));
    show?.(api);
  };
  await context.watch(["apis", name], showAll, POLL_MILLISECONDS);
  return [head, ...content];
}

/** @param {PageContext} context @param {string} name @param {string} tab @param {string} [item] @returns {Promise<Tab>} */
async function open(context, name, tab, item) {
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
    case "activity":
      return { content: Object.values(await liveActivity(context, name)) };
    case "revisions":
      return { content: [await revisionsTab(context, name, item)] };
    case "connect":
      return { content: [connectTab(context.account.gateway, name)] };
    default:
      throw new Error(`an API has no tab "${tab}"`);
  }
}

/** @param {ApiDetails} api */
function title({ name, title, state, revision, loaded_at }) {
  const served = revision && loaded_at && mutedText("Revision ", shortRevision(revision), ", loaded ", timeElement(loaded_at));
  return el("div", { class: "title" }, el("div", { class: "row" }, heading(name), badge(state), mutedText(title)), served);
}

/** @param {ApiDetails} api @param {string} tab */
function explanation({ name, state }, tab) {
  const why = tab !== "diagnostics" && link(["apis", name, "diagnostics"], "See why");
  return state !== "ready" && notice(state === "stale" ? "warn" : "bad", EXPLANATIONS[state], why);
}

/** @param {ApiDetails} api @param {string} current @param {boolean} isAdmin */
function tabs(api, current, isAdmin) {
  /** @type {(label: string, amount?: number) => HTMLElement} */
  const tab = (label, amount) => {
    const [segment, tally] = [label.toLowerCase(), amount ? el("span", { class: "tally" }, formatNumber(amount)) : null];
    return link(["apis", api.name, segment], [label, " ", tally], { "aria-current": segment === current && "page" });
  };
  return el(
    "nav",
    { class: "tabs", "aria-label": "This API" },
    tab("Tools", api.tools.length),
    tab("Activity"),
    tab("Diagnostics", api.diagnostics.length),
    isAdmin && tab("Revisions"),
    tab("Connect"),
  );
}
