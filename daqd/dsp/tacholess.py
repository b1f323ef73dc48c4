"""The changes of a shaft's speed, from the vibration alone.

Every line that the shaft drives, in the spectrum or in the envelope, moves by the same share. Short frames
are first aligned on a logarithmic frequency axis. The phases of the strongest lines then refine that, as in
Wahl and others, "Phase gradient autofocus", IEEE Transactions on Aerospace and Electronic Systems 30 (1994).
The result is kept only if it makes the lines sharper.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from daqd.compiled import kernel
from daqd.dsp.lines import find_lines, noise_floor
from daqd.dsp.orders import STEADY, ShaftAngle, angle_from_speeds, resample_by_angle
from daqd.dsp.shaft import MAINS_DRIFT, MAINS_HZ
from daqd.dsp.spectrum import taper
from daqd.signals import Doubles, Floats, Samples

LEAST_TURNS, MOST_TURNS = 50, 640
"""A shorter record is taken as steady. Of a longer one, the middle is followed."""
MOST_CHANNELS = 2
"""The loudest are followed."""
TOP_ORDER = 48
ENVELOPE_BANDS = ((1 / 16, 1 / 4), (1 / 4, 1))
"""Shares of the Nyquist frequency."""
MAINS_HARMONICS = 12
FRAME_TURNS, HOP_TURNS = 12, 3
SHIFT_STEP = 0.0005
MOST_SHIFT = 30
"""Steps by which the speed may change from one frame to the next."""
SHIFT_COST = 0.05
"""The weight of lines that a shift must gain, for each step squared."""
FOLLOWED_LINES = 32
LEAST_HEIGHT = 2.5
"""Times the floor, in the mean spectrum of the frames, for a line's phase to be followed."""
LEAST_PHASE_VARIANCE = 0.01
"""The least variance assumed for a line's phase, in rad², so that one pure mains tone cannot dominate."""
JUDGED_LINES = (5, 20)
NOISE_PEAK_DB = 13.0
LEAST_JUDGED_ORDER = 2.5
LEAST_GAIN_DB = 1.5


def follow_shaft(signals: Sequence[Floats], rate_hz: float, nominal_hz: float) -> ShaftAngle | None:
    """From channels sampled together. None when the speed is steady or cannot be followed.

    Only the changes of the speed are measured: the angle's mean speed is the nominal one.
    """
    if len(signals[0]) * nominal_hz < LEAST_TURNS * rate_hz or rate_hz < 32 * nominal_hz:
        return None
    count = fft.prev_fast_len(min(len(signals[0]), int(MOST_TURNS / nominal_hz * rate_hz)), real=True)
    turns, first = count / rate_hz * nominal_hz, (len(signals[0]) - count) // 2
    loudest = sorted((each[first : first + count] for each in signals), key=lambda each: each[::16].var())
    middles = np.stack(loudest[-MOST_CHANNELS:])
    series = _slow_series(middles, turns, rate_hz / count)
    # From here on, time is counted in nominal turns.
    per_turn = series.shape[1] / turns
    starts = [ShaftAngle(np.array([0, turns]), np.array([0, turns]))]
    if (aligned := _aligned(series, per_turn)).variation > 3 * STEADY:
        starts.append(aligned)
    best, least_gain_db = None, LEAST_GAIN_DB
    before_db = cache(lambda: _highest_lines_db(series, per_turn))
    for start in starts:
        angle = _refined(series, per_turn, start)
        if angle.variation < STEADY or _gain_db(before_db(), series, per_turn, angle) < LEAST_GAIN_DB / 3:
            continue
        angle = _refined(series, per_turn, _refined(series, per_turn, angle))
        if (gain_db := _gain_db(before_db(), series, per_turn, angle)) > least_gain_db:
            best, least_gain_db = angle, gain_db
    return best and ShaftAngle(first / rate_hz + best.times_s / nominal_hz, best.turns / best.mean_hz)


