"""What one record's envelope says about each part of the bearing, from geometry and speed alone."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daqd.bearings import PART_NAMES, Bearing, Orders
from daqd.dsp.combs import Combs, find_combs, top_order
from daqd.dsp.envelope import Band, Envelopes, envelopes
from daqd.dsp.lines import Lines, find_lines
from daqd.dsp.lookalikes import (
    SHAFT_WANDER,
    from_shaft_or_mains,
    is_mirrored,
    is_overtone,
    shaft_strayed_to,
)
from daqd.dsp.shaft import shaft_among
from daqd.dsp.spectrum import Spectrum
from daqd.signals import Doubles

SPEED_DOUBT = 0.06
"""How far from the stated speed the shaft is looked for."""
SLIP = 0.015
BLIND_SLIP = 0.04
"""How far a defect's rate may lie from the geometry's when the shaft was found, and when it was not."""
LEAST_SCORE = 16.0
"""It takes two strong lines or more to reach this. docs/accuracy.md says how rarely noise does."""
LEAST_KNOCKS = 5
"""A few stray knocks make a comb too, but n of them lift it to about n times the mean power at most."""
DEEP_SURPRISE = 20.0
NAMING_DEPTH = 0.125
"""Sound bearings show combs too, from waviness and the passing of the balls, but shallow ones."""
PLAIN_FACTOR = 1.6
"""Tones that beat make deep lines, so a band that keeps its tones must show this many times the depth."""
CAGE_FACTOR = 1.4
"""Sound cages rattle once a turn too."""
FAINT = 0.2
"""Share of the naming depth under which a comb is ignored."""
RIVAL = 0.7
"""A second part with this share of the first one's strength makes the answer unclear."""
LEAST_IMPACTS = 10
IMPULSIVE_KURTOSIS = 2.0


class Comb(NamedTuple):
    """Lines at one part's rate, in one band, that chance does not explain."""

    part: str
    hz: float
    expected_hz: float
    band: Band
    depth: float
    harmonics: int
    sidebands: int
    score: float
    noise: float
    """The depth of noise in its band, which is also the doubt in `depth`."""
    place: int
    """Its index in `Evidence.depths`."""
    bearing: str | None = None
    """Which bearing the part belongs to, where a sensor hears several."""

    @property
    def strength(self) -> float:
        """Depth beyond doubt, as a multiple of what it takes to name a fault without a baseline."""
        return (
            (self.depth - self.noise) / _naming_depth(self.band) / (CAGE_FACTOR if self.part == "cage" else 1)
        )

    def __str__(self) -> str:
        sidebands = f" and {self.sidebands} sideband{'s' * (self.sidebands > 1)}" if self.sidebands else ""
        part = PART_NAMES[self.part] + (f" of bearing {self.bearing}" if self.bearing else "")
        return (
            f"{self.harmonics} harmonic{'s' * (self.harmonics != 1)}{sidebands} of {self.hz:.1f} Hz "
            f"({part}: {self.expected_hz:.1f} Hz), {self.depth:.0%} deep in the envelope of "
            f"{self.band.low_hz / 1000:.1f}-{self.band.high_hz / 1000:.1f} kHz"
        )


@dataclass(frozen=True)
class Evidence:
    combs: tuple[Comb, ...] = ()
    depths: tuple[float, ...] = ()
    """Of the best comb of every part in every band, significant or not, and never under the noise."""
    obstacle: str | None = None
    """Why damage could not have been seen."""
    oddity: str | None = None
    """What is in the envelope that no part accounts for."""

    def conclusion(self) -> tuple[str, str, Comb | None]:
        """The fault, the reason in a sentence and the comb behind it, with no baseline to go by."""
        first, rival = leaders(self.combs)
        if first is None:
            if doubt := self.obstacle or self.oddity:
                return "unclear", doubt, None
            return "none", "The envelope shows no impacts at the rate of a race, a ball or the cage.", None
        if first.strength < 1:
            return "unclear", f"Too faint to name: {first}.", first
        if rival:
            return "unclear", f"Two parts fit: {first}; and {rival}.", first
        return first.part, f"Impacts show as {first}.", first


def merged(by_bearing: Mapping[str, Evidence]) -> Evidence:
    """One sensor's evidence about each of its bearings, as one. Lines that one explains are not odd."""
    if len(by_bearing) == 1:
        return next(iter(by_bearing.values()))
    combs: list[Comb] = []
    depths: list[float] = []
    for bearing, evidence in by_bearing.items():
        combs += [comb._replace(place=len(depths) + comb.place, bearing=bearing) for comb in evidence.combs]
        depths += evidence.depths
    oddities = [evidence.oddity for evidence in by_bearing.values()]
    obstacle = next(filter(None, (evidence.obstacle for evidence in by_bearing.values())), None)
    return Evidence(tuple(combs), tuple(depths), obstacle, oddities[0] if all(oddities) else None)


def leaders(combs: Iterable[Comb]) -> tuple[Comb | None, Comb | None]:
    """The strongest comb, and another part's if it comes close."""
    best = _best(combs)
    strongest = max((comb.strength for comb in best.values()), default=0)
    # The outer race's rate is a multiple of the cage's, so a knocking cage fills that comb too.
    if "cage" in best and best["cage"].strength * CAGE_FACTOR >= RIVAL * strongest:
        return best["cage"], None
    ranked = [comb for comb in best.values() if comb.strength >= RIVAL * strongest]
    ranked = [comb for comb in ranked if not any(_outdone(comb, other) for other in ranked)]
    first, rival, *_ = *ranked, None, None
    return first, rival


def _best(combs: Iterable[Comb]) -> dict[str, Comb]:
    """Each part's strongest comb, the strongest first."""
    best: dict[str, Comb] = {}
    for comb in sorted(combs, key=lambda comb: -comb.strength):
        best.setdefault(comb.part, comb)
    return best


