"""Combs in envelope spectra: a defect's harmonics and sidebands, at one slip."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daqd.bearings import Orders
from daqd.dsp.lines import Lines
from daqd.signals import Doubles, Floats

HARMONICS = 5
DEPTH_HARMONICS = 3
SMEAR = 0.005
"""Slip that comes and goes spreads a harmonic over the lines within this share of it."""
MOST_OVER_FIRST = 1.25
CAGE_HARMONICS = 12
"""A damaged ball also swells once per turn of the cage. Only sharp knocks reach the high harmonics."""
CAGE_GAPS = 2
SIDEBANDS = (-2, -1, 1, 2)
HARMONIC_COST = 3.0
SIDEBAND_COST = 4.5
"""Surprise that a line must pass to count. Sidebands are many, so chance fills them more often."""
MOST_WEIGHT = 9.0
"""No line counts for more, so that one strong tone is never a comb."""
LEAST_SPACING = 2.5
CELL_STEPS = 0.4
CELL_SHARE = 0.001
"""Lines are matched on a grid whose cells are this many steps wide, plus this share of their frequency."""
_BALL, _CAGE = Orders._fields.index("ball"), Orders._fields.index("cage")


class Combs(NamedTuple):
    """The best comb of each part in each row. Every array is shaped (parts, rows), parts as in `Orders`."""

    hz: Doubles
    score: Doubles
    """Summed weight of its lines."""
    depth: Doubles
    """Mean of the first three harmonics; for the cage, what all but CAGE_GAPS of its harmonics reach."""
    harmonics: NDArray[np.intp]
    sidebands: NDArray[np.intp]


class _Teeth(NamedTuple):
    """Where a part's lines lie in orders, shaped (parts, 25), and which of them are harmonics or in use."""

    order: Doubles
    harmonic: NDArray[np.bool_]
    cost: NDArray[np.float32]
    spacing: Doubles
    """Orders to the next tooth."""


def top_order(orders: Orders) -> float:
    """The highest line of any comb, in multiples of the shaft speed."""
    return float(_teeth(orders).order.max())


def find_combs(
    lines: Lines, spectra: Floats, step_hz: float, shaft_hz: float, orders: Orders, slip: float
) -> Combs:
    """Try every rate within a share `slip` of each part's own, on the lines of envelope spectra."""
    teeth, rows = _teeth(orders), np.arange(len(spectra))
    # Teeth too close to tell apart would count one line several times.
    cost = np.where(teeth.spacing * shaft_hz < LEAST_SPACING * step_hz, np.float32(np.inf), teeth.cost)
    # Finer steps than a cell at the highest tooth would only try the same lines again.
    fineness = 1.5 * (CELL_SHARE + CELL_STEPS * step_hz / (shaft_hz * top_order(orders)))
    speeds = shaft_hz * np.linspace(1 - slip, 1 + slip, 2 * math.ceil(slip / fineness) + 1)
    grid = _Grid(lines, len(rows), step_hz, (1 + slip + SMEAR) * shaft_hz * top_order(orders))
    cells = grid.cell(teeth.order[..., None] * speeds)
    weights = np.clip(grid.surprise.take(cells, axis=0) - cost[..., None, None], 0, MOST_WEIGHT)
    cells = np.take_along_axis(cells, weights.sum(axis=1).argmax(axis=1)[:, None], axis=2)

    weight = np.clip(grid.surprise[cells, rows] - cost[..., None], 0, MOST_WEIGHT)
    hz, lit = grid.hz[cells, rows], weight > 0
    speed_hz = (weight * hz).sum(axis=1) / ((weight * teeth.order[..., None]).sum(axis=1) + 1e-30)
    harmonics = (lit & teeth.harmonic[..., None]).sum(axis=1)
    sidebands = lit.sum(axis=1) - harmonics
    depths = np.sqrt(grid.power_around(hz)) * lit

    def unmasked_at(order: Doubles, speed_hz: Doubles) -> Floats:
        """What the spectra hold there, be it a line that was put down to the shaft or the mains."""
        below = np.clip(order[..., None] * speed_hz / step_hz, 0, spectra.shape[1] - 2).astype(np.intp)
        return np.sqrt(spectra[rows, below] + spectra[rows, below + 1])

    unmasked = unmasked_at(teeth.order[:, :CAGE_HARMONICS], speed_hz[:, None])
    if abs(orders.ball - round(orders.ball)) < SMEAR * orders.ball:
        # This ball's harmonics lie under the shaft's, as in a 6203, but the cage's sidebands betray them.
        lower, upper = depths[_BALL, HARMONICS:].reshape(2, 2, HARMONICS, -1).max(axis=1)
        depths[_BALL, :HARMONICS] = np.minimum(unmasked[_BALL, :HARMONICS], 2 * np.minimum(lower, upper))
        neighbours = unmasked_at(orders.ball + np.array([-1.0, 1.0]), speed_hz[_BALL])
        depths[_BALL] *= unmasked[_BALL, 0] > 2 * neighbours.max(axis=0)
        harmonics[_BALL] = np.count_nonzero(depths[_BALL, :HARMONICS], axis=0)
    # No harmonic of a train of impacts is much deeper than the first.
    limit = MOST_OVER_FIRST * np.maximum(unmasked[:, 0], depths[:, 0])
    depth = np.minimum(depths[:, :DEPTH_HARMONICS], limit[:, None]).mean(axis=1)
    depth[_CAGE] = np.sort(unmasked[_CAGE], axis=0)[CAGE_GAPS] * (harmonics[_CAGE] >= HARMONICS)
    return Combs(speed_hz * np.array(orders)[:, None], weight.sum(axis=1), depth, harmonics, sidebands)


