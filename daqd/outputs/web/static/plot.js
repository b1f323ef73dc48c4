// One plot in its card, drawn by uPlot from points that daqd has already thinned.

import { link } from "./address.js";
import { listen } from "./gestures.js";
import { element, figure, fill } from "./text.js";

const REACH_PX = 8;
const plots = new Map();

export const FONT = "system-ui, sans-serif";

/** A colour of the present light or dark theme. */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const tick = (value) => (value == null ? "" : Math.abs(value) >= 1e6 ? value.toExponential(0) : figure(value, 6));

function size({ holder, spec }) {
  const width = holder.clientWidth;
  return { width, height: spec.height ?? Math.round(Math.max(180, Math.min(width * 0.32, 260))) };
}

const resizer = new ResizeObserver(() =>
  requestAnimationFrame(() => {
    for (const entry of plots.values()) {
      const wanted = size(entry);
      if (wanted.width && wanted.width !== entry.plot.width) entry.plot.setSize(wanted);
    }
  }),
);

/** The drawn point nearest to the pointer. Close to it, height counts for less, so that a peak is easy to hit. */
function nearest({ plot, spec }, [x, y]) {
  const [first, last] = [plot.posToIdx(x - REACH_PX), plot.posToIdx(x + REACH_PX)];
  let best = null;
  for (const line of spec.lines) {
    for (let index = first; index <= last; index++) {
      if (line.values[index] == null) continue;
      const left = plot.valToPos(spec.x[index], "x");
      const top = Math.min(Math.max(plot.valToPos(line.values[index], "y") || 0, 0), plot.over.clientHeight);
      const distance = Math.hypot(left - x, spec.anyHeight ? 0 : (top - y) / 2) + (line.isBackground ? 3 : 0);
      if (!best || distance < best.distance) best = { line, index, left, top: spec.anyHeight ? y : top, distance };
    }
  }
  return best;
}

function addGestures(entry) {
  const { plot } = entry;
  const [dot, readout] = [element("div", "dot"), element("div", "readout")];
  const hover = (place) => {
    const point = place && entry.spec.readout && nearest(entry, place);
    dot.hidden = readout.hidden = !point;
    if (!point) return;
    const rows = entry.spec.readout(point, plot.posToVal(place[1], "y"));
    fill(readout, rows.map((row) => element("p", "", row)));
    readout.classList.toggle("left", place[0] > plot.over.clientWidth / 2);
    Object.assign(dot.style, { left: `${point.left}px`, top: `${point.top}px`, background: point.line.colour });
  };
  hover(null);
  plot.over.append(dot, readout);
  listen(plot.over, {
    hover,
    pick: (place) => entry.spec.onPick?.(nearest(entry, place), plot.posToVal(place[0], "x")),
    zoom: (edges) => entry.spec.onZoom(edges.map((edge) => plot.posToVal(edge, "x"))),
  });
}

/** A value with no neighbour, as between two gaps, would not show as a line. */
function lonePoints(plot, series) {
  const values = plot.data[series];
  const isGap = (index) => values[index] === null || index < 0 || index >= values.length;
  return values.flatMap((value, index) => (value != null && isGap(index - 1) && isGap(index + 1) ? [index] : []));
}

function create(entry) {
  const { spec } = entry;
  const grid = { show: spec.grid !== false, stroke: colour("grid"), width: 1 };
  const axis = { stroke: colour("faint"), font: `11px ${FONT}`, grid, ticks: { show: false }, gap: 4 };
  const values = (_, ticks) => ticks.map(tick);
  const series = spec.lines.map((line) => ({
    stroke: line.colour,
    fill: line.fill,
    fillTo: () => entry.spec.middle ?? 0,
    width: line.width ?? 1.25,
    points: { show: false, filter: lonePoints, size: 4, fill: line.colour },
  }));
  const options = {
    ...size(entry),
    padding: [8, 16, 0, 0],
    tzDate: spec.tzDate,
    legend: { show: false },
    cursor: { show: false },
    select: { show: false },
    scales: {
      x: { time: Boolean(spec.tzDate), range: () => entry.spec.limits },
      y: { ...spec.y, range: (_, low, high) => entry.spec.range(low, high) },
    },
    axes: [
      { ...axis, size: 22, space: 64, values, ...spec.xAxis },
      { ...axis, size: 50, space: 26, values, ...spec.yAxis },
    ],
    series: [{}, ...series],
    hooks: { drawAxes: [(plot) => entry.spec.behind?.(plot)], draw: [(plot) => entry.spec.above?.(plot)] },
  };
  entry.plot = new uPlot(options, [spec.x, ...spec.lines.map((line) => line.values)], entry.holder);
  addGestures(entry);
}

