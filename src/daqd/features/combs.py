"""Combs in envelope spectra: a defect's harmonics and sidebands, at one slip."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daqd.bearings import Orders
from daqd.features.lines import Lines
from daqd.signals import Doubles, Floats

HARMONICS = 5
DEPTH_HARMONICS = 3
SMEAR = 0.005
"""Slip that comes and goes spreads a harmonic over the lines within this share of it."""
MOST_OVER_FIRST = 1.25
CAGE_HARMONICS = 12
LEAST_CAGE_HARMONICS = 8
"""A damaged ball also swells once per turn of the cage. Only sharp knocks reach the high harmonics."""
SIDEBANDS = (-2, -1, 1, 2)
HARMONIC_COST = 3.0
SIDEBAND_COST = 4.5
"""Surprise that a line must pass to count. Sidebands are many, so chance fills them more often."""
MOST_WEIGHT = 9.0
"""No line counts for more, so that one strong tone is never a comb."""
CELL_STEPS = 0.4
CELL_SHARE = 0.001
"""Lines are matched on a grid whose cells are this many steps wide, plus this share of their frequency."""


class Combs(NamedTuple):
    """The best comb of each part in each row. Every array is shaped (parts, rows), parts as in `Orders`."""

    hz: Doubles
    score: Doubles
    """Summed weight of its lines."""
    depth: Doubles
    """Mean of the first three harmonics; for the cage, what LEAST_CAGE_HARMONICS of them reach."""
    harmonics: NDArray[np.intp]
    sidebands: NDArray[np.intp]


class _Teeth(NamedTuple):
    """Where a part's lines lie in orders, shaped (parts, 25), and which of them are harmonics or in use."""

    order: Doubles
    harmonic: NDArray[np.bool_]
    cost: NDArray[np.float32]


def top_order(orders: Orders) -> float:
    """The highest line of any comb, in multiples of the shaft speed."""
    return float(_teeth(orders).order.max())


def find_combs(
    lines: Lines, spectra: Floats, step_hz: float, shaft_hz: float, orders: Orders, slip: float
) -> Combs:
    """Try every rate within a share `slip` of each part's own, on the lines of envelope spectra."""
    teeth, rows = _teeth(orders), np.arange(len(spectra))
    # Finer steps than a cell at the highest tooth would only try the same lines again.
    fineness = 1.5 * (CELL_SHARE + CELL_STEPS * step_hz / (shaft_hz * top_order(orders)))
    speeds = shaft_hz * np.linspace(1 - slip, 1 + slip, 2 * math.ceil(slip / fineness) + 1)
    grid = _Grid(lines, len(rows), step_hz, (1 + slip + SMEAR) * shaft_hz * top_order(orders))
    cells = grid.cell(teeth.order[..., None] * speeds)
    weights = np.clip(grid.surprise.take(cells, axis=0) - teeth.cost[..., None, None], 0, MOST_WEIGHT)
    cells = np.take_along_axis(cells, weights.sum(axis=1).argmax(axis=1)[:, None], axis=2)

    weight = np.clip(grid.surprise[cells, rows] - teeth.cost[..., None], 0, MOST_WEIGHT)
    hz, lit = grid.hz[cells, rows], weight > 0
    speed_hz = (weight * hz).sum(axis=1) / ((weight * teeth.order[..., None]).sum(axis=1) + 1e-30)
    comb_hz = speed_hz * np.array(orders)[:, None]
    depths = np.sqrt(grid.power_around(hz[:, :CAGE_HARMONICS])) * lit[:, :CAGE_HARMONICS]
    # No harmonic of a train of impacts is much deeper than the first, be that hidden under a shaft line.
    first = np.clip(np.rint(comb_hz / step_hz).astype(np.intp), 1, spectra.shape[1] - 2)
    first_depth = np.sqrt(spectra[rows[:, None], first[..., None] + [-1, 0, 1]].sum(axis=-1))
    limit = MOST_OVER_FIRST * np.maximum(first_depth, depths[:, 0])
    depth = np.minimum(depths[:, :DEPTH_HARMONICS], limit[:, None]).mean(axis=1)
    depth[-1] = np.sort(depths[-1], axis=0)[-LEAST_CAGE_HARMONICS]
    harmonics = (lit & teeth.harmonic[..., None]).sum(axis=1)
    return Combs(comb_hz, weight.sum(axis=1), depth, harmonics, lit.sum(axis=1) - harmonics)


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
        return (np.log1p(hz * self._scale) / CELL_SHARE + 2).astype(np.intp)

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
    return _Teeth(np.abs(order), harmonic, cost.astype(np.float32))
