// The functions that write numbers, times and JSON for people to read.

const NUMBER = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const RELATIVE = new Intl.RelativeTimeFormat("en");
const CLOCK = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const SECONDS_PER_UNIT = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

export const formatNumber = NUMBER.format;
export const formatCompact = COMPACT.format;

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
  for (const [unit, unitSeconds] of SECONDS_PER_UNIT) {
    if (Math.abs(seconds) >= unitSeconds) return RELATIVE.format(Math.trunc(seconds / unitSeconds), unit);
  }
  return "just now";
}

/**
 * Returns why the text is not JSON, or the empty string if it is.
 * @param {string} text
 */
export function jsonError(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Lays JSON out token by token, since parsing would round large numbers. Other text is left alone.
 * @param {string} text
 */
export function indentJson(text) {
  if (jsonError(text)) return text;
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 40))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]|\s+/g, (token) => {
    switch (token) {
      case "{":
      case "[":
        depth += 1;
        return token + newLine();
      case "}":
      case "]":
        depth -= 1;
        return newLine() + token;
      case ",":
        return token + newLine();
      case ":":
        return ": ";
      default:
        return token.trim();
    }
  });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
