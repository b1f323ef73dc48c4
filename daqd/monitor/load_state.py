"""Which nominal load the machine is under, from its load channel."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from daqd.monitor.measurement import Loads
from daqd.monitor.operating_points import Load
from daqd.monitor.readings import spread
from daqd.monitor.windows import NO_TIME, Elapsed, Window
from daqd.payloads import Reading

TOLERANCE = 0.05
"""The share of the largest load by which the load may vary, unless `machine.load_tolerance` is set."""
NEW_LOAD = Window(30, 3)
"""How long a load that is not listed must hold to get operating points of its own."""
SETTLING_LIMIT = Window(600, 5)
"""How long scoring waits for the load to settle. Then it goes on with the baselines of the last load."""
MOST_LOADS = 32


@dataclass(slots=True)
class LoadState:
    load: Load | None = None
    """The nominal load in force. It stays while the load is not measured, and is None if it never was."""
    new_load: float | None = None
    """A load that has no operating points yet."""
    at_new_load: Elapsed = NO_TIME
    unsettled: Elapsed = NO_TIME

    @property
    def given_up(self) -> bool:
        return SETTLING_LIMIT.has_passed(self.unsettled)

    def update(
        self, reading: Reading | None, loads: Loads, seen: Iterable[float], period_s: float, stopped: bool
    ) -> int:
        """Take in a snapshot. Returns 1 while the load rises, -1 while it falls, and otherwise 0.

        `seen` are the loads that have operating points. The load of a `stopped` machine never gets any.
        """
        if reading is None or reading.value is None:
            return 0
        value, known = reading.value, {*loads.listed, *seen}
        tolerance = loads.tolerance or TOLERANCE * max(map(abs, (value, *known)))
        nearest = min(sorted(known), key=lambda load: abs(load - value), default=None)
        steady = spread(reading) <= 2 * tolerance
        if steady and nearest is not None and abs(nearest - value) <= tolerance:
            return self._settle(Load(nearest, reading.unit))
        if stopped or not steady or self.new_load is None or abs(self.new_load - value) > tolerance / 2:
            self.new_load, self.at_new_load = value, NO_TIME
        self.at_new_load = self.at_new_load.plus(period_s)
        if NEW_LOAD.has_passed(self.at_new_load) and len(known) < MOST_LOADS:
            return self._settle(Load(_rounded(value, tolerance), reading.unit))
        self.unsettled = NO_TIME if stopped else self.unsettled.plus(period_s)
        change = value - (self.load.value if self.load else 0) if steady else reading.change or 0
        return 0 if self.given_up else -1 if change < 0 else 1

    def _settle(self, load: Load) -> int:
        self.load, self.new_load, self.unsettled = load, None, NO_TIME
        return 0


def _rounded(value: float, tolerance: float) -> float:
    """Round to a power of ten that is at most half the tolerance."""
    return round(value, -math.floor(math.log10(tolerance / 2))) + 0.0 if tolerance else value
