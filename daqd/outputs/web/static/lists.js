// The event log and the list of runs.

import { link, otherRun, snapshotOf } from "./address.js";
import { counted, element, fill, show, whole } from "./text.js";
import { timeText } from "./times.js";

/** It opens the event's snapshot. `run` has a `name` and the names of its accelerometers, in `channels`. */
export function eventRow({ seq, time, level, channel, message }, run) {
  const named = channel && !message.includes(channel) && element("b", "", channel);
  return link(
    `event ${level}`,
    snapshotOf(run.name, seq, run.channels.includes(channel) ? channel : null),
    element("time", "", timeText(time, run)),
    element("span", "level", level),
    element("p", "", named, message),
  );
}

export function showEvents({ events, count }, run) {
  const some = `${whole(events.length)} of ${whole(count)} events: the latest, and all that concern the bearing.`;
  show("event-count", count ? count > events.length && some : "None so far.");
  fill("event-list", events.map((event) => eventRow(event, run)));
}

function runFacts(run) {
  const facts = [counted(run.snapshots, "snapshot"), `${run.running_hours.toFixed(1)} h running`];
  return [run.is_dated && `from ${timeText(run.started)}`, ...facts, run.source !== "ni" && run.source]
    .filter(Boolean)
    .join(" · ");
}

export function showRuns(runs, shown) {
  const rows = runs.map((run) => {
    const state = element("span", `state ${run.summary.tone}`, run.summary.headline);
    const row = link("run", otherRun(run.name), element("b", "", run.name), state, element("small", "", runFacts(run)));
    row.setAttribute("aria-current", run.name === shown);
    return row;
  });
  fill("runs", rows);
}
