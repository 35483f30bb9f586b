// The plot of a series over time, which is drawn as SVG that stretches to its box.

import { svg } from "./dom.js";

/** @typedef {{ at: number, value: number | null }} Point A null value leaves a gap. */

const WIDTH = 300;
const HEIGHT = 100;

/**
 * @param {Point[]} points The points, the oldest first.
 * @param {number} span How many milliseconds the width stands for. The latest point is at the right edge.
 * @param {number} ceiling The value at the top edge.
 */
export function plot(points, span, ceiling) {
  const runs = unbrokenRuns(points, span, ceiling);
  // A run begins with a stroke of no length, which shows a lone point as a dot.
  const line = runs.map((run) => `M${run[0]}L${run.join("L")}`).join("");
  const area = runs.map((run) => `M${run[0][0]},${HEIGHT}L${run.join("L")}V${HEIGHT}Z`).join("");
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { class: "rules", d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0,${y}H${WIDTH}`).join("") }),
    svg("path", { class: "area", d: area }),
    svg("path", { class: "line", d: line }),
  );
}

/**
 * Returns the coordinates of the points, in runs that end at each gap.
 * @param {Point[]} points
 * @param {number} span
 * @param {number} ceiling
 */
function unbrokenRuns(points, span, ceiling) {
  const end = points.at(-1)?.at ?? 0;
  /** @type {[x: number, y: number][][]} */
  const runs = [[]];
  for (const { at, value } of points) {
    if (value === null) {
      runs.push([]);
      continue;
    }
    const x = Math.max(0, WIDTH * (1 - (end - at) / span));
    const y = HEIGHT * (1 - value / ceiling);
    runs[runs.length - 1].push([roundToTenth(x), roundToTenth(y)]);
  }
  return runs.filter((run) => run.length > 0);
}

/** @param {number} value */
function roundToTenth(value) {
  return Math.round(value * 10) / 10;
}

/**
 * Returns the first round number that no point exceeds.
 * @param {Point[]} points
 */
export function ceilingOf(points) {
  const highest = Math.max(0, ...points.map(({ value }) => value ?? 0)) || 1;
  const unit = 10 ** Math.floor(Math.log10(highest));
  const multiple = [1, 2, 3, 4, 6, 8].find((step) => step * unit >= highest) ?? 10;
  return unit * multiple;
}
