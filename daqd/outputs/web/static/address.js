// What is shown lives in the address, as `#RUN?view=snapshot&seq=12`, so that it survives a reload and can be sent.

import { element } from "./text.js";

/** The choices in the address. Without a run, the page follows the current one. */
export function address() {
  const [run, query] = location.hash.slice(1).split("?");
  return { view: "trends", ...Object.fromEntries(new URLSearchParams(query)), run: run || null };
}

/** The address with some choices changed. A choice of null is removed. */
function changed(changes) {
  const { run, ...choices } = { ...address(), ...changes };
  const given = Object.entries(choices).filter(([key, value]) => value != null && `${key}=${value}` !== "view=trends");
  const query = String(new URLSearchParams(given)).replaceAll("%2C", ",");
  return `#${run ?? ""}${query && "?"}${query}`;
}

export function go(changes) {
  location.hash = changed(changes);
}

/** A link to the changed address. With null for `changes` it leads nowhere, and looks disabled. */
export function link(className, changes, ...children) {
  const made = element("a", className, ...children);
  if (changes) Object.assign(made, { href: changed(changes) }).dataset.changes = JSON.stringify(changes);
  return made;
}

// A link may be clicked before the page has caught up with an earlier click, whose changes must not be lost.
addEventListener("click", ({ target }) => {
  const clicked = target.closest("a[data-changes]");
  if (clicked) clicked.href = changed(JSON.parse(clicked.dataset.changes));
});

/** One of several links, of which the one in force is marked. */
export function choice(label, changes, isChosen) {
  const made = link("button", changes, label);
  made.setAttribute("aria-current", Boolean(isChosen));
  return made;
}

/** The changes that show the whole of another run, and keep only the preferences. */
export function otherRun(run) {
  const { time, axis, ...rest } = address();
  return { ...Object.fromEntries(Object.keys(rest).map((key) => [key, null])), run };
}

/** The changes that open a snapshot. The run is named, so that the address stays true after `daqd new-run`. */
export const snapshotOf = (run, seq, channel) => ({
  ...(run === address().run || !address().run ? {} : otherRun(run)),
  run,
  view: "snapshot",
  seq,
  waveform: null,
  ...(channel && { channel }),
});
