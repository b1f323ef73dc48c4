"""The search of one channel's envelope spectra for each part's pattern, from geometry and speed alone."""

import math
from typing import NamedTuple

import numpy as np

from daqd.bearings import Bearing, Orders
from daqd.diagnosis.ball_bursts import ball_bursts
from daqd.diagnosis.evidence import (
    NAMING_DEPTH,
    Evidence,
    HarmonicFamily,
    best_by_part,
    leaders,
)
from daqd.diagnosis.other_impacts import other_impacts
from daqd.dsp.envelope import Band, Envelopes, envelopes
from daqd.dsp.families import SMEAR, SPEED_ERROR, find_families, top_order
from daqd.dsp.lines import Lines, find_lines
from daqd.dsp.rejection import from_shaft_or_mains, is_mirrored, is_overtone
from daqd.dsp.shaft import SPEED_TOLERANCE, shaft_among
from daqd.dsp.spectrum import Spectrum

USUAL_SLIP = 0.015
UNUSUAL_SLIP_FACTOR = 1.5
"""How much deeper a family must be when it lies a further 1% or more from the geometry's rate."""
ACCUMULATED_SLIP = 0.02
LEAST_SCORE = 16.0
"""It takes two strong lines or more to reach this.
docs/benchmarks/diagnosis-accuracy.md says how rarely noise does."""
LEAST_KNOCKS = 5
"""The fewest impacts that count. A family made by n stray knocks reaches at most n times the mean power."""
FAINT = 0.2
"""The strength under which a family is ignored."""
LEAST_IMPACTS = 10


class Examination(NamedTuple):
    evidence: Evidence
    shaft_hz: float
    """The speed from which the parts' rates were reckoned."""
    envelopes: Envelopes | None = None
    """None when the record could not be examined."""


def examine(spectrum: Spectrum, shaft_hz: float | None, nominal_hz: float, bearing: Bearing) -> Examination:
    """`shaft_hz` is the speed that a tachometer or the spectrum shows, if any."""
    orders, step_hz = bearing.orders, spectrum.step_hz
    if obstacle := _unfit_record(spectrum, nominal_hz, orders):
        return Examination(Evidence(obstacle=obstacle), shaft_hz or nominal_hz)
    found = envelopes_for(spectrum, nominal_hz, orders)
    lines = find_lines(found.power, found.averages, step_hz, max(36, int(2 * nominal_hz / step_hz)))
    speed_hz = shaft_hz or _likely_speed(lines, step_hz, nominal_hz)
    locked = from_shaft_or_mains(lines, speed_hz, step_hz)
    shaft_found = shaft_hz is not None
    families, depths, scores = _families(lines.where(~locked), found, speed_hz, orders, shaft_found)
    obstacle = oddity = bursts = None
    first, rival = leaders(families)
    if first is None or first.strength < 1:
        obstacle, oddity = other_impacts(lines, locked, found, speed_hz, orders, families, shaft_found)
    if first is None or first.strength < 1 or (rival and "ball" in (first.part, rival.part)):
        bursts = ball_bursts(lines, locked, found, speed_hz, orders)
    return Examination(Evidence(families, depths, obstacle, oddity, bursts, scores), speed_hz, found)


def envelopes_for(
    spectrum: Spectrum, nominal_hz: float, orders: Orders, band: Band | None = None
) -> Envelopes:
    """Envelope spectra that reach the highest line of any part."""
    top_hz = (1 + SPEED_TOLERANCE + USUAL_SLIP) * top_order(orders) * nominal_hz
    return envelopes(spectrum, nominal_hz * orders.inner, top_hz, band)


def _unfit_record(spectrum: Spectrum, nominal_hz: float, orders: Orders) -> str | None:
    needed_s, needed_hz = LEAST_IMPACTS / (nominal_hz * orders.outer), 12 * nominal_hz * orders.inner
    if needed_s * spectrum.step_hz > 1:
        return f"The record is too short: at this speed it takes {needed_s:.2g} s or more."
    if spectrum.rate_hz < needed_hz:
        return f"The sample rate is too low: this speed needs {needed_hz:.0f} Hz or more."
    return None


def _likely_speed(lines: Lines, step_hz: float, nominal_hz: float) -> float:
    """A shaft may show in the envelope alone, though less surely, since sidebands make families too."""
    low_hz, high_hz = (1 - SPEED_TOLERANCE) * nominal_hz, (1 + SPEED_TOLERANCE) * nominal_hz
    shaft = shaft_among(lines, step_hz, low_hz, high_hz)
    return shaft.hz if shaft else nominal_hz


