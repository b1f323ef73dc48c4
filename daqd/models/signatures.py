"""Each fault's signature: the rate of its impacts, learned from the training data.

The shape of a spectrum depends on the individual bearing and its mounting. The rate of impacts depends only
on the geometry and the speed, so it also holds for a bearing that the model has not seen.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import PositiveFloat

from daqd.dsp.harmonic_score import RATES_HZ, STEP
from daqd.models.segments import Example, Segment
from daqd.models.stored import Stored
from daqd.signals import Doubles

LEAST_HEIGHT = 6.0
"""In multiples of the noise floor. Noise stays below 3, and a damaged bearing's intact parts reach 5."""
TOLERANCE = 0.025
"""The share by which a rate may differ, through slip and the error of a nominal speed."""
_USUAL = 0.4
"""A fault's bearings show its signature in at least this share of their segments, on average."""
_CLEARANCE = 1.1


class Signature(Stored):
    rate_hz: PositiveFloat
    height: PositiveFloat
    """What its lines must exceed: `LEAST_HEIGHT`, or more if bearings with other labels show lines there."""


class Signatures(Stored):
    rpm: PositiveFloat | None
    """The speed at which the rates hold; None unless every training record had one."""
    faults: dict[str, Signature]
    """A fault whose records show no rate of their own is left out."""

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "Signatures":
        speeds = [example.segment.rpm for example in examples if example.segment.rpm]
        rpm = float(np.median(speeds)) if len(speeds) == len(examples) else None
        scores: dict[str, dict[str, list[Doubles]]] = {example.condition.fault: {} for example in examples}
        for example in examples:
            if (segment := example.segment).harmonic_scores is not None:
                own = scores[example.condition.fault].setdefault(example.bearing, [])
                own.append(_at_speed(segment.harmonic_scores, segment.rpm, rpm))
        faults = {}
        if len(scores) > 1 and all(scores.values()):
            ceilings = {
                fault: np.max(
                    [np.percentile(_widened(np.array(rows)), 95, axis=0) for rows in own.values()], 0
                )
                for fault, own in scores.items()
            }
            for fault in sorted(scores.keys() - {"none"}):
                others = np.max([ceiling for name, ceiling in ceilings.items() if name != fault], axis=0)
                if signature := _signature([np.array(rows) for rows in scores[fault].values()], others):
                    faults[fault] = signature
        return cls(rpm=rpm, faults=faults)

    def detected(self, segment: Segment) -> list[str]:
        """The faults whose rates show in the segment, with lines over half as high as the strongest."""
        if segment.harmonic_scores is None:
            return []
        heights = _widened(_at_speed(segment.harmonic_scores, segment.rpm, self.rpm))
        found = {name: np.interp(its.rate_hz, RATES_HZ, heights) for name, its in self.faults.items()}
        found = {name: height for name, height in found.items() if height > self.faults[name].height}
        return [name for name, height in found.items() if 2 * height > max(found.values())]


def _signature(bearings: list[Doubles], others: Doubles) -> Signature | None:
    """`bearings` holds the scores (segments, rates) of each, and `others` how high other labels reach."""
    needed = np.maximum(LEAST_HEIGHT, _CLEARANCE * others)
    shares = np.mean([(_widened(scores) > needed).mean(axis=0) for scores in bearings], axis=0)
    # The mean of logarithms prefers a rate that all bearings show to one that is strong in only one.
    merit = np.mean([np.log(np.maximum(scores, 1)).mean(axis=0) for scores in bearings], axis=0)
    best = int(np.where(shares >= _USUAL, merit, -np.inf).argmax())
    if shares[best] < _USUAL:
        return None
    # The best may be a harmonic. Its fundamental is less likely to meet a line of another part.
    lower = (best - round(np.log(harmonic) / STEP) for harmonic in (4, 3, 2))
    as_good = (shares >= 0.8 * shares[best]) & (_widened(merit) >= 0.8 * merit[best])
    best = next((k for k in lower if k >= 0 and as_good[k]), best)
    return Signature(rate_hz=RATES_HZ[best], height=needed[best])


def _at_speed(row: Doubles, rpm: float | None, reference_rpm: float | None) -> Doubles:
    ratio = rpm / reference_rpm if rpm and reference_rpm else 1.0
    moved = np.arange(len(row)) + round(np.log(ratio) / STEP)
    return np.where((moved >= 0) & (moved < len(row)), row.take(moved, mode="clip"), 0)


def _widened(scores: Doubles) -> Doubles:
    reach = round(TOLERANCE / STEP)
    padded = np.pad(scores, [(0, 0)] * (scores.ndim - 1) + [(reach, reach)])
    widened: Doubles = sliding_window_view(padded, 2 * reach + 1, axis=-1).max(axis=-1)
    return widened