def _slow_series(signals: Floats, turns: float, step_hz: float) -> Samples:
    """Each signal and its envelopes up to TOP_ORDER, with a flat noise floor and without the mains."""
    bins = fft.rfft(np.asarray(signals, np.float32) * taper(signals.shape[1]), norm="forward")
    top = fft.prev_fast_len(min(int(TOP_ORDER * turns), bins.shape[1] - 1), real=True)
    rows = [bins[:, :top]]
    for low, high in ENVELOPE_BANDS:
        band = bins[:, int(low * bins.shape[1]) : int(high * bins.shape[1])]
        length = fft.next_fast_len(max(band.shape[1], 2 * top), real=True)
        rows.append(fft.rfft(np.abs(fft.ifft(band, length, norm="forward")), norm="forward")[:, :top])
    slow = np.concatenate(rows)
    slow /= np.sqrt(noise_floor(np.abs(slow) ** 2, 1, int(3 * turns)))
    slow[:, : int(turns / 2)] = 0
    for place in np.outer(MAINS_HZ, np.arange(1, MAINS_HARMONICS + 1)).ravel() / step_hz:
        reach = 2 + MAINS_DRIFT / 2 * place
        hum = slow[:, max(round(place - reach), 0) : round(place + reach) + 1]
        hum /= np.maximum(np.abs(hum), 1)
    series: Samples = fft.irfft(slow, 2 * top)
    return series


def _frames(series: Samples, per_turn: float) -> tuple[Samples, Doubles]:
    """Shaped (series, frames, samples), and the time of the middle of each frame."""
    length, hop = fft.next_fast_len(int(FRAME_TURNS * per_turn), real=True), int(HOP_TURNS * per_turn)
    frames = sliding_window_view(series, length, axis=1)[:, ::hop]
    return frames, (np.arange(frames.shape[1]) * hop + length / 2) / per_turn


def _aligned(series: Samples, per_turn: float) -> ShaftAngle:
    """A first estimate, which follows any sweep but only to about a tenth of a percent."""
    frames, times = _frames(series, per_turn)
    power = np.abs(fft.rfft(frames.swapaxes(0, 1))) ** 2
    lines = find_lines(power.reshape(-1, power.shape[2]), 1, 1.0, 6 * FRAME_TURNS)
    lines = lines.where((lines.significance > 5) & (lines.hz > FRAME_TURNS * 0.7))
    frame, row = np.divmod(lines.row, len(series))
    bounds = np.searchsorted(frame, np.arange(len(times) + 1))
    shifts = _shifts(bounds, row, lines.hz, np.minimum(lines.significance - 4, 8), len(series))
    smooth = np.convolve(np.pad(shifts, 1, "reflect", reflect_type="odd"), [0.25, 0.5, 0.25], "valid")
    return angle_from_speeds(times, np.exp(SHIFT_STEP * smooth), 0, series.shape[1] / per_turn)


