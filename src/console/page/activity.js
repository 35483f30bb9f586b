// Live plots and recent calls. The gateway keeps only totals, so the rates come from comparing its readings.

import { badge, link, mutedText, timeElement } from "./components.js";
import { el, refresh } from "./dom.js";
import { formatClockTime, formatCompact, formatCount, formatDuration, formatNumber } from "./format.js";
import { ceilingOf, plot } from "./plot.js";
import { searchableList, table } from "./table.js";

/** @import { Activity, Call, Totals } from "./types.js" */
/** @typedef {{ at: number, seconds: number, growth: Map<string, Totals> }} Interval */
/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {(growth: Totals, seconds: number) => number | null} of
 * @property {(value: number) => string} written
 * @property {(totals: Totals) => string} overall
 */

const [SHORTEST_SPAN, LONGEST_SPAN] = [30_000, 300_000];
const NONE = { calls: 0, errors: 0, duration_ms: 0 };

/** @type {(value: number) => string} */
const perSecond = (value) => `${formatCompact(value)}/s`;
/** @type {Measure} */
const CALLS = {
  title: "Calls",
  of: ({ calls }, seconds) => calls / seconds,
  written: perSecond,
  overall: ({ calls }) => `${formatNumber(calls)} since start`,
};
/** @type {Measure} */
const ERRORS = {
  title: "Errors",
  of: ({ errors }, seconds) => errors / seconds,
  written: perSecond,
  overall: ({ calls, errors }) => `${formatNumber(errors)} since start${errors ? ` (${formatCompact((100 * errors) / calls)}%)` : ""}`,
};
/** @type {Measure} */
const LATENCY = {
  title: "Mean latency",
  of: ({ calls, duration_ms }) => (calls ? duration_ms / calls : null),
  written: formatDuration,
  overall: ({ calls, duration_ms }) => (calls ? `${formatDuration(duration_ms / calls)} since start` : "no calls yet"),
};

// These outlast a page, so that the plots are still there on coming back.
/** @type {Interval[]} */
let intervals = [];
/** @type {{ at: number, totals: Map<string, Totals> } | undefined} */
let latest;

export function forgetActivity() {
  [intervals, latest] = [[], undefined];
}

/** @param {string} [api] By default, all of them. */
export function totalsOf(api) {
  return sum(latest?.totals ?? new Map(), api);
}

/** @param {string} api */
export function sparkline(api) {
  const points = series(CALLS, api);
  return points.some(({ value }) => value) && plot(points, span(), ceilingOf(points));
}

/**
 * The plots, which only an admin gets, and the recent calls.
 * @param {import("./page-context.js").PageContext} context
 * @param {string} [api] By default, all of them.
 * @param {() => void} [changed]
 */
export async function liveActivity(context, api, changed) {
  const isAdmin = context.account.is_admin;
  const [plots, calls] = [el("div", { class: "plots" }), recentCalls(isAdmin, api)];
  await context.watch(["activity"], (/** @type {Activity} */ activity) => {
    record(activity);
    refresh(
      plots,
      [CALLS, ERRORS, LATENCY].map((measure) => figure(measure, api)),
    );
    // Rows hold still under someone who is about to pick one.
    if (!calls.element.querySelector("tbody:hover, tbody:focus-within")) {
      calls.show(activity.calls.filter((call) => api === undefined || call.api === api));
    }
    changed?.();
  });
  return { plots: isAdmin && plots, calls: calls.element };
}

/** @param {Activity} activity */
function record(activity) {
  const [at, totals] = [Date.parse(activity.at), new Map(activity.totals.map((total) => [total.api, total]))];
  // A reading that comes on the heels of another, as after a click, would give a wild rate.
  if (latest && Math.abs(at - latest.at) < 1000) return;
  const growth = new Map();
  for (const [api, now] of totals) {
    const before = latest?.totals.get(api) ?? NONE;
    if (now.calls !== before.calls) growth.set(api, combine(now, before, -1));
  }
  // Totals shrink only when another process answers, and then there is nothing to compare with.
  const isSameProcess = [...growth.values()].every(({ calls, errors }) => calls > 0 && errors >= 0);
  if (latest && isSameProcess && at > latest.at) intervals.push({ at, seconds: (at - latest.at) / 1000, growth });
  intervals = intervals.filter((interval) => interval.at <= at && at - interval.at <= LONGEST_SPAN);
  latest = { at, totals };
}

/** @param {Totals} left @param {Totals} right @param {1 | -1} sign */
function combine(left, right, sign) {
  return {
    calls: left.calls + sign * right.calls,
    errors: left.errors + sign * right.errors,
    duration_ms: left.duration_ms + sign * right.duration_ms,
  };
}

/** @param {Map<string, Totals>} byApi @param {string} [api] */
function sum(byApi, api) {
  if (api !== undefined) return byApi.get(api) ?? NONE;
  return [...byApi.values()].reduce((all, one) => combine(all, one, 1), NONE);
}

/** @param {Measure} measure @param {string} [api] */
function series(measure, api) {
  return intervals.map(({ at, seconds, growth }) => ({ at, value: measure.of(sum(growth, api), seconds) }));
}

function span() {
  return Math.max(SHORTEST_SPAN, (intervals.at(-1)?.at ?? 0) - (intervals[0]?.at ?? 0));
}

/** @param {Measure} measure @param {string} [api] */
function figure(measure, api) {
  const points = series(measure, api);
  const [now, ceiling, seconds] = [points.at(-1)?.value ?? null, ceilingOf(points), Math.round(span() / 1000)];
  const start = seconds < 120 ? `${seconds} s` : formatCount(Math.round(seconds / 60), "minute");
  return el(
    "figure",
    { class: "card", "aria-label": measure.title },
    el("figcaption", {}, el("h2", {}, measure.title), mutedText(measure.overall(totalsOf(api)))),
    el(
      "p",
      { class: "reading" },
      el("strong", {}, now === null ? "–" : measure.written(now)),
      mutedText(measure.written(ceiling)),
    ),
    plot(points, span(), ceiling),
    el("p", { class: "axis" }, mutedText(`${start} ago`), mutedText("now")),
  );
}

/** @param {boolean} isAdmin @param {string} [api] */
function recentCalls(isAdmin, api) {
  /** @type {import("./table.js").Column<Call>[]} */
  const columns = [
    { title: "Time", cell: ({ at }) => timeElement(at, formatClockTime(at)) },
    { title: "API", kind: "extra", cell: (call) => call.api && link(["apis", call.api], call.api) },
    { title: "Tool", cell: ({ tool }) => el("code", {}, tool) },
    { title: "Caller", kind: "extra", cell: ({ caller }) => mutedText(caller) },
    { title: "Outcome", cell: ({ outcome }) => badge(outcome.replaceAll("_", " "), outcome === "ok" ? "good" : "bad") },
    { title: "Status", kind: "number extra", cell: (call) => String(call.upstream_status ?? "–") },
    { title: "Took", kind: "number", cell: (call) => formatDuration(call.duration_ms) },
  ];
  return searchableList({
    title: isAdmin ? "Recent calls" : "Your recent calls",
    empty: "No calls yet.",
    pageSize: 15,
    words: (/** @type {Call} */ call) => [call.api, call.tool, call.caller, call.outcome, call.upstream_status],
    facet: { label: "Outcome", values: ["ok", "failed"], of: ({ outcome }) => (outcome === "ok" ? "ok" : "failed") },
    draw: (calls) =>
      table(
        columns.filter(({ title }) => api === undefined || title !== "API"),
        calls,
      ),
  });
}
