"""The recent past of one channel at one operating point, which sudden changes are measured against."""

from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from daqd.monitor.measurement import BANDS, LEVELS, RMS, SINGULAR
from daqd.monitor.stored import Array
from daqd.monitor.windows import Window
from daqd.signals import Floats

RECENT = Window(600, 60)
"""The running level is the median over this window. Faster snapshots are thinned to its number."""
LAG = Window(100, 10)
"""The window ends this long before the present, so that a gradual rise does not raise the reference too."""
LEAST_ROWS = 6
PRESENT_ROWS = 3
GROWTH = Window(3600, 60)
LEAST_GROWTH_ROWS = 9
LEAST_GROWTH_DB = 0.5
GROWTH_SIGMAS = 2.0
DECILES_TO_SIGMA = 2.56
"""The distance from the first decile to the last of a normal distribution, in standard deviations."""


@dataclass(frozen=True, slots=True)
class Reference:
    """The usual value and the scatter of each of a snapshot's levels, both robust to knocks."""

    levels_db: Array
    scatter_db: Array
    age_s: float
    """Running time from the middle of the window to its newest snapshot."""


def _no_rows() -> Floats:
    return np.empty((0, LEVELS), np.float32)


@dataclass(slots=True)
class RunningLevel:
    rows_db: Array = field(default_factory=_no_rows)
    """The levels of the window and of the lag, oldest first."""
    present_db: Array = field(default_factory=_no_rows)
    """The levels of the very latest snapshots."""
    since_row_s: float = 0.0
    reference: Reference | None = None
    quietest_db: float | None = None
    """The lowest that the mean of the running singular features has been."""
    running_s: float = 0.0
    trend: list[tuple[float, float]] = field(default_factory=list)
    """Running seconds and the RMS in dB, over the GROWTH window."""

    def add(self, levels_db: Floats, period_s: float) -> None:
        row = levels_db[None]
        self.present_db = np.concatenate((self.present_db[1 - PRESENT_ROWS :], row))
        self.running_s, self.since_row_s = self.running_s + period_s, self.since_row_s + period_s
        if not self.trend or self.running_s - self.trend[-1][0] >= 0.99 * GROWTH.seconds / GROWTH.snapshots:
            self.trend = [*self.trend[1 - GROWTH.snapshots :], (self.running_s, float(levels_db[RMS]))]
        filling = len(self.rows_db) < RECENT.snapshots + LAG.snapshots
        if filling or self.since_row_s >= 0.99 * RECENT.seconds / RECENT.snapshots:
            self.rows_db = np.concatenate((self.rows_db[1 - RECENT.snapshots - LAG.snapshots :], row))
            self._update_reference(self.since_row_s)
            self.since_row_s = 0.0

    def present(self) -> Floats:
        """The median of the latest levels."""
        levels_db: Floats = np.sort(self.present_db, axis=0)[len(self.present_db) // 2]
        return levels_db

    def shift(self, change_db: float) -> None:
        """Move everything that is remembered, when the allowance for load changes and the signal does not."""
        self._move(np.full(LEVELS, change_db, np.float32))
        self.trend = [(seconds, level_db + change_db) for seconds, level_db in self.trend]
        self.quietest_db = None if self.quietest_db is None else self.quietest_db + change_db

    def lower_bands_to(self, levels_db: Floats) -> None:
        """Correct bands that were estimated from coarse spectra, and so err high, by the first true ones."""
        if self.reference:
            change = np.zeros(LEVELS, np.float32)
            change[BANDS] = np.minimum(levels_db - self.reference.levels_db, 0)[BANDS]
            self._move(change)

    def restart(self) -> None:
        """Take the present level as the usual one. The scatter carries on until the window has refilled."""
        if self.reference:
            self.reference = Reference(self.present(), self.reference.scatter_db, 0.0)
        self.rows_db, self.quietest_db, self.trend = self.present_db[-1:], None, []

    def growth_db_per_hour(self) -> float | None:
        """The slope of Tukey's resistant line through the RMS; None unless its thirds show a steady trend."""
        third = len(self.trend) // 3
        if len(self.trend) < LEAST_GROWTH_ROWS:
            return None
        parts = self.trend[:third], self.trend[third:-third], self.trend[-third:]
        (start_s, start_db), (_, middle_db), (end_s, end_db) = (
            (_middle_s(part), median([db for _, db in part])) for part in parts
        )
        change_db = end_db - start_db
        if abs(change_db) < LEAST_GROWTH_DB or not 0.1 < (middle_db - start_db) / change_db < 0.9:
            return None
        slope = change_db / (end_s - start_s)
        residuals = sorted(db - slope * seconds for seconds, db in self.trend)
        tenth = len(residuals) // 10
        scatter_db = (residuals[-1 - tenth] - residuals[tenth]) / DECILES_TO_SIGMA
        return round(3600 * slope, 2) if abs(change_db) >= GROWTH_SIGMAS * scatter_db else None

    def _move(self, change_db: Floats) -> None:
        self.rows_db, self.present_db = self.rows_db + change_db, self.present_db + change_db
        if self.reference:
            self.reference = replace(self.reference, levels_db=self.reference.levels_db + change_db)

    def _update_reference(self, spacing_s: float) -> None:
        rows = len(self.rows_db)
        count = rows - min(LAG.snapshots, rows // 3)
        if count < LEAST_ROWS:
            return
        ordered, tenth = np.sort(self.rows_db[:count], axis=0), count // 10
        scatter_db = (ordered[-1 - tenth] - ordered[tenth]) / np.float32(DECILES_TO_SIGMA)
        self.reference = Reference(ordered[count // 2], scatter_db, (rows - count / 2) * spacing_s)
        if count >= RECENT.snapshots:
            level_db = singular_mean_db(self.reference.levels_db.tolist())
            self.quietest_db = level_db if self.quietest_db is None else min(self.quietest_db, level_db)


def _middle_s(trend: list[tuple[float, float]]) -> float:
    return (trend[len(trend) // 2][0] + trend[(len(trend) - 1) // 2][0]) / 2


def singular_mean_db(levels_db: list[float]) -> float:
    return sum(levels_db[SINGULAR]) / (SINGULAR.stop - SINGULAR.start)
