// The feedback page, which shows what agents have reported about the docs.

import { button, card, emptyState, heading, link, mutedText, notice, timeElement } from "./components.js";
import { el, fill } from "./dom.js";
import { messageOf } from "./format.js";

/** @import { Feedback } from "./types.js" */

/** @param {import("./page-context.js").PageContext} context */
export async function feedbackPage(context) {
  const reports = el("ul", { class: "entries" });
  const status = el("div", { role: "status" });
  const older = button("Show older", () => load().catch((error) => fill(status, notice("bad", messageOf(error)))));
  const footer = el("footer", {}, older);
  /** @type {number | null} */
  let cursor = null;
  async function load() {
    const requested = cursor;
    /** @type {{ feedback: Feedback[], next_cursor: number | null }} */
    const page = await context.get(["feedback"], requested === null ? {} : { cursor: String(requested) });
    // A second click may have asked for the same page.
    if (requested !== cursor) return;
    reports.append(...page.feedback.map(feedbackItem));
    cursor = page.next_cursor;
    footer.hidden = cursor === null;
    fill(status);
  }
  await load();
  const body = reports.hasChildNodes() ? reports : emptyState("No agent has reported anything.");
  return [heading("Feedback"), card("Reports", [mutedText("in the callers' own words")], body, footer), status];
}

/** @param {Feedback} feedback */
function feedbackItem({ at, api, caller, page, text }) {
  const about = [
    api && link(["apis", api], api),
    page && el("code", {}, page),
    mutedText(`${caller}, `, timeElement(at)),
  ];
  return el("li", {}, el("p", { class: "row" }, about), el("p", { class: "prose" }, text));
}
