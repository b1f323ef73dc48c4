"""Harmonic families in envelope spectra: a defect's harmonics and sidebands, all at one slip."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daqd.bearings import Orders
from daqd.compiled import kernel
from daqd.dsp.lines import Lines
from daqd.signals import Doubles, Floats, Samples

HARMONICS = 5
DEPTH_HARMONICS = 3
SIDEBANDS = (-2, -1, 1, 2)
CAGE_HARMONICS = 12
"""The cage's harmonics that are tested. A damaged ball gives the low ones too, but not the high ones."""
CAGE_GAPS = 2
CAGE_SLIP = (-0.06, 0.035)
"""How far the cage's speed may lie from the geometry's. Skidding slows it, and a contact angle speeds it."""
BALL_SLIP = (-0.03, 0.02)
SPEED_ERROR = 0.04
"""Every rate may also be this far off when the shaft's speed is only stated."""
SMEAR = 0.005
"""Slip that comes and goes spreads a harmonic over the lines within this share of it."""
MOST_OVER_FIRST = 1.25
"""No harmonic of a train of impacts is much deeper than the first."""
HARMONIC_COST = 3.0
SIDEBAND_COST = 4.5
"""The significance that a line must pass to count. Sidebands are many, so chance fills them more often."""
MOST_WEIGHT = 9.0
"""No line counts for more, so that one strong tone is never a family."""
SATURATED = SIDEBAND_COST + MOST_WEIGHT
"""Beyond this significance a line counts only by its logarithm, to choose between slips that fit alike."""
LEAST_SPACING = 2.5
"""Members that are fewer bins apart cannot be told apart, and would count one line several times."""
CELL_STEPS = 0.4
CELL_SHARE = 0.001
"""Lines are matched on a grid whose cells are this many bins wide, plus this share of their frequency."""
FINE = 8
_MEMBERS = HARMONICS * (1 + len(SIDEBANDS))
_BALL, _CAGE = Orders._fields.index("ball"), Orders._fields.index("cage")


class Families(NamedTuple):
    """The best family of each part in each row. Every array is shaped (parts, rows), parts as in `Orders`."""

    hz: Doubles
    score: Doubles
    """The summed weights of its lines."""
    depth: Doubles
    """Mean of the first three harmonics; for the cage, what all but CAGE_GAPS of its harmonics reach."""
    harmonics: Doubles
    sidebands: Doubles


class _Patterns(NamedTuple):
    """Where each part's lines lie, in orders. The arrays are shaped (parts, members), harmonics first."""

    slipping: Doubles
    """The share of a member's order that moves with the part's slip."""
    locked: Doubles
    """The share that keeps step with the shaft."""
    cost: Doubles
    """Infinite for a member that the part does not have."""
    spacing: Doubles
    """Orders to the next member."""
    slips: Doubles
    """The least and the most slip of each part, shaped (parts, 2)."""


@lru_cache(maxsize=16)
def top_order(orders: Orders) -> float:
    """The highest line of any family without slip, in multiples of the shaft speed."""
    return float(_patterns(orders, False).slipping.max())


def slip_range(orders: Orders, part: str, shaft_found: bool) -> tuple[float, float]:
    """How far below and above the geometry's rate a part's family is looked for, as shares of it."""
    low, high = _patterns(orders, shaft_found).slips[Orders._fields.index(part)].tolist()
    return low, high


