// The top of the page: the worst state, the banners, the tiles and the open events.

import { link, otherRun, snapshotOf } from "./address.js";
import { eventRow } from "./lists.js";
import { byId, counted, duration, element, figure, fill, show, terms, whole, wrappable } from "./text.js";
import { timeText } from "./times.js";

const FEW_TILES = 6;
const FEW_EVENTS = 4;

export const banner = ({ level, title, text }, ...more) =>
  element("p", `banner ${level}`, element("strong", "", title), text, ...more);

export function summaryCard({ tone, headline, reason, channel, seq }, run) {
  const evidence = seq != null && link("", snapshotOf(run, seq, channel), "Open that snapshot");
  return element("div", `summary ${tone}`, element("h2", "", ...wrappable(headline)), element("p", "", reason, " ", evidence));
}

/** `silence` is the word for a daemon that does not answer, and null while it does. */
function tile(channel, silence, goodAge) {
  const stale = silence || channel.tone === "stale";
  const tone = stale ? "stale" : channel.tone;
  const bar = element("i", "");
  bar.style.width = `${channel.bar}%`;
  const health = !stale && channel.health != null && element("span", "", "health ", element("b", "", whole(channel.health)));
  const levels = !stale && channel.rms_g != null && `RMS ${figure(channel.rms_g)} g · peak ${figure(channel.peak_g)} g`;
  return link(
    `tile ${tone} ${tone === channel.worst_stage ? "" : `was-${channel.worst_stage}`}`,
    { channel: channel.name },
    element("p", "name", element("b", "", ...wrappable(channel.name)), " ", channel.location),
    element("p", "state", element("b", "", silence ?? channel.headline), health),
    (health || tone === "learning") && element("div", "bar", bar),
    element("p", "detail", stale ? channel.last_known : channel.detail),
    element("p", "figures", [levels, (stale || tone === "sensor") && goodAge].filter(Boolean).join(" · ")),
  );
}

function processTile(channel, silence) {
  const { tone, headline, detail } = silence ? { tone: "stale", headline: silence, detail: "" } : channel;
  return element(
    "div",
    `tile ${tone}`,
    element("p", "name", element("b", "", ...wrappable(channel.name)), " ", channel.location),
    element("p", "state", element("b", "", headline)),
    element("p", "figures", detail),
  );
}

/** Fill a list whose end is folded away behind a button, since the worst come first. */
function fillFolded(id, buttonId, children, few, noun) {
  const [list, button] = [byId(id), byId(buttonId)];
  const label = () => (list.classList.contains("unfolded") ? "Show fewer" : `Show all ${counted(children.length, noun)}`);
  fill(list, children);
  list.classList.toggle("many", children.length > few);
  show(buttonId, children.length > few && label());
  button.onclick = () => {
    list.classList.toggle("unfolded");
    show(buttonId, label());
  };
}

function showHeader(rig, runTitle, label, facts) {
  show("source", label);
  fill("rig", [rig]);
  fill("run", [runTitle]);
  fill("facts", terms(facts));
}

/** The end of a simulation or a replay is no alarm, since no real rig is left unwatched. */
function silenceOf(now, silentFor) {
  const heard = `Nothing has been heard for ${duration(silentFor)}.`;
  if (!now || now.source === "ni") {
    const text = `${heard} The rig may be running unwatched, and all below is old.`;
    return { level: "alarm", title: "The daemon is not answering", text, word: "No answer" };
  }
  const title = `The ${now.source === "replay" ? "replay" : "simulation"} has ended`;
  return { level: "notice", title, text: `${heard} This is the last that it showed.`, word: "Ended" };
}

/** `silentFor` is how long the daemon has failed to answer, in seconds; 0 while it answers.
 * `shown` is the run in the views below, whose times may not be dates. */
export function showLive(now, silentFor, shown) {
  const silence = silentFor > 0 ? silenceOf(now, silentFor) : null;
  const banners = [silence, ...(now?.banners ?? [])].filter(Boolean);
  const alarms = banners.filter(({ level }) => level !== "warning");
  fill("alarms", alarms.map((each) => banner(each)));
  fill("problems", banners.filter(({ level }) => level === "warning").map((each) => banner(each)));
  document.body.classList.toggle("stale", Boolean(silence || now.stale));
  document.body.classList.toggle("tripped", Boolean(now?.trip));
  document.title = `${silence?.word ?? alarms[0]?.title ?? now.summary.headline} · ${now?.rig ?? "daqd"}`;
  if (!now) return;
  const ago = (age) => age != null && `${duration(age + silentFor)} ago`;
  showHeader(now.rig, `Run ${now.run}`, now.source_label, [
    ["Machine", silence ? "unknown" : now.machine],
    ["Operating point", now.point],
    ["Revolutions", now.revolutions == null ? null : whole(now.revolutions)],
    ["Running", `${now.running_hours.toFixed(1)} h`],
    ["Last sample", ago(now.sample_age_s) || "none yet"],
  ]);
  const isCalm = ["normal", "learning"].includes(now.summary.tone);
  const old = silence && isCalm && { tone: "stale", headline: `Last known: ${now.summary.headline.toLowerCase()}` };
  fill("summary", [summaryCard({ ...now.summary, ...old }, now.run)]);
  const goodAge = (age) => (age == null ? "no good sample yet" : `last good sample ${ago(age)}`);
  const tiles = now.tiles.map((channel) => tile(channel, silence?.word, goodAge(channel.good_age_s)));
  fillFolded("tiles", "all-tiles", tiles, FEW_TILES, "channel");
  fill("process", now.process.map((channel) => processTile(channel, silence?.word)));
  byId("process").hidden = !now.process.length;
  byId("open").hidden = !now.open_count;
  fill("open-count", [counted(now.open_count, "open event")]);
  const run = { ...(shown?.name === now.run && shown), name: now.run, channels: now.tiles.map(({ name }) => name) };
  fillFolded("open-events", "all-open", now.open_events.map((event) => eventRow(event, run)), FEW_EVENTS, "open event");
}

/** The top of the page without a daemon: how the chosen run ended. `run` is null if there is no such run. */
export function showStored(run, isSilent) {
  const gone = { level: "notice", title: "daqd view has stopped", text: "Start it again to go on." };
  fill("alarms", [isSilent && banner(gone)]);
  fill("summary", [run && summaryCard(run.summary, run.name)]);
  fillFolded("tiles", "all-tiles", run?.tiles.map((channel) => tile(channel)) ?? [], FEW_TILES, "channel");
  const label = run?.source_label ?? "Stored results: not a live view";
  document.title = run ? `${run.summary.headline} · ${run.name}` : "daqd";
  showHeader(run?.rig ?? "daqd", run ? `Stored run ${run.name}` : "", label, [
    ["Revolutions", run?.revolutions == null ? null : whole(run.revolutions)],
    ["Running", run && `${run.running_hours.toFixed(1)} h`],
    ["Last snapshot", run?.ended == null ? null : timeText(run.ended, run)],
  ]);
}

/** Says that the views are of another run than the live one on top. */
export function showEarlier(run, now) {
  const back = link("", otherRun(null), "Back to the current run");
  const label = run?.source_label !== now.source_label && run?.source_label;
  const notice = run && banner({ level: "notice", title: `Earlier run ${run.name}`, text: "" }, back);
  fill("earlier", run ? [notice, label && element("p", "source", label), summaryCard(run.summary, run.name)] : []);
}