def _outdone(comb: Comb, other: Comb) -> bool:
    """The two share their harmonics, and the sidebands favour the other."""
    return abs(comb.hz / other.hz - 1) < 0.005 and other.score > comb.score + LEAST_SCORE


def examine(spectrum: Spectrum, shaft_hz: float | None, nominal_hz: float, bearing: Bearing) -> Evidence:
    """Search one channel for every part's comb. `shaft_hz` is the speed found in the signal, if any."""
    orders, step_hz = bearing.orders, spectrum.step_hz
    if nominal_hz * orders.outer < LEAST_IMPACTS * step_hz:
        needed_s = LEAST_IMPACTS / (nominal_hz * orders.outer)
        return Evidence(obstacle=f"The record is too short: at this speed it takes {needed_s:.2g} s or more.")
    if spectrum.rate_hz < 12 * nominal_hz * orders.inner:
        needed_hz = 12 * nominal_hz * orders.inner
        return Evidence(obstacle=f"The sample rate is too low: this speed needs {needed_hz:.0f} Hz or more.")
    top_hz = (1 + SPEED_DOUBT + SLIP) * top_order(orders) * nominal_hz
    found = envelopes(spectrum, nominal_hz * orders.inner, top_hz)
    lines = find_lines(found.power, found.averages, step_hz, max(36, int(2 * nominal_hz / step_hz)))
    speed_hz = shaft_hz or _likely_speed(lines, step_hz, nominal_hz)

    foreign = from_shaft_or_mains(lines, speed_hz, step_hz)
    slip = SLIP if shaft_hz else BLIND_SLIP
    combs = find_combs(lines.where(~foreign), found.power, step_hz, speed_hz, orders, slip)
    noise = np.array([math.sqrt(step_hz / (band.high_hz - band.low_hz)) for band in found.bands])
    significant = _significant(combs, found, noise.tolist(), speed_hz, orders)
    limits = np.array([_naming_depth(band) for band in found.bands])
    deep = (lines.power > limits[lines.row] ** 2) & (lines.surprise > DEEP_SURPRISE)
    deep &= lines.hz > orders.cage * speed_hz / 2
    obstacle = _hidden(
        lines.hz[deep & foreign], speed_hz, orders, step_hz, SHAFT_WANDER if shaft_hz else slip
    )
    first = leaders(significant)[0]
    if first and shaft_strayed_to(first.hz, spectrum, speed_hz):
        significant = ()
        obstacle = f"The speed varied too much to tell the lines of {first.hz:.1f} Hz from the shaft's."
    depths = tuple(np.maximum(combs.depth, noise).round(5).ravel().tolist())
    return Evidence(significant, depths, obstacle, _oddity(lines.where(deep & ~foreign), found))


def _likely_speed(lines: Lines, step_hz: float, nominal_hz: float) -> float:
    """A shaft may show in the envelope alone, though less surely, since sidebands make families too."""
    shaft = shaft_among(lines, step_hz, (1 - SPEED_DOUBT) * nominal_hz, (1 + SPEED_DOUBT) * nominal_hz)
    return shaft.hz if shaft else nominal_hz


def _naming_depth(band: Band) -> float:
    return NAMING_DEPTH * (1 if band.whitened else PLAIN_FACTOR)


def _significant(
    combs: Combs, found: Envelopes, noise: list[float], speed_hz: float, orders: Orders
) -> tuple[Comb, ...]:
    real = (combs.score >= LEAST_SCORE) & (combs.harmonics >= 2)
    real &= combs.depth**2 >= LEAST_KNOCKS * found.power.mean(axis=1)
    significant = []
    for place in np.flatnonzero(real).tolist():
        index, row = divmod(place, len(found.bands))
        comb = Comb(
            part=Orders._fields[index],
            expected_hz=orders[index] * speed_hz,
            band=found.bands[row],
            noise=noise[row],
            place=place,
            **{name: column.item(place) for name, column in combs._asdict().items()},
        )
        if comb.strength >= FAINT:
            significant.append(comb)
    false = [part for part, comb in _best(significant).items() if _is_lookalike(comb, found, speed_hz)]
    return tuple(comb for comb in significant if comb.part not in false)


def _is_lookalike(comb: Comb, found: Envelopes, speed_hz: float) -> bool:
    power, step_hz = found.power[comb.place % len(found.bands)], found.step_hz
    if comb.part == "cage":
        return False
    # A ball's spin does lie at half its rate of impacts, but then the cage's sidebands show too.
    spin = comb.part == "ball" and comb.sidebands >= 2
    overtone = not spin and is_overtone(comb.hz, comb.depth, power, step_hz)
    return overtone or is_mirrored(comb.hz, power, step_hz, speed_hz)


def _hidden(lines_hz: Doubles, speed_hz: float, orders: Orders, step_hz: float, share: float) -> str | None:
    """A deep line that was put down to the shaft or the mains, but could as well be a part's."""
    for part, order in zip(Orders._fields[:-1], orders, strict=False):
        hz = order * speed_hz
        if (np.abs(lines_hz - hz) <= step_hz / 2 + share * hz).any():
            return f"A shaft or mains line hides the place of the {PART_NAMES[part]}'s, at {hz:.1f} Hz."
    return None


def _oddity(deep: Lines, found: Envelopes) -> str | None:
    if len(deep.hz):
        hz = deep.hz[deep.height_db.argmax()]
        return f"A deep envelope line at {hz:.1f} Hz fits no part. Are the bearing and the speed right?"
    if found.kurtosis > IMPULSIVE_KURTOSIS:
        return "There are impacts, but they do not repeat at the rate of a race, a ball or the cage."
    return None
