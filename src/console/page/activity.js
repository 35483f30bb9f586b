// The live plots and the recent calls. The gateway keeps only totals, so the rates come from comparing its readings.

import { badge, link, mutedText, timeElement } from "./components.js";
import { el, refresh } from "./dom.js";
import { formatClockTime, formatCompact, formatCount, formatDuration, formatNumber } from "./format.js";
import { ceilingOf, plot } from "./plot.js";
import { searchableList, table } from "./table.js";

/** @import { Activity, Call, Totals } from "./types.js" */
/**
 * The time between two readings, and how much each API's totals grew in it.
 * @typedef {{ at: number, seconds: number, growth: Map<string, Totals> }} Interval
 */
/**
 * A quantity that has a plot.
 * @typedef {object} Measure
 * @property {string} title
 * @property {(growth: Totals, seconds: number) => number | null} compute Returns the value for one interval.
 * @property {(value: number) => string} format
 * @property {(totals: Totals) => string} overall Describes the quantity since the gateway started.
 */

const SHORTEST_SPAN_MILLISECONDS = 30_000;
const LONGEST_SPAN_MILLISECONDS = 300_000;
const NO_CALLS = { calls: 0, errors: 0, duration_ms: 0 };

/** @type {(value: number) => string} */
const perSecond = (value) => `${formatCompact(value)}/s`;
/** @type {Measure} */
const CALLS = {
  title: "Calls",
  compute: ({ calls }, seconds) => calls / seconds,
  format: perSecond,
  overall: ({ calls }) => `${formatNumber(calls)} since start`,
};
/** @type {Measure} */
const ERRORS = {
  title: "Errors",
  compute: ({ errors }, seconds) => errors / seconds,
  format: perSecond,
  overall: ({ calls, errors }) =>
    `${formatNumber(errors)} since start${errors ? ` (${formatCompact((100 * errors) / calls)}%)` : ""}`,
};
/** @type {Measure} */
const LATENCY = {
  title: "Mean latency",
  compute: ({ calls, duration_ms }) => (calls ? duration_ms / calls : null),
  format: formatDuration,
  overall: ({ calls, duration_ms }) => (calls ? `${formatDuration(duration_ms / calls)} since start` : "no calls yet"),
};

// The readings outlast a page, so that the plots are still there when the user comes back.
/** @type {Interval[]} */
let intervals = [];
/** @type {{ at: number, totals: Map<string, Totals> } | undefined} */
let latest;

/** Forgets all readings, so that the next user does not see them. */
export function forgetActivity() {
  intervals = [];
  latest = undefined;
}

/**
 * Returns the latest totals of one API, or by default of all.
 * @param {string} [api]
 */
export function totalsOf(api) {
  return sum(latest?.totals ?? new Map(), api);
}

/**
 * Returns a small plot of an API's calls, if it has had any.
 * @param {string} api
 */
export function sparkline(api) {
  const points = series(CALLS, api);
  return points.some(({ value }) => value) && plot(points, plotSpan(), ceilingOf(points));
}

/**
 * Returns the plots, which only an admin gets, and the recent calls, and keeps both up to date.
 * @param {import("./page-context.js").PageContext} context
 * @param {string} [api] The API to show. By default all are shown.
 * @param {() => void} [onChange]
 */
export async function liveActivity(context, api, onChange) {
  const isAdmin = context.account.is_admin;
  const plots = el("div", { class: "plots" });
  const calls = recentCalls(isAdmin, api);
  await context.watch(["activity"], (/** @type {Activity} */ activity) => {
    record(activity);
    const figures = [CALLS, ERRORS, LATENCY].map((measure) => figure(measure, api));
    refresh(plots, figures);
    // Rows hold still under someone who is about to pick one.
    if (!calls.element.querySelector("tbody:hover, tbody:focus-within")) {
      calls.show(activity.calls.filter((call) => api === undefined || call.api === api));
    }
    onChange?.();
  });
  return { plots: isAdmin && plots, calls: calls.element };
}

/**
 * Keeps a reading, and the interval since the one before it.
 * @param {Activity} activity
 */
