// One API: its state, above whichever of its tabs is open.

import { liveActivity } from "./activity.js";
import { connect } from "./connect.js";
import { diagnosticList } from "./diagnostics.js";
import { el, refresh } from "./dom.js";
import { whole } from "./format.js";
import { badge, heading, link, moment, notice, quiet, shortRevision } from "./parts.js";
import { revisions } from "./revisions.js";
import { toolList } from "./tools.js";
import { trial } from "./trial.js";

/** @import { ApiDetails } from "./types.js" */
/** @import { Visit } from "./visit.js" */
/** @typedef {{ content: import("./dom.js").Child[], show?: (api: ApiDetails) => void }} Tab */

/** The answer lists every tool, so it is asked for less often than the rest. */
const POLL_MILLISECONDS = 5000;

const EXPLANATIONS = {
  ready: "",
  stale: "Its latest files could not be loaded, so its last good revision is served. ",
  unavailable: "Its files could not be loaded, and it has no good revision to serve. ",
};

/** @param {Visit} visit @param {string[]} path What follows `#/apis`. */
export async function apiPage(visit, [name, tab = "tools", item]) {
  const [head, { content, show }] = [el("div", { class: "stack" }), await open(visit, name, tab, item)];
  /** @param {ApiDetails} api */
  const showAll = (api) => {
    refresh(head, title(api), explanation(api, tab), tabs(api, tab, visit.account.is_admin));
    show?.(api);
  };
  await visit.watch(["apis", name], showAll, POLL_MILLISECONDS);
  return [head, ...content];
}

/** @param {Visit} visit @param {string} name @param {string} tab @param {string} [item] @returns {Promise<Tab>} */
async function open(visit, name, tab, item) {
  switch (tab) {
    case "tools": {
      if (item) return { content: await trial(visit, name, item) };
      const list = toolList(name);
      return { content: [list.element], show: (api) => list.show(api.tools) };
    }
    case "diagnostics": {
      const list = diagnosticList("Diagnostics");
      return { content: [list.element], show: (api) => list.show(api.diagnostics) };
    }
    case "activity":
      return { content: Object.values(await liveActivity(visit, name)) };
    case "revisions":
      return { content: [await revisions(visit, name, item)] };
    case "connect":
      return { content: [connect(visit.account.gateway, name)] };
    default:
      throw new Error(`an API has no tab "${tab}"`);
  }
}

/** @param {ApiDetails} api */
function title({ name, title, state, revision, loaded_at }) {
  const served = revision && loaded_at && quiet("Revision ", shortRevision(revision), ", loaded ", moment(loaded_at));
  return el("div", { class: "title" }, el("div", { class: "row" }, heading(name), badge(state), quiet(title)), served);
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
    const [segment, tally] = [label.toLowerCase(), amount ? el("span", { class: "tally" }, whole(amount)) : null];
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
