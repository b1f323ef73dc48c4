// Asks daqd for its state every two seconds, and for the view in the address when either has changed.

import { address, choice, go, link, otherRun } from "./address.js";
import { ask, NoAnswer, Refusal } from "./ask.js";
import { showEvents, showRuns } from "./lists.js";
import { banner, showEarlier, showLive, showStored } from "./overview.js";
import { showSnapshot, steps } from "./snapshot.js";
import { stopSound, toggleSound } from "./sound.js";
import { byId, element, fill, show } from "./text.js";
import { isLocal } from "./times.js";
import { showTrends } from "./trends.js";

const POLL_S = 2;
const SILENT_AFTER_S = 5;
/** A view that follows a fast run waits this many times as long as it took to load, to spare the daemon. */
const REST_FACTOR = 10;
const TABS = { trends: "Trends", snapshot: "Snapshot", events: "Events", runs: "Runs" };

const state = { now: null, heard: Date.now(), refused: false, run: null, snapshot: null };
const loading = { busy: false, address: null, revision: null, restUntil: 0 };

const viewName = () => (Object.hasOwn(TABS, address().view) ? address().view : "trends");

/** Runs on a timer of its own, so that a request that hangs cannot leave old tiles looking fresh. */
function showTop() {
  const quiet_s = (Date.now() - state.heard) / 1000;
  const silent = state.refused || quiet_s > SILENT_AFTER_S + POLL_S;
  if (state.now?.live === false) showStored(state.run, silent);
  else if (state.now || silent) showLive(state.now, silent ? Math.max(quiet_s, 0.001) : 0, state.run);
}

function showProblem(text, way) {
  fill("problem", [text && banner({ level: "warning", title: "", text: `${text.replace(/^(?!daqd)./, (first) => first.toUpperCase())}. ` }, way)]);
}

/** Show one view with its tools, or none. */
function reveal(view, run, channel) {
  for (const name in TABS) byId(name).hidden = name !== view;
  const hasChannel = view === "trends" || view === "snapshot";
  byId("toolbar").hidden = !view;
  byId("channel").hidden = !hasChannel;
  byId("listen").hidden = !(view === "snapshot" && state.snapshot.waveform);
  fill("steps", view === "snapshot" ? steps(state.snapshot, run, run.name === state.now.run) : []);
  const clocks = [choice("UTC", { time: null }, !isLocal()), choice("Local", { time: "local" }, isLocal())];
  fill("clock", run?.is_dated ? clocks : []);
  fill("channel", (run?.channels ?? []).map((name) => element("option", "", name)));
  byId("channel").value = channel;
}

/** Fetches the view in the address. Returns a function that draws it, so that the page changes at once. */
async function load(at, view) {
  const run = await ask("run", { run: at.run });
  const channel = run.channels.includes(at.channel) ? at.channel : (run.tiles[0]?.name ?? null);
  const { from, to, seq, bearing, waveform, acceleration, velocity, envelope } = at;
  const query = { trends: { from, to }, snapshot: { seq, bearing, waveform, acceleration, velocity, envelope } }[view];
  const isEmpty = query && !run.snapshots;
  let [answer, refusal] = [null, null];
  try {
    if (!isEmpty) answer = await ask(view, { run: run.name, ...(query && { channel, ...query }) });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    refusal = error.message;
  }
  return () => {
    Object.assign(state, { run, snapshot: view === "snapshot" ? answer : null });
    if (state.now.live) showEarlier(run.name === state.now.run ? null : run, state.now);
    reveal(answer && view, run, channel);
    showProblem(refusal, link("", otherRun(at.run), "Show the whole run"));
    if (refusal) return;
    if (isEmpty) return fill("problem", [banner({ level: "notice", title: "", text: "This run has no snapshot yet." })]);
    if (view === "trends" && !answer.time.length) {
      showProblem("the run has no snapshots in this range", link("", { from: null, to: null }, "Show the whole run"));
    }
    if (view === "trends") showTrends(answer, run, channel);
    else if (view === "snapshot") showSnapshot(answer, run);
    else if (view === "events") showEvents(answer, run);
    else showRuns(answer.runs, run.name);
  };
}