def _families(
    lines: Lines, found: Envelopes, speed_hz: float, orders: Orders, shaft_found: bool
) -> tuple[tuple[HarmonicFamily, ...], tuple[float, ...], tuple[float, ...]]:
    """`Evidence.families`, `Evidence.depths` and `Evidence.scores`."""
    best = find_families(lines, found.power, found.step_hz, speed_hz, orders, shaft_found)
    noise = [math.sqrt(found.step_hz / (band.high_hz - band.low_hz)) for band in found.bands]
    families, scores = [], [0.0] * best.score.size
    places = np.flatnonzero(best.depth >= FAINT * NAMING_DEPTH).tolist()
    figures = np.reshape(best, (len(best), -1)).T[places].tolist()
    least_power = (found.power.sum(axis=1) * (LEAST_KNOCKS / found.power.shape[1])).tolist()
    for place, (hz, score, depth, harmonics, sidebands) in zip(places, figures, strict=True):
        index, row = divmod(place, len(found.bands))
        expected_hz = orders[index] * speed_hz
        slip = abs(hz / expected_hz - 1)
        # Sidebands and unusual slips fit the shaft's harmonics by chance too often to be accumulated.
        if slip <= ACCUMULATED_SLIP:
            scores[place] = score * harmonics / max(harmonics + sidebands, 1)
        if score < LEAST_SCORE or harmonics < 2 or depth**2 < least_power[row]:
            continue
        beyond = slip - (USUAL_SLIP if shaft_found else SPEED_ERROR)
        family = HarmonicFamily(
            Orders._fields[index],
            round(hz, 4),
            round(expected_hz, 4),
            found.bands[row],
            round(depth, 5),
            int(harmonics),
            int(sidebands),
            round(score, 1),
            round(noise[row], 5),
            place,
            slip_factor=round(1 + (UNUSUAL_SLIP_FACTOR - 1) * min(max(beyond / 0.01, 0), 1), 3),
        )
        if family.strength >= FAINT:
            families.append(family)
    depths = tuple(np.maximum(best.depth, noise).round(5).ravel().tolist())
    kept = _without_lookalikes(families, found, speed_hz)
    for place in {family.place for family in families} - {family.place for family in kept}:
        scores[place] = 0.0
    rows = len(found.bands)
    return kept, depths, tuple(round(max(scores[at : at + rows]), 1) for at in range(0, len(scores), rows))


def _without_lookalikes(
    families: list[HarmonicFamily], found: Envelopes, speed_hz: float
) -> tuple[HarmonicFamily, ...]:
    """Families are dropped, the deepest first, until each part's strongest passes the rejection rules."""
    best = best_by_part(families)
    for part in sorted(best, key=lambda part: -best[part].depth):
        while (suspect := best.get(part)) and (
            _is_lookalike(suspect, found, speed_hz)
            or any(_is_sideband(suspect, other, speed_hz, found.step_hz) for other in best.values())
        ):
            reach_hz = SMEAR * suspect.hz + found.step_hz / 2
            families = [f for f in families if f.part != part or abs(f.hz - suspect.hz) > reach_hz]
            best = best_by_part(families)
    return tuple(families)


def _is_lookalike(family: HarmonicFamily, found: Envelopes, speed_hz: float) -> bool:
    power, step_hz = found.power[family.place % len(found.bands)], found.step_hz
    if family.part == "cage":
        return False
    # A ball's spin does lie at half its rate of impacts, but then the cage's sidebands show too.
    spin = family.part == "ball" and family.sidebands >= 2
    overtone = not spin and is_overtone(family.hz, family.depth, power, step_hz, family.harmonics)
    return overtone or is_mirrored(family.hz, power, step_hz, speed_hz)


def _is_sideband(family: HarmonicFamily, other: HarmonicFamily, speed_hz: float, step_hz: float) -> bool:
    """Whether its rate lies one to three turns of the shaft beside that of a deeper family."""
    if "cage" in (family.part, other.part):
        return False
    if other.strength * other.slip_factor <= family.strength * family.slip_factor:
        return False
    turns = round((family.hz - other.hz) / speed_hz)
    off_hz = abs(family.hz - other.hz - turns * speed_hz)
    return 1 <= abs(turns) <= 3 and off_hz <= SMEAR * family.hz + step_hz / 4
