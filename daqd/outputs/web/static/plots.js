// The plots, drawn by uPlot from points that the daemon has already thinned.

import { byId, element, figure, utc } from "./text.js";

const CHANNEL_COLOURS = ["#5fb3ff", "#d79bff", "#4fd6c0", "#ff9d6e", "#c6d860", "#ff8fbf", "#a9b4ff", "#d9c3a0"];
const FEATURE_COLOURS = Array.from({ length: 10 }, (_, n) => `hsl(${250 - 24 * n} 75% 68%)`);
const PART_COLOURS = { outer: "#ff9d6e", inner: "#d79bff", ball: "#c6d860", cage: "#4fd6c0", shaft: "#9aa8b8" };
const MARK_COLOURS = { baseline: "#3d7fd038", gap: "#ffffff40", warning: "#f2b134b0", alarm: "#ff5c63c0" };
const FONT = "system-ui, sans-serif";
const AXIS = { stroke: "#9aa8b8", font: `11px ${FONT}`, grid: { stroke: "#222b37", width: 1 }, ticks: { show: false } };
const TIME_LABELS = [
  [86400, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
];
const plots = new Map();

const size = (id) => {
  const width = byId(id).querySelector("figcaption").clientWidth;
  return { width, height: Math.max(190, Math.min(width * 0.3, 280)) };
};
const resizer = new ResizeObserver((entries) =>
  requestAnimationFrame(() => entries.forEach(({ target: { id } }) => plots.get(id).plot.setSize(size(id)))),
);

const tick = (value) => (value == null ? "" : Math.abs(value) >= 1e5 ? value.toExponential(0) : figure(value));

const timeRange = ({ data: [times] }) => (times.length ? [times[0], Math.max(times.at(-1), times[0] + 10)] : [null, null]);

/** Draw `lines` ({label, colour, values}) against `x`. `marks` paints what lies behind them.
 * With `onZoom`, x is time and the daemon zooms; without it the plot zooms by itself. */
function draw(id, x, lines, { y = {}, yAxis = {}, marks = () => {}, onZoom } = {}) {
  const data = [x, ...lines.map((line) => line.values)];
  const labels = lines.map((line) => line.label + line.colour).join();
  const old = plots.get(id);
  if (old?.labels === labels) {
    Object.assign(old, { marks, onZoom, range: y.range });
    const [{ min, max }, [before]] = [old.plot.scales.x, old.plot.data];
    const zoomed = !onZoom && max - min < before.at(-1) - before[0];
    old.plot.setData(data, !zoomed);
    return old.plot.redraw();
  }
  old?.plot.destroy();
  const entry = { labels, marks, onZoom, range: y.range };
  const zoom = (plot) => {
    const { left, width } = plot.select;
    if (width > 5) entry.onZoom([plot.posToIdx(left), plot.posToIdx(left + width)]);
    plot.setSelect({ width: 0, height: 0 }, false);
  };
  const options = {
    ...size(id),
    padding: [8, 14, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    legend: { markers: { width: 0, fill: (_, n) => lines[n - 1]?.colour } },
    cursor: { y: false, drag: { setScale: !onZoom } },
    scales: {
      x: onZoom ? { range: timeRange } : { time: false },
      y: y.range ? { ...y, range: (...given) => entry.range(...given) } : y,
    },
    axes: [
      { ...AXIS, size: onZoom ? 40 : 26, space: 64, ...(onZoom && { values: TIME_LABELS }) },
      { ...AXIS, size: 50, space: 24, values: (_, ticks) => ticks.map(tick), ...yAxis },
    ],
    series: [
      { label: " ", value: (_, at) => (at == null ? "" : onZoom ? utc(at * 1000) : +at.toPrecision(5)) },
      ...lines.map(({ label, colour }) => ({ label, stroke: colour, width: 1.25, value: (_, v) => figure(v) })),
    ],
    hooks: { drawAxes: [(plot) => entry.marks(plot)], setSelect: onZoom ? [zoom] : [] },
  };
  entry.plot = new uPlot(options, data, byId(id));
  if (onZoom) entry.plot.over.addEventListener("dblclick", () => onZoom(null));
  plots.set(id, entry);
  resizer.observe(byId(id));
}

/** Shade from one x to another, at least a line wide. Returns where it begins, if that is in view. */
function shade(plot, from, to, colour) {
  const { left, top, width, height } = plot.bbox;
  const start = Math.max(plot.valToPos(from, "x", true), left);
  const end = Math.min(plot.valToPos(to, "x", true), left + width);
  if (!(end >= start)) return null;
  plot.ctx.save();
  plot.ctx.fillStyle = colour;
  plot.ctx.fillRect(Math.round(start), top, Math.max(end - start, uPlot.pxRatio), height);
  plot.ctx.restore();
  return start;
}

/** Round values in each decade, as many as fit. */
function logTicks(_, __, low, high) {
  const span = high / low;
  const steps = span > 200 ? [1] : span > 5 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8];
  const ticks = [];
  for (let decade = 10 ** Math.floor(Math.log10(low)); decade <= high; decade *= 10) {
    ticks.push(...steps.map((step) => step * decade).filter((value) => value >= low && value <= high));
  }
  return ticks;
}

/** The performance index falls from near zero through many decades. */
function signedTicks(_, __, low, high) {
  const near = high - low < 60 ? [-40, -30, -20, -15, -10, -5, 0, 5, 10, 15, 20, 30, 40] : [-10, 0, 10];
  const far = Array.from({ length: 12 }, (_, n) => -(10 ** (13 - n)));
  return [...far, ...near, 100].filter((value) => value >= low && value <= high);
}

export function showTrends(trends, onZoom) {
  const marks = (plot) => trends.marks.forEach(([kind, from, to]) => shade(plot, from, to, MARK_COLOURS[kind]));
  const lines = (field) =>
    trends.channels.map((channel, n) => ({
      label: channel.name,
      colour: CHANNEL_COLOURS[n % CHANNEL_COLOURS.length],
      values: channel[field],
    }));
  const common = { marks, onZoom: (points) => onZoom(points?.map((point) => trends.seq[point])) };
  const everyTick = { filter: (_, ticks) => ticks };
  const log = (floor) => {
    const range = (_, low, high) => (high > 0 ? [Math.max(floor ?? low, high / 1e6) / 1.2, high * 1.2] : [0.01, 1]);
    return { ...common, y: { distr: 3, range }, yAxis: { splits: logTicks, ...everyTick } };
  };
  const range = (_, low, high) => [low - 1 - Math.abs(low) / 4, high + 1 + Math.abs(high) / 4];
  const health = { ...common, y: { range: () => [-2, 102] }, yAxis: { splits: () => [0, 30, 70, 100] } };
  draw("health", trends.time, lines("health"), health);
  draw("rms_g", trends.time, lines("rms_g"), log(trends.rms_floor));
  draw("pi", trends.time, lines("pi"), {
    ...common,
    y: { distr: 4, asinh: 10, range },
    yAxis: { splits: signedTicks, ...everyTick },
  });
  const features = trends.features.map((values, n) => ({ label: `SF${n + 1}`, colour: FEATURE_COLOURS[n], values }));
  draw("features", trends.time, features, log(trends.features_floor));
  showProcess(trends, common);
}

/** A plot for each kind and unit. Those that only another run has are hidden. */
function showProcess(trends, common) {
  const section = byId("process-plots");
  section.hidden = !trends.process.length;
  for (const card of section.children) card.hidden = true;
  for (const { title, unit, lines } of trends.process) {
    const id = `process ${title} ${unit}`;
    if (!byId(id)) {
      const caption = element("figcaption", "", `${title} `, element("small", "", unit));
      section.append(Object.assign(element("figure", "card", caption), { id }));
    }
    byId(id).hidden = false;
    const colour = (n) => CHANNEL_COLOURS[n % CHANNEL_COLOURS.length];
    const yAxis = { values: (_, ticks) => ticks.map((value) => String(Number(value.toPrecision(5)))) };
    draw(id, trends.time, lines.map(([label, values], n) => ({ label, colour: colour(n), values })), { ...common, yAxis });
  }
}

export function showSignal(signal, index) {
  const colour = CHANNEL_COLOURS[index % CHANNEL_COLOURS.length];
  const cursors = (plot) =>
    signal.cursors.forEach(({ part, hz }) => {
      for (let harmonic = 1; harmonic <= (part === "cage" || part === "shaft" ? 1 : 3); harmonic++) {
        const at = shade(plot, harmonic * hz, harmonic * hz, `${PART_COLOURS[part]}${harmonic > 1 ? "60" : "d0"}`);
        if (at == null || harmonic > 1) continue;
        plot.ctx.save();
        Object.assign(plot.ctx, { font: `${11 * uPlot.pxRatio}px ${FONT}`, fillStyle: PART_COLOURS[part] });
        Object.assign(plot.ctx, { textAlign: "right", textBaseline: "top" });
        plot.ctx.translate(at + 2 * uPlot.pxRatio, plot.bbox.top);
        plot.ctx.rotate(-Math.PI / 2);
        plot.ctx.fillText(`${part} ${hz.toFixed(1)}`, 0, 0);
        plot.ctx.restore();
      }
    });
  for (const id of ["waveform", "spectrum", "envelope"]) {
    const [x, values] = signal[id];
    const options = id === "envelope" ? { marks: cursors, y: { range: (_, __, top) => [0, 1.5 * (top || 1)] } } : {};
    draw(id, x, [{ label: signal.channel, colour, values }], options);
  }
}
