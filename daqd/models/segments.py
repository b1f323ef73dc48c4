"""Cuts a signal into segments of about a second, and turns each into a sequence of observations.

Each observation is the features of one short frame of the segment.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from daqd.dsp import multidomain
from daqd.dsp.harmonic_score import harmonic_scores
from daqd.dsp.resampling import resample
from daqd.dsp.ssa import singular_features
from daqd.errors import InputError
from daqd.models.recipe import WINDOWS, Recipe
from daqd.signals import Doubles, Floats

SEGMENT_S = 1.0
FRAME_S = 0.2
"""The frame of the hierarchical HMM, which its paper and `dsp.multidomain` call a segment."""
SAMPLE = 1000
"""Samples, at the model's rate, that the CHMM bank needs: two frames."""
BAND = 0.8
"""The default presets use only this lower share of the band, since anti-alias filters differ above it."""
_SLOWEST = 0.97
"""The lowest accepted sample rate, as a share of the model's. So 20,000 Hz is accepted for 20,480 Hz."""
_SIGNED = ("T1", "T3", "T12", "T13", "F3", "F11", *multidomain.NAMES[-multidomain.DOMAINS["M"] :])
_POSITIVE = np.array([name not in _SIGNED for name in multidomain.NAMES])


class Condition(NamedTuple):
    fault: str
    severity: str | None = None

    def __str__(self) -> str:
        return f"{self.fault} {self.severity}" if self.severity else self.fault


@dataclass(frozen=True)
class Segment:
    observations: Doubles
    """(T, D), in the order of the recipe's names."""
    level_db: float
    """RMS re 1 g."""
    harmonic_scores: Doubles | None
    """None for the papers' presets, and when the segment is too short to resolve harmonics."""
    rpm: float | None


@dataclass(frozen=True)
class Example:
    """A segment whose condition is known."""

    segment: Segment
    condition: Condition
    bearing: str
    record: int


def shortest_s(recipe: Recipe, model_rate_hz: float) -> float:
    """The shortest signal, in seconds, that gives a sequence of observations."""
    if recipe.method == "chmm":
        return SAMPLE / model_rate_hz
    return max(FRAME_S, 2 * multidomain.MIN_SEGMENT / model_rate_hz)


def cut(signal: Floats, length: int, most: int) -> list[Floats]:
    """Up to `most` segments that do not overlap, spread evenly. A shorter signal gives one segment."""
    count = min(max(len(signal) // length, 1), most)
    spare = max(len(signal) - length, 0)
    return [signal[k * spare // max(count - 1, 1) :][:length] for k in range(count)]


def observe(
    recipe: Recipe, model_rate_hz: float, signal: Floats, rate_hz: float, rpm: float | None
) -> Segment | None:
    """The observations of one segment. None for a signal that is constant or not finite."""
    if rpm is not None and not 0 < rpm < 1e7:
        raise InputError(f"the speed must be a positive number of rpm, not {rpm!r}")
    if rate_hz < _SLOWEST * model_rate_hz:
        raise InputError(
            f"the model was trained at {model_rate_hz:g} Hz and cannot judge a signal sampled at "
            f"{rate_hz:g} Hz: train one that includes a record at that rate"
        )
    least = round(shortest_s(recipe, model_rate_hz) * rate_hz)
    if len(signal) < least:
        raise InputError(
            f"{len(signal)} samples are too few for this model: it needs {least} at {rate_hz:g} Hz"
        )
    with np.errstate(all="ignore"):
        samples = signal - signal.mean(dtype=np.float64)
        if not np.ptp(samples) > 0 or not 0 < samples.std() < 1e30:
            return None
        analysed_hz = model_rate_hz * (1 if recipe.paper else BAND)
        samples = resample(samples, round(len(samples) * analysed_hz / rate_hz))
        rms_g = samples.std()
        features = _singular if recipe.method == "chmm" else _multidomain
        frame_length = round(shortest_s(recipe, model_rate_hz) * analysed_hz)
        observations = features(recipe, samples, min(frame_length, len(samples)), analysed_hz)
    observations = observations[np.isfinite(observations).all(axis=1)]
    if not len(observations):
        return None
    scores = None if recipe.paper else harmonic_scores(samples / rms_g, analysed_hz)
    return Segment(observations, float(20 * np.log10(rms_g)), scores, rpm)


def _singular(recipe: Recipe, samples: Doubles, frame_length: int, rate_hz: float) -> Doubles:
    """The singular features of each frame.

    Sorted singular values do not show at which frequencies the power lies. So the default preset adds those
    of the first difference, a high-pass, and of the sum of neighbours, a low-pass.
    """
    if recipe.paper:
        return singular_features(samples.astype(np.float32), frame_length // 2, WINDOWS["paper"])
    before = np.concatenate([samples[:1], samples[:-1]])
    tilts = np.array([samples, samples - before, samples + before]) / samples.std()
    logs = np.log(singular_features(tilts.astype(np.float32), frame_length // 2, WINDOWS["default"]))
    shapes: Doubles = np.hstack(list(logs - logs[0].mean(axis=1, keepdims=True)))
    return shapes


def _multidomain(recipe: Recipe, samples: Doubles, frame_length: int, rate_hz: float) -> Doubles:
    frames = sliding_window_view(samples, frame_length)[:: frame_length // 2]
    if recipe.paper:
        return multidomain.multidomain_features(frames, rate_hz)
    features = multidomain.multidomain_features(frames / frames.std(axis=1, keepdims=True), rate_hz)
    features[:, _POSITIVE] = np.log(features[:, _POSITIVE])
    return features