class _Grid:
    """Lines laid out by (cell, row). Each fills its own cell and the two beside it."""

    def __init__(self, lines: Lines, rows: int, step_hz: float, top_hz: float) -> None:
        self._scale = CELL_SHARE / (CELL_STEPS * step_hz)
        shape = (int(self.cell(lines.hz.max(initial=top_hz) * (1 + SMEAR))) + 3, rows)
        places = self.cell(lines.hz) * rows + lines.row
        self._sums = np.bincount(places, lines.power, shape[0] * rows).reshape(shape).cumsum(axis=0)
        # The wider a cell, the more places it gives chance.
        surprise = lines.surprise - np.log(3 * CELL_STEPS * (1 + self._scale * lines.hz))
        weakest_first = np.argsort(surprise)[:, None]
        places = places[weakest_first] + [-rows, 0, rows]
        self.surprise, self.hz = np.zeros((2, *shape), np.float32)
        self.surprise.ravel()[places] = surprise[weakest_first]
        self.hz.ravel()[places] = lines.hz[weakest_first]

    def cell(self, hz: Floats) -> NDArray[np.intp]:
        return np.asarray(np.log1p(hz * self._scale) / CELL_SHARE + 2, np.intp)

    def power_around(self, hz: Floats) -> Doubles:
        """Summed over the lines near frequencies shaped (..., rows)."""
        rows = np.arange(hz.shape[-1])
        below, above = self.cell(hz * (1 - SMEAR)) - 2, self.cell(hz * (1 + SMEAR)) + 1
        power: Doubles = self._sums[above, rows] - self._sums[below, rows]
        return power


@lru_cache(maxsize=8)
def _teeth(orders: Orders) -> _Teeth:
    h, side = (grid.ravel() for grid in np.meshgrid(range(1, HARMONICS + 1), (0, *SIDEBANDS)))
    count = np.arange(1, len(h) + 1)
    # An inner-race flaw passes through the load zone with the shaft, and a ball with the cage.
    order = np.array(
        [
            h * orders.outer,
            h * orders.inner + side,
            h * orders.ball + side * orders.cage,
            np.minimum(count, CAGE_HARMONICS) * orders.cage,
        ]
    )
    harmonic = np.array([side == 0, side == 0, side == 0, count <= CAGE_HARMONICS])
    cost = np.where(harmonic, HARMONIC_COST, [[np.inf], [SIDEBAND_COST], [SIDEBAND_COST], [np.inf]])
    spacing = np.where(harmonic, np.array(orders)[:, None], np.array([[1], [1], [orders.cage], [1]]))
    return _Teeth(np.abs(order), harmonic, cost.astype(np.float32), spacing)
