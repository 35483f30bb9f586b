// The tab with an API's history, which shows what each revision changed for callers and in its files.

import {
  badge,
  card,
  codeBlock,
  emptyState,
  link,
  mutedText,
  notice,
  shortRevision,
  timeElement,
} from "./components.js";
import { el, fill, refresh } from "./dom.js";
import { formatCount, formatNumber, messageOf } from "./format.js";
import { table } from "./table.js";

/** @import { Difference, Revision, ToolChanges } from "./types.js" */
/** @import { PageContext } from "./page-context.js" */
/** @typedef {{ kind: string, tone: import("./components.js").Tone, tool: string, detail: string }} Change */

const MAX_CHANGES = 200;

/**
 * @param {PageContext} context
 * @param {string} api
 * @param {string} [wanted] The revision to show, which by default is the latest.
 */
export async function revisionsTab(context, api, wanted) {
  const timeline = el("ol", { class: "timeline" });
  /** @type {Revision[]} */
  let history = [];
  await context.watch(["apis", api, "revisions"], (/** @type {{ revisions: Revision[] }} */ answer) => {
    history = answer.revisions;
    wanted ??= history[0]?.revision;
    const items = history.map((revision) => timelineItem(api, revision, revision.revision === wanted));
    refresh(timeline, items);
  });
  if (!wanted) return card("History", [], emptyState("This API has never loaded."));
  const panel = await comparisonPanel(context, api, wanted, history);
  return el("div", { class: "sidebar" }, card("History", [], timeline), panel);
}

/**
 * Returns the panel that compares the revision `wanted` with another one of the user's choice.
 * @param {PageContext} context
 * @param {string} api
 * @param {string} wanted
 * @param {Revision[]} history
 */
async function comparisonPanel(context, api, wanted, history) {
  const changes = el("div", { class: "stack" });
  const others = history.filter(({ revision }) => revision !== wanted);
  const options = others.map(({ revision }) => el("option", { value: revision }, revision.slice(0, 12)));
  const base = el("select", {}, el("option", { value: "" }, "the one before"), options);

  async function compare() {
    const from = base.value;
    const content = await context
      .get(["apis", api, "revisions", wanted, "diff"], from ? { from } : {})
      .then(differenceCards, (error) => notice("bad", messageOf(error)));
    // The user may have chosen another revision in the meantime.
    if (from === base.value) fill(changes, content);
  }

  base.addEventListener("change", compare);
  await compare();
  const picker = el("label", { class: "row" }, "Compare", shortRevision(wanted), "with", base);
  return el("div", { class: "stack" }, picker, changes);
}

/** @param {string} api @param {Revision} revision @param {boolean} isShown */
function timelineItem(api, { revision, loaded_at, tool_count, current }, isShown) {
  const label = [
    el("span", { class: "row" }, shortRevision(revision), current && badge("current")),
    mutedText(timeElement(loaded_at), `, ${formatCount(tool_count, "tool")}`),
  ];
  return el("li", {}, link(["apis", api, "revisions", revision], label, { "aria-current": isShown && "true" }));
}

/** @param {Difference} difference */
function differenceCards({ from, tools, summary, files }) {
  const first = from === null && notice("info", "No earlier revision is kept, so everything is new.");
  const forCallers = card("What changes for callers", [], tools ? toolChanges(tools) : emptyState(summary));
  const diffs = files.map(({ name, change, diff, cut }) =>
    card(name, [badge(change)], diffBlock(diff), cut && emptyState("The rest of this diff is too long to show.")),
  );
  return [first, forCallers, ...diffs];
}

/** @param {ToolChanges} tools */
function toolChanges(tools) {
  const changes = [
    ...changeRows("newly reachable", "warn", tools.newly_reachable_writes),
    ...changeRows("withheld", "warn", tools.withheld),
    ...changeRows("breaking", "bad", tools.breaking),
    ...changeRows("removed", "bad", tools.removed),
    ...changeRows("added", "good", tools.added),
    ...changeRows("changed", "info", tools.changed),
    ...changeRows("new argument", "info", tools.new_arguments),
    ...changeRows("reworded", "plain", tools.reworded),
    ...changeRows("changed", "info", tools.offerings),
  ];
  if (changes.length === 0) return emptyState("No tool changes.");
  /** @type {import("./table.js").Column<Change>[]} */
  const columns = [
    { title: "Change", cell: ({ kind, tone }) => badge(kind, tone) },
    { title: "Tool", cell: ({ tool }) => el("code", {}, tool) },
    { title: "Detail", kind: "lead", cell: ({ detail }) => detail },
  ];
  const more = changes.length - MAX_CHANGES;
  const rest = more > 0 && emptyState(`And ${formatNumber(more)} more, which \`toolgate revisions diff\` lists.`);
  return [table(columns, changes.slice(0, MAX_CHANGES)), rest];
}

/**
 * @param {string} kind
 * @param {Change["tone"]} tone
 * @param {ToolChanges[keyof ToolChanges]} changes
 * @returns {Change[]}
 */
function changeRows(kind, tone, changes) {
  return changes.map((change) => {
    const tool = "item" in change ? change.item : change.tool;
    return { kind, tone, tool, detail: detailOf(change) };
  });
}

/** @param {ToolChanges[keyof ToolChanges][number]} change */
function detailOf(change) {
  if ("item" in change && change.old !== undefined) return `${change.detail}: ${change.old} → ${change.new}`;
  if ("detail" in change) return change.detail;
  if ("route" in change) return change.route;
  const what = "what" in change ? change.what : (change.argument ?? "description");
  return `${what}: ${change.old} → ${change.new}`;
}

/** @param {string} diff A unified diff. */
function diffBlock(diff) {
  const withoutHeader = diff.replace(/^--- .*\n\+\+\+ .*\n/, "");
  const lines = withoutHeader.replace(/\n$/, "").split("\n");
  const block = codeBlock(lines.map(diffLine));
  block.classList.add("patch");
  return block;
}

/** @param {string} line */
function diffLine(line) {
  if (line.startsWith("@@")) return mutedText(line);
  if (line.startsWith("+")) return el("ins", {}, line);
  if (line.startsWith("-")) return el("del", {}, line);
  return el("span", {}, line || " ");
}