/** A view can change only if it shows the current run, and neither a past snapshot nor a zoom into the past. */
function revisionOf(at, view) {
  const end = { trends: at.to, snapshot: at.seq }[view];
  const isPast = end != null && state.run && Number(end) < state.run.snapshots - 1;
  const follows = view === "runs" || (!isPast && [null, state.now.run].includes(at.run));
  return follows ? JSON.stringify(state.now.revision) : state.now.run;
}

/** Bring the view up to date, with one set of requests at a time. */
async function refresh() {
  if (!state.now || loading.busy || document.hidden) return;
  const [hash, at, view, began] = [location.hash, address(), viewName(), Date.now()];
  const [hasMoved, revision, isFirst] = [hash !== loading.address, revisionOf(at, view), !state.run];
  if (!hasMoved && (revision === loading.revision || began < loading.restUntil)) return;
  loading.busy = true;
  byId("views").ariaBusy = hasMoved;
  try {
    const draw = await load(at, view);
    if (hash === location.hash) draw();
    Object.assign(loading, { address: hash === location.hash ? hash : null, revision });
  } catch (error) {
    if (error instanceof NoAnswer) {
      if (hasMoved) showProblem("daqd does not answer, so this is the last view that could be loaded");
      if (hasMoved) loading.address = null;
    } else {
      Object.assign(loading, { address: hash, revision });
      Object.assign(state, { run: null, snapshot: null });
      showEarlier(null, state.now);
      showProblem(error.message, link("", otherRun(null), `Go to the ${state.now.live ? "current" : "latest"} run`));
      reveal(null);
      if (!(error instanceof Refusal)) console.error(error);
    }
  }
  Object.assign(loading, { busy: false, restUntil: Date.now() + REST_FACTOR * (Date.now() - began) });
  byId("views").ariaBusy = false;
  showTop();
  if (isFirst && at.seq != null) bringIntoView();
  if (hash !== location.hash) refresh();
}

async function poll() {
  try {
    const [now, before] = [await ask("now", {}, SILENT_AFTER_S), state.now];
    Object.assign(state, { now, heard: Date.now(), refused: false });
    show("version", `daqd ${now.version ?? ""}`);
    // A display that followed the run goes on to the next. Someone who studies a snapshot is left there.
    const isFollowing = before && before.run !== now.run && [null, before.run].includes(address().run);
    if (isFollowing && address().seq == null) go({ ...otherRun(null), view: viewName() });
    if (isFollowing || before?.summary?.headline !== now.summary?.headline) loading.restUntil = 0;
    refresh();
  } catch {
    state.refused = true;
  }
  setTimeout(poll, 1000 * POLL_S);
  showTop();
}

function showTabs() {
  fill("tabs", Object.entries(TABS).map(([view, label]) => choice(label, { view }, view === viewName())));
}

/** A click on an event, a tile or a trend may be far from the view that it opens. */
function bringIntoView() {
  const { top } = byId("views").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) byId("views").scrollIntoView();
}

let place = address();
addEventListener("hashchange", () => {
  const [before, at] = [place, (place = address())];
  const differs = (key) => before[key] !== at[key];
  if (["view", "seq", "channel"].some(differs)) {
    stopSound();
    bringIntoView();
  }
  showTabs();
  showTop();
  refresh();
});
addEventListener("keydown", ({ key, target, altKey, metaKey }) => {
  const step = { ArrowLeft: "previous", ArrowRight: "next" }[key];
  if (step && !altKey && !metaKey && target.tagName !== "SELECT") byId(step)?.click();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  loading.address = null;
  refresh();
});
byId("channel").onchange = ({ target }) => go({ channel: target.value });
byId("listen").onclick = () => {
  const { channel, seq } = state.snapshot;
  toggleSound({ run: state.run.name, channel, seq }).catch((error) => showProblem(`it cannot be played: ${error.message}`));
};
showTabs();
setInterval(showTop, 1000);
poll();
