// The event log and the list of runs.

import { element, fill, utc } from "./text.js";

export function eventRow({ time, level, channel, message }) {
  const named = channel && !message.includes(channel) ? element("b", "", channel) : null;
  return element(
    "div",
    `event ${level}`,
    element("time", "", utc(time)),
    element("span", "level", level),
    element("p", "", named, message),
  );
}

export function showEvents(events, count) {
  fill("event-count", [count > events.length ? `the latest ${events.length} of ${count}` : ""]);
  fill("events", events.length ? events.map(eventRow) : [element("small", "", "None so far.")]);
}

export function showRuns(runs, shown) {
  fill(
    "runs",
    runs.map((run) => {
      const row = element(
        "a",
        "run",
        element("b", "", run.name),
        element("span", run.worst_stage, run.worst_stage),
        element("small", "", run.summary),
      );
      row.href = `#${encodeURIComponent(run.name)}`;
      row.setAttribute("aria-current", run.name === shown);
      return row;
    }),
  );
}
