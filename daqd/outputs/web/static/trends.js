// The trends of a run. Each point opens the snapshot whose value it shows.

import { address, go, snapshotOf } from "./address.js";
import { colour, shade, showCards, swatch } from "./plot.js";
import { SCALES } from "./scales.js";
import { spectrogramCard } from "./spectrogram.js";
import { byId, counted, figure, whole } from "./text.js";
import { timeAxis, timeText } from "./times.js";

const LINE_COLOURS = 6;
const OWN_COLOURS_AMONG_MANY = 3;
const IS_FLAGGED = { baseline: false, gap: false, warning: true, alarm: true };
const RAMP = ["ramp-1", "ramp-2", "ramp-3", "ramp-4"];

const lineColour = (number) => colour(`line-${(number % LINE_COLOURS) + 1}`);

function rampColour(share) {
  const place = share * (RAMP.length - 1);
  const lower = Math.min(Math.floor(place), RAMP.length - 2);
  return `color-mix(in oklab, ${colour(RAMP[lower])}, ${colour(RAMP[lower + 1])} ${100 * (place - lower)}%)`;
}

/** Few channels each have a colour. Among many, only the chosen one and the worst have, and the rest are grey. */
function channelColours(run, chosen) {
  if (run.channels.length <= LINE_COLOURS) return new Map(run.channels.map((name, place) => [name, lineColour(place)]));
  const unwell = run.tiles.filter(({ standing }) => ["failure", "degraded"].includes(standing));
  const names = [...new Set([chosen, ...unwell.map(({ name }) => name)])].slice(0, OWN_COLOURS_AMONG_MANY);
  return new Map(names.map((name, place) => [name, lineColour(place)]));
}

/** The lines with their colours, in the order of drawing, and their legend. */
function styled({ lines, colours }, run, chosen) {
  if (colours === "ramp") {
    const ramp = lines.map((line, place) => ({ ...line, width: 1, colour: rampColour(place / (lines.length - 1)) }));
    return [ramp, [swatch(RAMP.map(colour), lines.at(-1).label, lines[0].label)]];
  }
  const isProcess = colours === "process";
  const own = isProcess ? new Map(lines.map(({ label }, place) => [label, lineColour(place)])) : channelColours(run, chosen);
  const drawn = lines.map((line) => ({
    ...line,
    channel: isProcess ? null : line.label,
    isBackground: !own.has(line.label),
    colour: own.get(line.label) ?? colour("line-other"),
    width: own.has(line.label) ? 1.25 : 1,
  }));
  const depth = (line) => (line.label === chosen ? 2 : Number(!line.isBackground));
  const others = lines.length - own.size;
  const legend = [...own].map(([label, paint]) => swatch([paint], label));
  if (others > 0) legend.push(swatch([colour("line-other")], counted(others, "other")));
  return [drawn.sort((a, b) => depth(a) - depth(b)), legend];
}

/** The snapshots between two times. Beyond the ends of the axis, they are taken to go on at the same pace. */
function seqsBetween(limits, x, seqs, run) {
  const pace = (seqs.at(-1) - seqs[0] || 1) / (x.at(-1) - x[0] || 1);
  const [from, to] = limits.map((time) => {
    const next = x.findIndex((each) => each >= time);
    if (next <= 0) return seqs.at(next) + (time - x.at(next)) * pace;
    return seqs[next - 1] + ((seqs[next] - seqs[next - 1]) * (time - x[next - 1])) / (x[next] - x[next - 1]);
  });
  const [first, last] = [Math.max(Math.floor(from), 0), Math.min(Math.ceil(to), run.snapshots - 1)];
  return first === 0 && last === run.snapshots - 1 ? { from: null, to: null } : { run: run.name, from: first, to: last };
}

export function showTrends(trends, run, channel) {
  const { origin, axis, ...clock } = timeAxis(run);
  const x = trends.time.map((time) => time - origin);
  const isZoomed = address().from != null || address().to != null;
  const seqOf = ({ line, index }) => trends.seq[index] + (line?.seqs?.[index] ?? 0);
  const describe = (index, line) => {
    const time = Math.floor(trends.time[index]) + (line?.seconds[index] ?? 0);
    return `${timeText(time, run)} · snapshot ${whole(seqOf({ line, index }))}`;
  };
  const paints = Object.fromEntries(Object.keys(IS_FLAGGED).map((kind) => [kind, colour(`mark-${kind}`)]));
  const mark = (plot, [kind, from, to]) => shade(plot, from - origin, to - origin, paints[kind], IS_FLAGGED[kind]);
  const common = {
    ...clock,
    x,
    xAxis: axis,
    limits: [x[0], Math.max(x.at(-1), x[0] + 1)],
    behind: (plot) => trends.marks.forEach((each) => mark(plot, each)),
    onZoom: (limits) => go(seqsBetween(limits, x, trends.seq, run)),
    onPick: (point) => point && go(snapshotOf(run.name, seqOf(point), point.line.channel ?? channel)),
  };
  const hasValues = ({ lines }) => lines.some((line) => line.values.some((value) => value != null));
  const cards = trends.plots.filter(hasValues).map((plot) => {
    const [lines, legend] = styled(plot, run, channel);
    const unit = ["health", "signed"].includes(plot.scale) ? "" : plot.unit;
    const readout = ({ line, index }) => [`${line.label}: ${figure(line.values[index], 5)} ${unit}`, describe(index, line)];
    return {
      id: plot.id,
      title: plot.title,
      unit: plot.colours === "ramp" ? `of ${channel}, in ${plot.unit}` : plot.unit,
      legend,
      plots: [{ ...common, ...SCALES[plot.scale](plot.floor), lines, readout }],
    };
  });
  if (trends.spectrogram) cards.splice(2, 0, spectrogramCard(trends.spectrogram, channel, common, describe));
  const reset = isZoomed && { from: null, to: null };
  showCards(byId("trend-plots"), cards.map((card) => ({ ...card, reset })));
}
