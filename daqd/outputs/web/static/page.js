// Asks the daemon for its state every second, and for plots and lists when they have changed.

import { showGlance } from "./glance.js";
import { showEvents, showRuns } from "./lists.js";
import { showSignal, showTrends } from "./plots.js";
import { byId, element, fill, show, utc } from "./text.js";

const SILENT_AFTER_S = 5;
const view = { now: null, heard: Date.now(), refused: false, channel: null, zoom: null, drawn: null, busy: false };

async function ask(path, query = {}, patience_s = 120) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const signal = AbortSignal.timeout(patience_s * 1000);
  const answer = await fetch(`api/${path}?${new URLSearchParams(given)}`, { signal });
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json();
}

/** Runs on a timer of its own, so that a request that hangs cannot leave old tiles looking fresh. */
function glance() {
  const quiet_s = (Date.now() - view.heard) / 1000;
  const silent = view.refused || quiet_s > SILENT_AFTER_S;
  if (view.now || silent) showGlance(view.now, silent ? Math.max(quiet_s, 0.001) : 0);
}

function offerChannels(names, selected) {
  for (const select of document.querySelectorAll("select")) {
    if ([...select.options].map((option) => option.value).join() !== names.join()) {
      select.replaceChildren(...names.map((name) => element("option", "", name)));
    }
    select.value = selected;
  }
}

async function drawRun(run, current) {
  const [from, to] = view.zoom ?? [];
  const life = await ask("run", { name: run, channel: view.channel, from, to });
  fill("life-title", [current ? "This run" : `Earlier run ${run}`]);
  show("life-source", life.source_label === view.now.source_label ? null : life.source_label);
  byId("whole").hidden = !view.zoom;
  const names = life.channels.map((channel) => channel.name);
  offerChannels(names, life.selected);
  showTrends(life, (zoom) => change({ zoom }));
  showEvents(life.events, life.event_count);
  if (!current) return;
  const signal = await ask("signal", { channel: life.selected });
  fill("signal-note", [signal.time ? `${utc(signal.time)} UTC. ${signal.note}` : signal.note]);
  fill("band", [signal.band]);
  showSignal(signal, Math.max(names.indexOf(signal.channel), 0));
}

/** Bring the plots and lists up to date, with one set of requests at a time. */
async function refresh() {
  if (!view.now || view.busy || document.hidden) return;
  const run = location.hash.slice(1) || view.now.run;
  const current = run === view.now.run;
  const wanted = () => JSON.stringify([location.hash, view.channel, view.zoom, current && view.now.revision]);
  const asked = wanted();
  if (asked === view.drawn) return;
  view.busy = true;
  byId("back").hidden = current;
  byId("signal").hidden = !current;
  try {
    showRuns((await ask("runs")).runs, run);
    await drawRun(run, current);
    view.drawn = asked;
    show("life-problem", null);
  } catch (error) {
    show("life-problem", error instanceof TypeError ? null : `The plots are out of date: ${error.message}`);
  }
  view.busy = false;
}

function change(choice) {
  Object.assign(view, choice);
  refresh();
}

async function poll() {
  try {
    Object.assign(view, { now: await ask("now", {}, SILENT_AFTER_S), heard: Date.now(), refused: false });
    refresh();
  } catch {
    view.refused = true;
  }
  setTimeout(poll, 1000);
  glance();
}

for (const select of document.querySelectorAll("select")) select.onchange = () => change({ channel: select.value });
byId("whole").onclick = () => change({ zoom: null });
byId("back").onclick = () => (location.hash = "");
addEventListener("hashchange", () => {
  byId("life").scrollIntoView();
  change({ zoom: null });
});
setInterval(glance, 1000);
poll();