@kernel
def _shifts(
    bounds: NDArray[np.intp], row_of: NDArray[np.intp], bins: Doubles, weights: Doubles, rows: int
) -> Doubles:
    """Match the lines of each frame, from the middle outward, to those of the frames matched before it."""
    frames, margin = len(bounds) - 1, int(1.5 / SHIFT_STEP)
    places = (np.log(bins) / SHIFT_STEP).astype(np.intp) + margin
    seen = np.zeros((rows, int(math.log(4 * TOP_ORDER * FRAME_TURNS) / SHIFT_STEP) + 2 * margin), np.float32)
    shifts, scores = np.zeros(frames), np.empty(2 * MOST_SHIFT + 1)
    for done in range(frames):
        outward = 1 - 2 * (done % 2)
        frame = frames // 2 + outward * ((done + 1) // 2)
        before = int(shifts[frame - outward]) if done else 0
        for step in range(len(scores)):
            scores[step] = -SHIFT_COST * (step - MOST_SHIFT) ** 2
        for line in range(bounds[frame], bounds[frame + 1]):
            for step in range(len(scores)):
                earlier = seen[row_of[line], places[line] - before - step + MOST_SHIFT]
                scores[step] += weights[line] * earlier / (done + 1)
        shift = min(max(before + int(scores.argmax()) - MOST_SHIFT, -margin // 2), margin // 2)
        shifts[frame] = shift
        for line in range(bounds[frame], bounds[frame + 1]):
            width = int(0.7 / bins[line] / SHIFT_STEP) + 2
            for offset in range(1 - width, width):
                seen[row_of[line], places[line] - shift + offset] += weights[line] * (
                    1 - (offset / width) ** 2
                )
    return shifts


def _refined(series: Samples, per_turn: float, angle: ShaftAngle) -> ShaftAngle:
    """Correct an estimate by the phase that its strongest lines gain from each frame to the next."""
    frames, times = _frames(resample_by_angle(series, per_turn, angle), per_turn)
    length = frames.shape[2]
    bins = fft.rfft(frames * np.hanning(length).astype(np.float32))[..., : int(0.45 * length)]
    power = (np.abs(bins) ** 2).mean(axis=1)
    height = power / noise_floor(power, len(times), 6 * FRAME_TURNS)
    height[:, 1:-1] *= (power[:, 1:-1] > power[:, :-2]) & (power[:, 1:-1] > power[:, 2:])
    height[:, : int(FRAME_TURNS * 0.7)] = height[:, -1] = 0
    highest = np.argsort(height, axis=None)[-FOLLOWED_LINES:]
    row, at = np.divmod(highest[height.flat[highest] > LEAST_HEIGHT], height.shape[1])
    if not len(row):
        return angle
    gains = bins[row, 1:, at] * bins[row, :-1, at].conj()
    gains /= np.maximum(np.abs(gains), np.median(np.abs(gains), axis=1, keepdims=True)) + 1e-30
    # The phase that each line gains when the shaft is faster by a share of 1.
    slopes = 2 * np.pi * at[:, None] * (times[1] - times[0]) * per_turn / length
    faster = np.zeros(len(times) - 1)
    for _ in range(4):
        left = gains * np.exp(-1j * slopes * faster)
        mean = left.mean(axis=1, keepdims=True)
        left *= np.exp(-1j * np.angle(mean))
        variance = -2 * np.log(np.abs(mean) / (np.abs(left).mean(axis=1, keepdims=True) + 1e-30) + 1e-9)
        trust = slopes / (variance + LEAST_PHASE_VARIANCE) ** 2
        faster += (trust * left.imag).sum(axis=0) / ((trust * slopes * np.abs(left)).sum(axis=0) + 1e-30)
    end = angle.times_s[-1]
    correction = angle_from_speeds((times[1:] + times[:-1]) / 2, np.exp(faster.clip(-0.02, 0.02)), 0, end)
    old_times = np.interp(correction.times_s, angle.turns / angle.mean_hz, angle.times_s)
    return ShaftAngle(old_times, correction.turns)


def _gain_db(before_db: Floats, series: Samples, per_turn: float, angle: ShaftAngle) -> float:
    """How far resampling raises the highest lines.

    A smeared line makes several peaks, so a signal with few lines gains only in the first few.
    """
    after_db = _highest_lines_db(resample_by_angle(series, per_turn, angle), per_turn)
    gains_db = np.where(after_db > NOISE_PEAK_DB, after_db - before_db, 0)
    return float(max(gains_db[-count:].mean() for count in JUDGED_LINES))


def _highest_lines_db(series: Samples, per_turn: float) -> Floats:
    """Their heights above the floor, in rising order. Low orders hardly smear, and are left out."""
    length = fft.prev_fast_len(series.shape[1], real=True)
    turns = length / per_turn
    power = np.abs(fft.rfft(series[:, :length] * taper(length), 2 * length)) ** 2
    power = power[:, int(2 * LEAST_JUDGED_ORDER * turns) : int(0.8 * length)]
    height = power / noise_floor(power, 1, int(6 * turns))
    peaks = height[:, 1:-1][(power[:, 1:-1] >= power[:, :-2]) & (power[:, 1:-1] >= power[:, 2:])]
    most = max(JUDGED_LINES)
    highest_db: Floats = 10 * np.log10(np.sort(np.append(peaks, np.ones(most)))[-most:])
    return highest_db