/** An entry of a legend. Several colours make a ramp. */
export function swatch(colours, label, before) {
  const sample = element("i", colours.length > 1 ? "ramp" : "");
  sample.style.background = `linear-gradient(to right, ${colours[1] ? colours.join() : `${colours[0]}, ${colours[0]}`})`;
  return element("span", "", before, sample, label);
}

function draw(card, id, spec) {
  if (!plots.has(id)) {
    plots.set(id, { holder: Object.assign(element("div", "plot"), { id }) });
    resizer.observe(plots.get(id).holder);
  }
  const entry = plots.get(id);
  if (entry.holder.parentNode !== card) card.insertBefore(entry.holder, card.querySelector(".legend"));
  const look = JSON.stringify([colour("grid"), spec.kind, spec.lines.map((line) => [line.colour, line.width])]);
  entry.spec = spec;
  if (entry.look === look) return entry.plot.setData([spec.x, ...spec.lines.map((line) => line.values)]);
  entry.look = look;
  entry.plot?.destroy();
  create(entry);
}

/** Show these cards in a container, and remove its others.
 *
 * A card has an `id`, a `title`, a `unit`, a `legend`, the address changes that `reset` its zoom, and `plots`.
 * A plot has `x`, `lines` ({colour, values}), the `limits` of x and the `range(low, high)` of y. It may have
 * `behind` and `above` to paint more, `readout`, `onPick` and `onZoom`. It is rebuilt when its `kind` changes.
 */
export function showCards(container, cards) {
  const ids = cards.map((card) => `card-${card.id}`);
  for (const old of [...container.children]) if (!ids.includes(old.id)) old.remove();
  cards.forEach((card, place) => {
    if (container.children[place]?.id === ids[place]) return;
    const made = element("figure", "card", element("figcaption", ""), element("p", "legend"));
    container.insertBefore(Object.assign(made, { id: ids[place] }), container.children[place] ?? null);
  });
  while (container.children.length > cards.length) container.lastChild.remove();
  cards.forEach(({ id, title, unit, reset, legend, plots: specs }, place) => {
    const card = container.children[place];
    const heading = element("span", "", title, " ", element("small", "", unit));
    fill(card.firstChild, [heading, reset && link("reset", reset, "Reset zoom")]);
    fill(card.lastChild, legend ?? []);
    specs.forEach((spec, number) => draw(card, number ? `${id}-${number}` : id, spec));
  });
}

/** Paint from one x to another, at least a line wide. With `flagged`, it is faint below a small flag. */
export function shade(plot, from, to, paint, flagged = false) {
  const { left, top, width, height } = plot.bbox;
  const start = Math.max(plot.valToPos(from, "x", true), left);
  const end = Math.min(plot.valToPos(to, "x", true), left + width);
  if (!(end >= start)) return;
  const [{ ctx }, ratio] = [plot, uPlot.pxRatio];
  ctx.save();
  ctx.fillStyle = paint;
  if (flagged) {
    ctx.fillRect(Math.round(start) - ratio, top - 7 * ratio, 3 * ratio, 7 * ratio);
    ctx.globalAlpha = 0.35;
  }
  ctx.fillRect(Math.round(start), top, Math.max(end - start, ratio), height);
  ctx.restore();
}
