// The life's spectrogram, as each band's rise above the baseline.

import { colour, swatch } from "./plot.js";
import { figure } from "./text.js";

const [LEAST_DB, MOST_DB] = [-10, 30];
const stops = () => ["fall", "level", "rise-1", "rise-2", "rise-3"].map((name) => colour(name));

/** The colour of each half decibel in the range, as pixels. */
function palette() {
  const steps = 2 * (MOST_DB - LEAST_DB) + 1;
  const context = new OffscreenCanvas(steps, 1).getContext("2d");
  const ramp = context.createLinearGradient(0, 0, steps, 0);
  stops().forEach((stop, place, all) => ramp.addColorStop(place / (all.length - 1), stop));
  context.fillStyle = ramp;
  context.fillRect(0, 0, steps, 1);
  return new Uint32Array(context.getImageData(0, 0, steps, 1).data.buffer);
}

/** One column of pixels for each row of levels, with the highest band on top. */
function picture(halfDecibels, bands) {
  const [columns, colours] = [halfDecibels.length / bands, palette()];
  const image = new ImageData(columns, bands);
  const pixels = new Uint32Array(image.data.buffer);
  halfDecibels.forEach((value, index) => {
    const step = Math.min(Math.max(value - 2 * LEAST_DB, 0), colours.length - 1);
    pixels[(bands - 1 - (index % bands)) * columns + Math.floor(index / bands)] = colours[step];
  });
  const canvas = new OffscreenCanvas(columns, bands);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** `common` holds what all trends share. `describe(index)` gives the time and number of a point's snapshot. */
export function spectrogramCard({ top_hz, reference, bands, rows, half_db }, channel, common, describe) {
  const levels = Int8Array.from(atob(half_db), (character) => character.charCodeAt(0));
  const [image, top_khz] = [picture(levels, bands), top_hz / 1000];
  const behind = (plot) => {
    const { top, height, left, width } = plot.bbox;
    const at = (index) => plot.valToPos(common.x[index], "x", true);
    const edge = (index, other) => Math.round(rows[other] == null ? at(index) : (at(index) + at(other)) / 2);
    plot.ctx.save();
    plot.ctx.imageSmoothingEnabled = false;
    plot.ctx.fillStyle = colour("no-data");
    plot.ctx.fillRect(left, top, width, height);
    rows.forEach((row, index) => {
      const [start, end] = [edge(index, index - 1), edge(index, index + 1)];
      if (row != null) plot.ctx.drawImage(image, row, 0, 1, bands, start, top, Math.max(end - start, 1), height);
    });
    plot.ctx.restore();
  };
  const readout = ({ index }, khz) => {
    const band = Math.min(Math.max(Math.floor((khz / top_khz) * bands), 0), bands - 1);
    const rise = levels[rows[index] * bands + band] / 2;
    const isShared = rows[index - 1] === rows[index] || rows[index + 1] === rows[index];
    const level = `${isShared ? "up to " : ""}${rise > 0 ? "+" : ""}${rise} dB`;
    return [`${figure(((band + 0.5) * top_khz) / bands)} kHz: ${level}`, `${isShared ? "near " : ""}${describe(index)}`];
  };
  const lines = [{ colour: "transparent", values: rows.map((row) => (row == null ? null : 0)) }];
  return {
    id: "spectrogram",
    title: "Spectrogram",
    unit: `of ${channel}, in kHz`,
    legend: [swatch(stops(), `+${MOST_DB} dB against the ${reference}`, `−${-LEAST_DB}`)],
    plots: [{ ...common, lines, range: () => [0, top_khz], grid: false, anyHeight: true, behind, readout }],
  };
}
