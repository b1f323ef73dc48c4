// One channel in one snapshot: its waveform and its spectra, with the baseline's and with harmonic cursors.

import { address, choice, go, link, snapshotOf } from "./address.js";
import { colour, FONT, shade, showCards, swatch } from "./plot.js";
import { SCALES } from "./scales.js";
import { byId, element, figure, fill, terms, whole, wrappable } from "./text.js";
import { timeText } from "./times.js";

const PARTS = { shaft: "Shaft", outer: "Outer", inner: "Inner", ball: "Ball", cage: "Cage" };
const MOST_CURSORS = 10;
const LEAST_CURSOR_SPACING_PX = 4;
const HEIGHT_PX = { detail: 150, whole: 86 };
const LEAST_LABEL_SPACING_PX = 26;
const SPECTRA = {
  envelope: { title: "Envelope spectrum", unit: "% depth" },
  acceleration: { title: "Acceleration spectrum", unit: "dB re 1 g²/Hz" },
  velocity: { title: "Velocity spectrum", unit: "mm/s RMS" },
};

const span = (limits, most) => [Math.max(limits[0], 0), Math.min(limits[1], most)].map((end) => figure(end, 7)).join();

const zoomReset = (name) => address()[name] != null && { [name]: null };

/** The family of harmonics to mark: the one in the address, else the named part's. */
function chosenCursor({ rates_hz, fault }) {
  const given = address().cursor ?? fault;
  if (Object.hasOwn(rates_hz, given)) return { name: given, hz: rates_hz[given] };
  return Number(given) > 0 ? { name: null, hz: Number(given) } : null;
}

/** Dashed lines at the first multiples of a frequency that are in view. More would hide the spectrum. */
function harmonics(plot, step) {
  const [{ ctx, bbox }, { min, max }, ratio] = [plot, plot.scales.x, uPlot.pxRatio];
  const spacing = (step / (max - min)) * (bbox.width / ratio);
  if (!(spacing >= LEAST_CURSOR_SPACING_PX)) return;
  ctx.save();
  const paint = colour("cursor");
  Object.assign(ctx, { strokeStyle: paint, fillStyle: paint, lineWidth: ratio, font: `${10 * ratio}px ${FONT}` });
  Object.assign(ctx, { textAlign: "center", textBaseline: "top" });
  ctx.setLineDash([3 * ratio, 3 * ratio]);
  const first = Math.max(Math.ceil(min / step), 1);
  for (let multiple = first; multiple < first + MOST_CURSORS && multiple * step <= max; multiple++) {
    const at = Math.round(plot.valToPos(multiple * step, "x", true)) + (ratio % 2) / 2;
    ctx.beginPath();
    ctx.moveTo(at, bbox.top + 8 * ratio);
    ctx.lineTo(at, bbox.top + bbox.height);
    ctx.stroke();
    const hasLabel = (multiple - first) % Math.ceil(LEAST_LABEL_SPACING_PX / spacing) === 0;
    if (hasLabel) ctx.fillText(`${multiple}×`, at, bbox.top - 4 * ratio);
  }
  ctx.restore();
}

