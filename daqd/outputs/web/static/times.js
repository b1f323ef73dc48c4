// Times as UTC or local time or, for a recording without dates, as the time since its start.

import { address } from "./address.js";

const DATE_LABELS = [
  [86400, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
];
const ELAPSED_STEPS = [
  ...[1, 2, 5, 10, 20, 30].flatMap((count) => [count, 60 * count]),
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000].map((hours) => 3600 * hours),
].sort((a, b) => a - b);

export const isLocal = () => address().time === "local";

const asSeconds = (time) => (typeof time === "string" ? Date.parse(time) / 1000 : time);

function elapsed(seconds) {
  const parts = { h: Math.floor(seconds / 3600), min: Math.floor(seconds / 60) % 60, s: Math.floor(seconds) % 60 };
  const said = Object.entries(parts).filter(([, count]) => count > 0);
  return said.map(([unit, count]) => `${count} ${unit}`).join(" ") || "0 s";
}

/** `time` is in seconds since 1970 or in RFC 3339. `run` says whether its times are dates. */
export function timeText(time, run) {
  if (run?.is_dated === false) return elapsed(asSeconds(time) - Math.floor(run.started));
  const date = new Date(asSeconds(time) * 1000);
  const ahead_min = isLocal() ? -date.getTimezoneOffset() : 0;
  const text = new Date(date.getTime() + 60_000 * ahead_min).toISOString().slice(0, 19).replace("T", " ");
  const offset = new Date(60_000 * Math.abs(ahead_min)).toISOString().slice(11, 16);
  return `${text} ${isLocal() ? `${ahead_min < 0 ? "−" : "+"}${offset}` : "UTC"}`;
}

/** The options of a plot whose horizontal axis is a run's time. `origin` is to be taken from each time. */
export function timeAxis(run) {
  if (!run.is_dated) {
    const values = (_, ticks) => ticks.map(elapsed);
    return { kind: "elapsed", origin: run.started, axis: { incrs: ELAPSED_STEPS, values, space: 90 } };
  }
  const tzDate = (seconds) => (isLocal() ? new Date(seconds * 1000) : uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"));
  return { kind: isLocal() ? "local" : "utc", origin: 0, tzDate, axis: { values: DATE_LABELS, size: 38, space: 72 } };
}