def find_families(
    lines: Lines, spectra: Floats, step_hz: float, shaft_hz: float, orders: Orders, shaft_found: bool
) -> Families:
    """Try every slip of each part on the lines of envelope spectra shaped (rows, bins)."""
    shaft, patterns = shaft_hz / step_hz, _patterns(orders, shaft_found)
    found = np.zeros((len(Families._fields), len(orders), len(spectra)))
    _search(
        found,
        lines.row,
        lines.hz / step_hz,
        lines.power,
        lines.significance,
        np.asarray(spectra, np.float32),
        _cell_table(spectra.shape[1] + 4 + spectra.shape[1] // 100),
        shaft,
        patterns.slipping * shaft,
        patterns.locked * shaft,
        np.where(patterns.spacing * shaft < LEAST_SPACING, np.inf, patterns.cost),
        patterns.slips,
        # Finer steps of slip than a cell at the highest member would only try the same lines again.
        1.5 * (CELL_SHARE + CELL_STEPS / (top_order(orders) * shaft)),
        abs(orders.ball - round(orders.ball)) < SMEAR * orders.ball,
    )
    found[0] *= step_hz
    return Families(*found)


@lru_cache(maxsize=16)
def _patterns(orders: Orders, shaft_found: bool) -> _Patterns:
    h, side = (grid.ravel() for grid in np.meshgrid(range(1, HARMONICS + 1), (0, *SIDEBANDS)))
    cage_h = np.arange(1, _MEMBERS + 1)
    slipping = np.array(
        [
            h * orders.outer,
            h * orders.inner,
            h * orders.ball + side * orders.cage,
            np.minimum(cage_h, CAGE_HARMONICS) * orders.cage,
        ]
    )
    # A flaw on the rotating ring passes through the load zone with the shaft, and a ball with the cage.
    rotating = Orders._fields.index(orders.rotating)
    locked, spacing = np.zeros_like(slipping), np.array(orders)[:, None] * np.ones(_MEMBERS)
    cost = np.tile(np.where(side == 0, HARMONIC_COST, np.inf), (len(orders), 1))
    locked[rotating] = side
    for part, sideband_spacing in (rotating, 1.0), (_BALL, orders.cage):
        cost[part, side != 0], spacing[part, side != 0] = SIDEBAND_COST, sideband_spacing
    cost[_CAGE, :CAGE_HARMONICS] = HARMONIC_COST
    # The two races' rates add up to the number of elements, so what one loses by slip the other gains.
    slips = np.array([CAGE_SLIP, CAGE_SLIP, BALL_SLIP, CAGE_SLIP])
    slips[rotating] = -np.array(CAGE_SLIP[::-1]) * orders[1 - rotating] / orders[rotating]
    slips = slips.clip(-0.06, 0.06)
    if shaft_found:
        return _Patterns(slipping, locked, cost, spacing, slips)
    slips = np.stack([np.minimum(slips[:, 0], -SPEED_ERROR), np.maximum(slips[:, 1], SPEED_ERROR)], axis=1)
    return _Patterns(slipping + locked, 0 * locked, cost, spacing, slips)


@lru_cache(maxsize=8)
def _cell_table(bins: int) -> NDArray[np.int32]:
    """The grid's cell at each 1 / FINE of a bin."""
    places = (np.arange(FINE * bins) + 0.5) / FINE
    return (np.log1p(places * CELL_SHARE / CELL_STEPS) / CELL_SHARE + 2).astype(np.int32)


@kernel
def _cell(table: NDArray[np.int32], place: float) -> int:
    return int(table[min(int(abs(place) * FINE), len(table) - 1)])


# The kernels use loops and no array expressions, which would take several times as long to compile.


@kernel
def _search(
    found: Doubles,
    row_of: NDArray[np.intp],
    places: Doubles,
    powers: Doubles,
    significances: Doubles,
    spectra: Samples,
    table: NDArray[np.int32],
    shaft: float,
    moving: Doubles,
    fixed: Doubles,
    costs: Doubles,
    slips: Doubles,
    fineness: float,
    ball_on_shaft: bool,
) -> None:
    """Fill `found` with the fields of `Families`. Frequencies are in bins; see also `_Patterns`."""
    rows, cells = len(spectra), np.int64(table[-1]) + 2
    # Each line fills its own cell and the two beside it. The wider a cell, the more places it gives chance.
    grid, line_in = np.zeros((cells, rows), np.float32), np.zeros((cells, rows), np.int32)
    for line in range(len(places)):
        cell, row = _cell(table, places[line]), row_of[line]
        value = significances[line] - math.log(3 * (CELL_STEPS + CELL_SHARE * places[line]))
        if value > SATURATED:
            value = SATURATED + math.log(value / SATURATED)
        for near in range(cell - 1, cell + 2):
            if value > grid[near, row]:
                grid[near, row], line_in[near, row] = value, line

    members, weights, depths = np.zeros(_MEMBERS, np.int32), np.zeros(_MEMBERS), np.zeros(_MEMBERS)
    for part in range(len(moving)):
        chosen = _best_cells(grid, table, moving[part], fixed[part], costs[part], slips[part], fineness)
        for row in range(rows):
            score = 0.0
            for member in range(_MEMBERS):
                cell = chosen[row, member]
                weights[member] = min(max(grid[cell, row] - costs[part, member], 0.0), MOST_WEIGHT)
                members[member] = line_in[cell, row] if weights[member] else -1
                score += weights[member]
            if not score:
                continue
            rate, harmonics, sidebands = _count(members, weights, places, moving[part], fixed[part], part)
            if part == _CAGE:
                depth = _cage_depth(spectra[row], rate) if harmonics >= HARMONICS else 0.0
            else:
                _line_depths(depths, members, row_of, places, powers)
                if ball_on_shaft and part == _BALL:
                    harmonics = _infer_from_sidebands(depths, spectra[row], rate, shaft)
                depth, limit = 0.0, MOST_OVER_FIRST * max(_depth_at(spectra[row], rate), depths[0])
                for member in range(DEPTH_HARMONICS):
                    depth += min(depths[member], limit) / DEPTH_HARMONICS
            found[0, part, row], found[1, part, row], found[2, part, row] = rate, score, depth
            found[3, part, row], found[4, part, row] = harmonics, sidebands


@kernel
def _best_cells(
    grid: Samples,
    table: NDArray[np.int32],
    moving: Doubles,
    fixed: Doubles,
    cost: Doubles,
    slips: Doubles,
    fineness: float,
) -> NDArray[np.int32]:
    """For each row, the members' cells at the slip whose lines weigh most."""
    rows, steps = grid.shape[1], math.ceil((slips[1] - slips[0]) / fineness)
    chosen, tried = np.zeros((rows, _MEMBERS), np.int32), np.zeros(_MEMBERS, np.int32)
    best, totals = np.zeros(rows, np.float32), np.zeros(rows, np.float32)
    for step in range(steps + 1):
        slip = slips[0] + (slips[1] - slips[0]) * step / steps
        for member in range(_MEMBERS):
            if cost[member] < np.inf:
                cell = tried[member] = _cell(table, moving[member] * (1 + slip) + fixed[member])
                least = np.float32(cost[member])
                for row in range(rows):
                    totals[row] += min(max(grid[cell, row] - least, np.float32(0)), np.float32(MOST_WEIGHT))
                    totals[row] += max(grid[cell, row] - np.float32(SATURATED), np.float32(0))
        for row in range(rows):
            if totals[row] > best[row]:
                best[row] = totals[row]
                for member in range(_MEMBERS):
                    chosen[row, member] = tried[member]
            totals[row] = 0
    return chosen


@kernel
def _count(
    members: NDArray[np.int32], weights: Doubles, places: Doubles, moving: Doubles, fixed: Doubles, part: int
) -> tuple[float, int, int]:
    """The rate that fits the lines best, and the numbers of harmonics and of sidebands."""
    measured = expected = 0.0
    harmonics = sidebands = 0
    for member in range(_MEMBERS):
        if weights[member]:
            measured += weights[member] * (places[members[member]] - fixed[member])
            expected += weights[member] * moving[member]
            if part == _CAGE or member < HARMONICS:
                harmonics += 1
            else:
                sidebands += 1
    return moving[0] * measured / expected, harmonics, sidebands


@kernel
def _line_depths(
    depths: Doubles, members: NDArray[np.int32], row_of: NDArray[np.intp], places: Doubles, powers: Doubles
) -> None:
    """Fill in the depth of each member's line, together with the lines that slip has split off from it."""
    for member in range(_MEMBERS):
        line, power = int(members[member]), 0.0
        if line >= 0:
            reach = (SMEAR + CELL_SHARE) * places[line] + 1.5 * CELL_STEPS
            for direction in (-1, 1):
                for other in range(line + max(direction, 0), len(places) if direction > 0 else -1, direction):
                    if row_of[other] != row_of[line] or abs(places[other] - places[line]) > reach:
                        break
                    power += powers[other]
        depths[member] = math.sqrt(power)


@kernel
def _depth_at(spectrum: Samples, place: float) -> float:
    """What the spectrum holds there, even if that line was put down to the shaft or the mains."""
    below = int(min(max(place, 0.0), len(spectrum) - 2.0))
    return math.sqrt(spectrum[below] + spectrum[below + 1])


@kernel
def _cage_depth(spectrum: Samples, rate: float) -> float:
    """The greatest depth that all but CAGE_GAPS of the harmonics reach."""
    reached = 0.0
    for h in range(1, CAGE_HARMONICS + 1):
        depth, shallower = _depth_at(spectrum, h * rate), 0
        for other in range(1, CAGE_HARMONICS + 1):
            shallower += _depth_at(spectrum, other * rate) < depth
        if shallower <= CAGE_GAPS:
            reached = max(reached, depth)
    return reached


@kernel
def _infer_from_sidebands(depths: Doubles, spectrum: Samples, rate: float, shaft: float) -> int:
    """A ball's harmonics can lie under the shaft's, as in a 6203. Its cage sidebands then stand for them.

    Returns the number of harmonics that they show.
    """
    beside = max(_depth_at(spectrum, rate - shaft), _depth_at(spectrum, rate + shaft))
    stands_out, shown = _depth_at(spectrum, rate) > 2 * beside, 0
    for h in range(HARMONICS):
        lower = max(depths[HARMONICS + h], depths[2 * HARMONICS + h])
        upper = max(depths[3 * HARMONICS + h], depths[4 * HARMONICS + h])
        depths[h] = stands_out * min(_depth_at(spectrum, (h + 1) * rate), 2 * min(lower, upper))
        shown += depths[h] > 0
    return shown
