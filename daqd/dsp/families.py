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
    ball_on_shaft = abs(orders.ball - round(orders.ball)) < SMEAR * orders.ball
    found = _search(
        lines.row,
        lines.hz / step_hz,
        lines.power,
        lines.significance,
        np.asarray(spectra, np.float32),
        _cell_table(spectra.shape[1] + 4 + spectra.shape[1] // 100),
        shaft_hz / step_hz,
        *_patterns(orders, shaft_found),
        ball_on_shaft,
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


@kernel
def _search(
    row_of: NDArray[np.intp],
    places: Doubles,
    powers: Doubles,
    significances: Doubles,
    spectra: Samples,
    table: NDArray[np.int32],
    shaft: float,
    slipping: Doubles,
    locked: Doubles,
    costs: Doubles,
    spacing: Doubles,
    slips: Doubles,
    ball_on_shaft: bool,
) -> Doubles:
    """Frequencies are in bins. Returns the fields of `Families`, shaped (5, parts, rows)."""
    rows, highest = len(spectra), (slipping + locked).max() * shaft
    cells = table[-1] + 2
    # Each line fills its own cell and the two beside it. The wider a cell, the more places it gives chance.
    grid, line_in = np.zeros((cells, rows), np.float32), np.empty((cells, rows), np.int32)
    for line in range(len(places)):
        cell, row = _cell(table, places[line]), row_of[line]
        value = significances[line] - math.log(3 * (CELL_STEPS + CELL_SHARE * places[line]))
        if value <= HARMONIC_COST:
            continue
        if value > SATURATED:
            value = SATURATED + math.log(value / SATURATED)
        for near in range(cell - 1, cell + 2):
            if value > grid[near, row]:
                grid[near, row], line_in[near, row] = value, line

    found = np.zeros((5, len(slipping), rows))
    members, weights = np.empty(_MEMBERS, np.int32), np.empty(_MEMBERS)
    # Finer steps than a cell at the highest member would only try the same lines again.
    fineness = 1.5 * (CELL_SHARE + CELL_STEPS / highest)
    for part in range(len(slipping)):
        cost = np.where(spacing[part] * shaft < LEAST_SPACING, np.inf, costs[part])
        moving, fixed = slipping[part] * shaft, locked[part] * shaft
        chosen = _best_cells(grid, table, moving, fixed, cost, slips[part, 0], slips[part, 1], fineness)
        for row in range(rows):
            for member in range(_MEMBERS):
                cell = chosen[row, member]
                weights[member] = min(max(grid[cell, row] - cost[member], 0), MOST_WEIGHT)
                members[member] = line_in[cell, row] if weights[member] else -1
            if weights.any():
                hidden = ball_on_shaft and part == _BALL
                figures = found[:, part, row]
                _count(figures, members, weights, places, moving, fixed, part == _CAGE)
                depths = _line_depths(members, row_of, places, powers)
                if part == _CAGE:
                    figures[2] = _cage_depth(spectra[row], figures[0]) * (figures[3] >= HARMONICS)
                    continue
                if hidden:
                    _infer_from_sidebands(depths, spectra[row], figures[0], shaft)
                    figures[3] = np.count_nonzero(depths[:HARMONICS])
                limit = MOST_OVER_FIRST * max(_depth_at(spectra[row], figures[0]), depths[0])
                for member in range(DEPTH_HARMONICS):
                    figures[2] += min(depths[member], limit) / DEPTH_HARMONICS
    return found


@kernel
def _best_cells(
    grid: Samples,
    table: NDArray[np.int32],
    moving: Doubles,
    fixed: Doubles,
    cost: Doubles,
    low: float,
    high: float,
    fineness: float,
) -> NDArray[np.int32]:
    """For each row, the members' cells at the slip whose lines weigh most."""
    rows = grid.shape[1]
    chosen, tried = np.zeros((rows, _MEMBERS), np.int32), np.zeros(_MEMBERS, np.int32)
    best, totals = np.zeros(rows, np.float32), np.empty(rows, np.float32)
    for slip in np.linspace(low, high, math.ceil((high - low) / fineness) + 1):
        totals[:] = 0
        for member in range(_MEMBERS):
            if cost[member] < np.inf:
                tried[member] = _cell(table, moving[member] * (1 + slip) + fixed[member])
                values, least = grid[tried[member]], np.float32(cost[member])
                for row in range(rows):
                    totals[row] += min(max(values[row] - least, np.float32(0)), np.float32(MOST_WEIGHT))
                    totals[row] += max(values[row] - np.float32(SATURATED), np.float32(0))
        for row in range(rows):
            if totals[row] > best[row]:
                best[row] = totals[row]
                for member in range(_MEMBERS):
                    chosen[row, member] = tried[member]
    return chosen


@kernel
def _count(
    figures: Doubles,
    members: NDArray[np.int32],
    weights: Doubles,
    places: Doubles,
    moving: Doubles,
    fixed: Doubles,
    is_cage: bool,
) -> None:
    """Fill in the rate that fits the lines best, the score, and the numbers of harmonics and sidebands."""
    measured = expected = 0.0
    for member in range(_MEMBERS):
        if weights[member]:
            measured += weights[member] * (places[members[member]] - fixed[member])
            expected += weights[member] * moving[member]
            figures[1] += weights[member]
            figures[3 if is_cage or member < HARMONICS else 4] += 1
    figures[0] = moving[0] * measured / expected


@kernel
def _line_depths(
    members: NDArray[np.int32], row_of: NDArray[np.intp], places: Doubles, powers: Doubles
) -> Doubles:
    """The depth of each member's line, together with the lines that slip has split off from it."""
    depths = np.zeros(_MEMBERS)
    for member in range(_MEMBERS):
        line = int(members[member])
        if line < 0:
            continue
        reach = (SMEAR + CELL_SHARE) * places[line] + 1.5 * CELL_STEPS
        for direction in (-1, 1):
            for other in range(line + max(direction, 0), len(places) if direction > 0 else -1, direction):
                if row_of[other] != row_of[line] or abs(places[other] - places[line]) > reach:
                    break
                depths[member] += powers[other]
    return np.sqrt(depths)


@kernel
def _depth_at(spectrum: Samples, place: float) -> float:
    """What the spectrum holds there, even if that line was put down to the shaft or the mains."""
    below = int(min(max(place, 0), len(spectrum) - 2))
    return math.sqrt(spectrum[below] + spectrum[below + 1])


@kernel
def _cage_depth(spectrum: Samples, rate: float) -> float:
    depths = np.empty(CAGE_HARMONICS)
    for h in range(CAGE_HARMONICS):
        depths[h] = _depth_at(spectrum, (h + 1) * rate)
    for _ in range(CAGE_GAPS):
        depths[depths.argmin()] = np.inf
    return float(depths.min())


@kernel
def _infer_from_sidebands(depths: Doubles, spectrum: Samples, rate: float, shaft: float) -> None:
    """A ball's harmonics can lie under the shaft's, as in a 6203. Its cage sidebands then stand for them."""
    beside = max(_depth_at(spectrum, rate - shaft), _depth_at(spectrum, rate + shaft))
    stands_out = _depth_at(spectrum, rate) > 2 * beside
    for h in range(HARMONICS):
        lower = max(depths[HARMONICS + h], depths[2 * HARMONICS + h])
        upper = max(depths[3 * HARMONICS + h], depths[4 * HARMONICS + h])
        depths[h] = stands_out * min(_depth_at(spectrum, (h + 1) * rate), 2 * min(lower, upper))
