// The vertical scales of the plots.

/** The values to mark in each decade, by the least ratio between the axis's two ends. */
const LOG_STEPS = [
  [1000, [1]],
  [100, [1, 3]],
  [15, [1, 2, 5]],
  [5, [1, 1.5, 2, 3, 5, 7]],
  [2.2, [1, 1.5, 2, 3, 4, 5, 7]],
  [1, [1, 1.2, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8]],
];

const everyTick = (_, ticks) => ticks;

/** Round values in each decade, as many as fit. */
function logTicks(_, __, low, high) {
  const span = high / low;
  const [, steps] = LOG_STEPS.find(([least]) => span > least) ?? LOG_STEPS.at(-1);
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
    ticks.push(...steps.map((step) => step * 10 ** power).filter((value) => value >= low && value <= high));
  }
  return ticks;
}

/** The performance index falls from near zero through many decades. */
function signedTicks(_, __, low, high) {
  const step = [1, 2, 5, 10].find((each) => high - low < 6 * each);
  if (step) return Array.from({ length: 6 }, (_, n) => (Math.ceil(low / step) + n) * step).filter((at) => at <= high);
  const far = Array.from({ length: 12 }, (_, n) => -(10 ** (13 - n)));
  return [...far, -10, 10, 100].filter((value) => value >= low && value <= high);
}

/** Each scale takes the least judged value as its floor, so that a stopped machine's levels do not compress it. */
export const SCALES = {
  health: () => ({ range: () => [-3, 103], yAxis: { splits: () => [0, 30, 70, 100] } }),
  log: (floor) => ({
    y: { distr: 3 },
    range: (low, high) => (high > 0 ? [Math.min(Math.max(floor ?? low, high / 1e5), high) / 1.2, high * 1.2] : [0.1, 1]),
    yAxis: { splits: logTicks, filter: everyTick },
  }),
  signed: () => ({
    y: { distr: 4, asinh: 10 },
    range: (low, high) => [low - 1 - Math.abs(low) / 4, high + 1 + Math.abs(high) / 4],
    yAxis: { splits: signedTicks, filter: everyTick },
  }),
  linear: () => ({
    range: (low, high) => {
      const margin = Math.max((high - low) / 12, Math.abs(high) / 200) || 1;
      return [low - margin, high + margin];
    },
  }),
};