function spectrumCard(name, snapshot, cursor) {
  const shaft_hz = address().axis === "orders" && snapshot.rates_hz.shaft;
  const [hzPerUnit, xUnit] = shaft_hz ? [shaft_hz, "orders"] : [1, "Hz"];
  const traces = [snapshot.spectra[name], snapshot.baseline[name]].filter((trace) => trace?.[0].length);
  const [hz, own, baseline] = traces.length ? uPlot.join(traces) : [[], []];
  const x = hz.map((each) => each / hzPerUnit);
  const lines = [{ label: "This snapshot", colour: colour("line-1"), values: own }];
  if (baseline) lines.push({ label: "Baseline", colour: colour("baseline"), values: baseline, width: 1, isBackground: true });
  const legend = [swatch([lines[0].colour], "this snapshot")];
  const from = snapshot.baseline_seq == null ? "" : ` (snapshot ${whole(snapshot.baseline_seq)})`;
  if (baseline) legend.push(swatch([lines[1].colour], `baseline${from}`));
  if (cursor) legend.push(swatch([colour("cursor")], `multiples of ${figure(cursor.hz, 4)} Hz`));
  const { title, unit } = SPECTRA[name];
  const band = name === "envelope" ? `, of ${snapshot.band_hz.map((edge) => figure(edge / 1000)).join(" to ")} kHz` : "";
  const isDensity = name === "acceleration";
  const plot = {
    x,
    lines,
    height: HEIGHT_PX.detail + HEIGHT_PX.whole,
    limits: snapshot.limits[name].map((end) => end / hzPerUnit),
    range: isDensity ? (low, high) => [Math.max(low, high - 90) - 2, high + 8] : (_, high) => [0, 1.15 * (high || 1)],
    behind: (drawn) => {
      const demodulated = isDensity && snapshot.band_hz?.map((edge) => edge / hzPerUnit);
      if (demodulated) shade(drawn, ...demodulated, colour("mark-band"));
      if (cursor) harmonics(drawn, cursor.hz / hzPerUnit);
    },
    readout: ({ line, index }) => [
      `${line.label}: ${figure(line.values[index])} ${unit}`,
      `${figure(hz[index], 5)} Hz${snapshot.rates_hz.shaft ? ` · order ${figure(hz[index] / snapshot.rates_hz.shaft, 4)}` : ""}`,
    ],
    onPick: (point) => point && go({ cursor: figure(hz[point.index], 6) }),
    onZoom: (limits) => go({ [name]: span(limits.map((end) => end * hzPerUnit), snapshot.rate_hz / 2 || Infinity) }),
  };
  if (isDensity && snapshot.band_hz) legend.push(element("span", "", element("i", "band"), "envelope's band"));
  return { id: name, title, unit: `${unit} against ${xUnit}${band}`, legend, reset: zoomReset(name), plots: [plot] };
}

/** A stretch with more samples than pixels comes as its peaks and its RMS. */
function waveformPlot(trace, limits, snapshot) {
  const area = (values, paint) => ({ values, colour: colour(paint), fill: colour(paint), width: 0 });
  const lines = trace.values
    ? [{ colour: colour("line-1"), values: trace.values, width: 0.8 }]
    : [area(trace.peak, "peaks"), area(trace.trough, "peaks"), area(trace.upper, "line-1"), area(trace.lower, "line-1")];
  return {
    ...SCALES.linear(),
    x: trace.x,
    lines,
    limits,
    middle: trace.upper && (trace.upper[0] + trace.lower[0]) / 2,
    onZoom: (ends) => go({ waveform: span(ends, snapshot.duration_s) }),
  };
}

function waveformCard(snapshot) {
  const [start, end] = snapshot.limits.waveform;
  const detail = {
    ...waveformPlot(snapshot.waveform, [start, end], snapshot),
    height: HEIGHT_PX.detail,
    readout: ({ line, index }) => [`${figure(line.values[index])} g at ${figure(snapshot.waveform.x[index], 6)} s`],
  };
  const all = {
    ...waveformPlot(snapshot.whole, [0, snapshot.duration_s], snapshot),
    height: HEIGHT_PX.whole,
    grid: false,
    above: (plot) => {
      if (end - start >= snapshot.duration_s) return;
      shade(plot, start, end, colour("mark-window"));
      for (const edge of [start, end]) shade(plot, edge, edge, colour("cursor"));
    },
    onPick: (_, at) => go({ waveform: span([at - (end - start) / 2, at + (end - start) / 2], snapshot.duration_s) }),
  };
  const legend = [
    element("span", "", `Below: all ${figure(snapshot.duration_s)} s`),
    swatch([colour("peaks")], "peaks"),
    swatch([colour("line-1")], "RMS"),
  ];
  return { id: "waveform", title: "Waveform", unit: "g against s", legend, reset: zoomReset("waveform"), plots: [detail, all] };
}

