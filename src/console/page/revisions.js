// An API's history, and what each revision changed: for callers, and in its files.

import { badge, card, codeBlock, emptyState, link, mutedText, notice, shortRevision, timeElement } from "./components.js";
import { el, fill, refresh } from "./dom.js";
import { formatCount, formatNumber, messageOf } from "./format.js";
import { table } from "./table.js";

/** @import { Difference, Revision, ToolChanges } from "./types.js" */
/** @import { PageContext } from "./page-context.js" */
/** @typedef {{ kind: string, tone: import("./components.js").Tone, tool: string, detail: string }} Change */

const MOST_CHANGES = 200;

/** @param {PageContext} context @param {string} api @param {string} [wanted] By default, the latest. */
export async function revisionsTab(context, api, wanted) {
  const [path, timeline] = [["apis", api, "revisions"], el("ol", { class: "timeline" })];
  /** @type {Revision[]} */
  let history = [];
  await context.watch(path, (/** @type {{ revisions: Revision[] }} */ answer) => {
    history = answer.revisions;
    wanted ??= history[0]?.revision;
    refresh(
      timeline,
      history.map((revision) => step(api, revision, revision.revision === wanted)),
    );
  });
  if (!wanted) return card("History", [], emptyState("This API has never loaded."));

  const [diffPath, changes] = [[...path, wanted, "diff"], el("div", { class: "stack" })];
  const others = history.filter(({ revision }) => revision !== wanted);
  const base = el(
    "select",
    {},
    el("option", { value: "" }, "the one before"),
    others.map(({ revision }) => el("option", { value: revision }, revision.slice(0, 12))),
  );
  const compare = async () => {
    const from = base.value;
    const shown = await context
      .get(diffPath, from ? { from } : {})
      .then(difference, (error) => notice("bad", messageOf(error)));
    if (from === base.value) fill(changes, shown);
  };
  base.addEventListener("change", compare);
  await compare();
  const picker = el("label", { class: "row" }, "Compare", shortRevision(wanted), "with", base);
  return el("div", { class: "sidebar" }, card("History", [], timeline), el("div", { class: "stack" }, picker, changes));
}

/** @param {string} api @param {Revision} revision @param {boolean} isShown */
function step(api, { revision, loaded_at, tool_count, current }, isShown) {
  const label = [
    el("span", { class: "row" }, shortRevision(revision), current && badge("current")),
    mutedText(timeElement(loaded_at), `, ${formatCount(tool_count, "tool")}`),
  ];
  return el("li", {}, link(["apis", api, "revisions", revision], label, { "aria-current": isShown && "true" }));
}

/** @param {Difference} difference */
function difference({ from, tools, summary, files }) {
  const first = from === null && notice("info", "No earlier revision is kept, so everything is new.");
  const forCallers = card("What changes for callers", [], tools ? toolChanges(tools) : emptyState(summary));
  const diffs = files.map(({ name, change, diff, cut }) =>
    card(name, [badge(change)], patch(diff), cut && emptyState("The rest of this diff is too long to show.")),
  );
  return [first, forCallers, ...diffs];
}

/** @param {ToolChanges} tools */
function toolChanges(tools) {
  /** @type {(kind: string, tone: Change["tone"], all: ToolChanges[keyof ToolChanges]) => Change[]} */
  const each = (kind, tone, all) =>
    all.map((one) => {
      const detail = "detail" in one ? one.detail : "route" in one ? one.route : `${one.what}: ${one.old} → ${one.new}`;
      return { kind, tone, tool: one.tool, detail };
    });
  const changes = [
    ...each("newly reachable", "warn", tools.newly_reachable_writes),
    ...each("breaking", "bad", tools.breaking),
    ...each("removed", "bad", tools.removed),
    ...each("added", "good", tools.added),
    ...each("changed", "info", tools.changed),
    ...each("new argument", "info", tools.new_arguments),
    ...each("reworded", "plain", tools.reworded),
  ];
  if (changes.length === 0) return emptyState("No tool changes.");
  /** @type {import("./table.js").Column<Change>[]} */
  const columns = [
    { title: "Change", cell: ({ kind, tone }) => badge(kind, tone) },
    { title: "Tool", cell: ({ tool }) => el("code", {}, tool) },
    { title: "Detail", kind: "lead", cell: ({ detail }) => detail },
  ];
  const more = changes.length - MOST_CHANGES;
  const rest = more > 0 && emptyState(`And ${formatNumber(more)} more, which \`toolgate revisions diff\` lists.`);
  return [table(columns, changes.slice(0, MOST_CHANGES)), rest];
}

/** @param {string} diff A unified diff. */
function patch(diff) {
  const lines = diff
    .replace(/^--- .*\n\+\+\+ .*\n/, "")
    .replace(/\n$/, "")
    .split("\n");
  const shown = codeBlock(
    lines.map((line) => {
      if (line.startsWith("@@")) return el("span", { class: "quiet" }, line);
      return el(line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span", {}, line || " ");
    }),
  );
  shown.classList.add("patch");
  return shown;
}
