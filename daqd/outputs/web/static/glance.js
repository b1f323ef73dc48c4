// What must be read from across the room: the banners, the tiles and the age of the data.

import { eventRow } from "./lists.js";
import { byId, duration, element, figure, fill, show } from "./text.js";

const banner = ({ level, title, text }) => element("p", `banner ${level}`, element("strong", "", title), text);

function tile(channel, silentFor) {
  const stale = silentFor > 0 || channel.tone === "stale";
  const tone = stale ? "stale" : channel.tone;
  const bar = element("i", "");
  bar.style.width = `${stale ? 0 : channel.bar}%`;
  const health = stale || channel.health == null ? null : element("b", "", String(Math.round(channel.health)));
  const age = channel.good_age_s;
  const good = age == null ? "no good sample yet" : `last good sample ${duration(age + silentFor)} ago`;
  const levels = `RMS ${figure(channel.rms_g)} g · peak ${figure(channel.peak_g)} g`;
  return element(
    "article",
    `tile ${tone} ${tone === channel.worst_stage ? "" : `was-${channel.worst_stage}`}`,
    element("p", "name", element("b", "", channel.name), channel.location),
    element(
      "p",
      "state",
      element("b", "", silentFor > 0 ? "No data" : channel.headline),
      health && element("span", "", "health ", health),
    ),
    element("div", "bar", bar),
    element("p", "detail", stale ? channel.last_known : channel.detail),
    element("p", "figures", stale || channel.rms_g == null ? good : `${levels} · ${good}`),
  );
}

function processTile(channel, silentFor) {
  const { tone, headline, detail } = silentFor > 0 ? { tone: "stale", headline: "No data", detail: "" } : channel;
  return element(
    "article",
    `tile ${tone}`,
    element("p", "name", element("b", "", channel.name), channel.location),
    element("p", "state", element("b", "", headline)),
    element("p", "figures", detail),
  );
}

/** A fact in the header, which is left out while it is not known. */
function fact(id, text) {
  fill(id, [text ?? ""]);
  byId(id).parentElement.hidden = !text;
}

/** `silentFor` is how long the daemon has failed to answer, in seconds; 0 while it answers. */
export function showGlance(now, silentFor) {
  const banners = [...(now?.banners ?? [])];
  if (silentFor > 0) {
    const text = `Nothing heard for ${duration(silentFor)}. The rig may be running unwatched; all below is old.`;
    banners.unshift({ level: "alarm", title: "The daemon is not answering", text });
  }
  fill("banners", banners.map(banner));
  document.body.classList.toggle("stale", silentFor > 0 || now.stale);
  document.title = `${silentFor > 0 ? "No answer" : now.headline} · ${now?.rig ?? "daqd"}`;
  if (!now) return;
  show("source", now.source_label);
  fill("rig", [now.rig]);
  fill("run", [`Run ${now.run}`]);
  fill("machine", [silentFor > 0 ? "unknown" : now.machine]);
  fill("hours", [`${now.running_hours.toFixed(1)} h`]);
  fill("age", [now.sample_age_s == null ? "none yet" : `${duration(now.sample_age_s + silentFor)} ago`]);
  fill("version", [`daqd ${now.version ?? ""}`]);
  fill("tiles", now.channels.map((channel) => tile(channel, silentFor)));
  fill("process", now.process.map((channel) => processTile(channel, silentFor)));
  byId("process").hidden = !now.process.length;
  fact("point", now.point);
  fact("revolutions", now.revolutions?.toLocaleString("en"));
  byId("open").hidden = !now.open_count;
  fill("open-count", [`${now.open_count} open ${now.open_count === 1 ? "event" : "events"}`]);
  fill("open-events", now.open_events.map(eventRow));
}