function record(activity) {
  const at = Date.parse(activity.at);
  const totals = new Map(activity.totals.map((total) => [total.api, total]));
  // A reading that comes just after another, as after a click, would give a wild rate.
  if (latest && Math.abs(at - latest.at) < 1000) return;
  const growth = new Map();
  for (const [api, now] of totals) {
    const before = latest?.totals.get(api) ?? NO_CALLS;
    if (now.calls !== before.calls) growth.set(api, subtract(now, before));
  }
  // Totals shrink only when another process answers, and then there is nothing to compare with.
  const isSameProcess = [...growth.values()].every(({ calls, errors }) => calls > 0 && errors >= 0);
  if (latest && isSameProcess && at > latest.at) intervals.push({ at, seconds: (at - latest.at) / 1000, growth });
  intervals = intervals.filter((interval) => interval.at <= at && at - interval.at <= LONGEST_SPAN_MILLISECONDS);
  latest = { at, totals };
}

/** @param {Totals} later @param {Totals} earlier */
function subtract(later, earlier) {
  return {
    calls: later.calls - earlier.calls,
    errors: later.errors - earlier.errors,
    duration_ms: later.duration_ms - earlier.duration_ms,
  };
}

/**
 * Returns the totals of one API, or by default the sum of all.
 * @param {Map<string, Totals>} byApi
 * @param {string} [api]
 */
function sum(byApi, api) {
  if (api !== undefined) return byApi.get(api) ?? NO_CALLS;
  const all = { ...NO_CALLS };
  for (const totals of byApi.values()) {
    all.calls += totals.calls;
    all.errors += totals.errors;
    all.duration_ms += totals.duration_ms;
  }
  return all;
}

/** @param {Measure} measure @param {string} [api] */
function series(measure, api) {
  return intervals.map(({ at, seconds, growth }) => ({ at, value: measure.compute(sum(growth, api), seconds) }));
}

/** Returns how many milliseconds the width of a plot stands for. */
function plotSpan() {
  return Math.max(SHORTEST_SPAN_MILLISECONDS, (intervals.at(-1)?.at ?? 0) - (intervals[0]?.at ?? 0));
}

/** @param {Measure} measure @param {string} [api] */
function figure(measure, api) {
  const points = series(measure, api);
  const now = points.at(-1)?.value ?? null;
  const ceiling = ceilingOf(points);
  const seconds = Math.round(plotSpan() / 1000);
  const start = seconds < 120 ? `${seconds} s` : formatCount(Math.round(seconds / 60), "minute");
  return el(
    "figure",
    { class: "card", "aria-label": measure.title },
    el("figcaption", {}, el("h2", {}, measure.title), mutedText(measure.overall(totalsOf(api)))),
    el(
      "p",
      { class: "reading" },
      el("strong", {}, now === null ? "–" : measure.format(now)),
      mutedText(measure.format(ceiling)),
    ),
    plot(points, plotSpan(), ceiling),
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
    { title: "Outcome", cell: ({ outcome }) => badge(outcome.replaceAll("_", " "), toneOf(outcome)) },
    { title: "Status", kind: "number extra", cell: (call) => String(call.upstream_status ?? "–") },
    { title: "Took", kind: "number", cell: (call) => formatDuration(call.duration_ms) },
  ];
  const shownColumns = api === undefined ? columns : columns.filter(({ title }) => title !== "API");
  return searchableList({
    title: isAdmin ? "Recent calls" : "Your recent calls",
    empty: "No calls yet.",
    pageSize: 15,
    words: (/** @type {Call} */ call) => [call.api, call.tool, call.caller, call.outcome, call.upstream_status],
    facet: { label: "Outcome", values: ["ok", "failed"], of: ({ outcome }) => (isFailure(outcome) ? "failed" : "ok") },
    draw: (calls) => table(shownColumns, calls),
  });
}

/**
 * A question from an MCP server ends a call, and the client then calls again with the answer.
 * @param {string} outcome
 */
function isFailure(outcome) {
  return outcome !== "ok" && outcome !== "input_required";
}

/** @param {string} outcome */
function toneOf(outcome) {
  if (isFailure(outcome)) return "bad";
  return outcome === "ok" ? "good" : "info";
}
