// Numbers, times and JSON as people read them.

const WHOLE = new Intl.NumberFormat("en");
const ROUGH = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const RELATIVE = new Intl.RelativeTimeFormat("en");
const CLOCK = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

export const formatNumber = WHOLE.format;
export const formatCompact = ROUGH.format;

/** @param {number} amount @param {string} noun */
export function formatCount(amount, noun) {
  return `${formatNumber(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} milliseconds */
export function formatDuration(milliseconds) {
  return milliseconds < 999.5 ? `${formatCompact(milliseconds)} ms` : `${formatCompact(milliseconds / 1000)} s`;
}

/** @param {string} time */
export function formatClockTime(time) {
  return CLOCK.format(new Date(time));
}

/** @param {string} time */
export function formatRelativeTime(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  return unit ? RELATIVE.format(Math.trunc(seconds / unit[1]), unit[0]) : "just now";
}

/** Why the text is not JSON, or nothing if it is. @param {string} text */
export function jsonError(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return messageOf(error);
  }
}

/** Lays JSON out token by token, since parsing would round large numbers. Other text is left alone. @param {string} text */
export function indentJson(text) {
  if (jsonError(text)) return text;
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 40))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]|\s+/g, (token) => {
    const step = { "{": 1, "[": 1, "}": -1, "]": -1, ",": 0 }[token];
    if (step === undefined) return token === ":" ? ": " : token.trim();
    depth += step;
    return step < 0 ? newLine() + token : token + newLine();
  });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