function showAbout(snapshot, run) {
  const { seq, channel, nearest } = snapshot;
  const withUnit = (value, unit) => (value == null ? null : `${figure(value)} ${unit}`);
  const kept = nearest != null && link("", snapshotOf(run.name, nearest, channel), `The nearest with samples is ${whole(nearest)}`);
  const figures = terms([
    ["Health", snapshot.health == null ? null : whole(snapshot.health)],
    ["RMS", withUnit(snapshot.rms_g, "g")],
    ["Peak", withUnit(snapshot.peak_g, "g")],
    ["Kurtosis", withUnit(snapshot.kurtosis, "")],
    ["Velocity", withUnit(snapshot.velocity_mm_s, "mm/s")],
    ["Speed", snapshot.rpm == null ? null : `${whole(snapshot.rpm)} rpm`],
  ]);
  const words = [element("b", "", ...wrappable(channel)), " ", snapshot.detail];
  const state = element("p", "", element("span", `state ${snapshot.tone}`, snapshot.headline), ...words);
  const heading = element("h2", "", `Snapshot ${whole(seq)} `, element("small", "", timeText(snapshot.time, run)));
  fill("about", [
    element("div", "", heading, state),
    element("dl", "", ...figures),
    snapshot.evidence && element("p", "evidence", snapshot.evidence),
    snapshot.note && element("p", "note", snapshot.note, " ", kept),
  ]);
}

/** Links to the snapshots on either side. `isCurrent` says that the run may go on. */
export function steps({ seq, channel }, run, isCurrent) {
  const to = (other) => other >= 0 && other < run.snapshots && snapshotOf(run.name, other, channel);
  const latest = { seq: null, waveform: null, ...(isCurrent && { run: null, from: null, to: null }) };
  return [
    Object.assign(link("button", to(seq - 1), "‹ Previous"), { id: "previous" }),
    Object.assign(link("button", to(seq + 1), "Next ›"), { id: "next" }),
    choice("Latest", latest, address().seq == null),
  ];
}

export function showSnapshot(snapshot, run) {
  const { rates_hz, bearings } = snapshot;
  const cursor = chosenCursor(snapshot);
  const inOrders = address().axis === "orders" && rates_hz.shaft;
  const rate = (hz) => element("small", "", inOrders ? `${figure(hz / rates_hz.shaft, 4)}×` : `${figure(hz, 4)} Hz`);
  const part = (label, value, hz, isChosen) =>
    choice(element("span", "", label, " ", rate(hz)), { cursor: isChosen ? "none" : value }, isChosen);
  showAbout(snapshot, run);
  fill("cursors", [
    ...Object.entries(rates_hz).map(([name, hz]) => part(PARTS[name] ?? name, name, hz, cursor?.name === name)),
    cursor && !cursor.name ? part("Peak", null, cursor.hz, true) : element("small", "hint", "or click a peak"),
  ]);
  if (!Object.keys(rates_hz).length && !cursor) fill("cursors", [element("small", "hint", "Click a peak to mark them")]);
  fill("bearings", bearings.length > 1 ? bearings.map((bearing) => choice(bearing, { bearing }, bearing === snapshot.bearing)) : []);
  fill("axis", rates_hz.shaft ? [choice("Hz", { axis: null }, !inOrders), choice("Orders", { axis: "orders" }, inOrders)] : []);
  const cards = Object.keys(SPECTRA).filter((name) => snapshot.spectra[name]).map((name) => spectrumCard(name, snapshot, cursor));
  byId("spectrum-tools").hidden = !snapshot.waveform;
  showCards(byId("snapshot-plots"), snapshot.waveform ? [waveformCard(snapshot), ...cards] : cards);
}
