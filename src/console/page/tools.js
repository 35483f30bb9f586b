// The list of an API's tools, which shows what each one risks and needs.

import { badge, chips, link, mutedText } from "./components.js";
import { el } from "./dom.js";
import { searchableList, table } from "./table.js";

/** @import { Tool } from "./types.js" */

/** @param {string} api */
export function toolList(api) {
  /** @type {import("./table.js").Column<Tool>[]} */
  const columns = [
    {
      title: "Tool",
      kind: "lead",
      cell: ({ name, summary, route }) => [
        link(["apis", api, "tools", name], el("code", {}, name)),
        summary !== route && el("p", {}, mutedText(summary)),
      ],
    },
    { title: "Request", kind: "extra", cell: ({ route }) => el("code", { class: "quiet" }, route) },
    { title: "Risk", cell: ({ risk }) => badge(risk) },
    { title: "Scopes", cell: (tool) => el("span", { class: "row" }, chips(tool.scopes), conditionBadges(tool)) },
  ];
  return searchableList({
    title: "Tools",
    empty: "No tool is enabled for you. `expose` and `enabled` in the API's config turn tools on.",
    pageSize: 50,
    words: (/** @type {Tool} */ tool) => [tool.name, tool.summary, tool.route, tool.risk, tool.scopes, tool.roles],
    facet: { label: "Risk", values: ["read", "write", "destructive"], of: ({ risk }) => risk },
    draw: (tools) => table(columns, tools),
  });
}

/**
 * Returns a badge for each thing other than scopes that decides who may run a tool.
 * @param {Tool} tool
 */
export function conditionBadges(tool) {
  return [
    ...tool.roles.map((role) => badge(`role: ${role}`)),
    tool.public && badge("public", "info"),
    tool.confirm === "argument" && badge("needs confirmation"),
    tool.confirm === "person" && badge("needs a person"),
    !tool.allowed && badge("not for you"),
  ];
}
