"""How a snapshot's levels differ from a reference, and the harmless causes that may explain it.

Damage adds impacts, which lift some bands more than others, fill them between their tones, and lower none.
A change of load or gain moves all bands alike. A neighbouring machine adds tones. A bearing that runs in
moves vibration from one band to another.
"""

import math

import numpy as np

from daqd.config.analysis import StageSettings
from daqd.monitor.measurement import BANDS, FLOORS, RMS
from daqd.monitor.running_level import Reference
from daqd.signals import Floats

MOST_LOAD_DB = 7.0
"""A larger rise of all bands is not put down to load: it would hide a failure."""
LOAD_TOLERANCE = 1.5
"""A real change of load lifts some bands by up to this many times the others' rise."""
FLOOR_SHARE = 1 / 3
"""A band's rise is put down to a tone unless its noise floor has risen by this share of it."""
MOST_TONE_DB = 12.0
"""A tone that lifts the RMS by more than this is too strong to be a neighbour's."""
CHANCE_SHARE = 0.5
"""A change within this share of a band's threshold may be chance."""


class Step:
    """The change from the running level. Each list is indexed as `Features.levels_db` is."""

    __slots__ = (
        "age_s",
        "change_db",
        "common_db",
        "fall_db",
        "limit_db",
        "load_db",
        "median_db",
        "reference_db",
    )

    def __init__(
        self, levels_db: Floats, reference: Reference, limits: StageSettings, allowance: float
    ) -> None:
        self.reference_db, self.age_s = reference.levels_db, reference.age_s
        self.change_db: list[float] = (levels_db - reference.levels_db).tolist()
        limit_db = np.maximum(reference.scatter_db * limits.step_sigmas, limits.step_db) * allowance
        self.limit_db: list[float] = limit_db.tolist()
        ordered = sorted(self.change_db[BANDS])
        self.median_db = (ordered[7] + ordered[8]) / 2
        self.common_db = (ordered[3] + ordered[4]) / 2
        """The rise that three quarters of the bands share."""
        falls = zip(self.change_db[BANDS], self.limit_db, strict=False)
        self.fall_db = min(0, *(change + CHANCE_SHARE * limit for change, limit in falls))
        """The deepest fall of a band beyond chance. It is taken off the other bands' rises."""
        self.load_db = 0.0
        """The part of every band's rise that load or gain may explain."""

    def allow_for_load(self, accepted_db: float, rig_common_db: float) -> None:
        """`rig_common_db` is the least `common_db` of all channels, since a load acts on the whole rig."""
        if self.common_db > 0 and accepted_db + self.median_db <= MOST_LOAD_DB:
            shared_db = max(min(rig_common_db, self.common_db), 0)
            self.load_db = self.common_db + (LOAD_TOLERANCE - 1) * shared_db

    def clearest_band(self) -> tuple[int, float]:
        """The band that has risen most for its threshold, whatever the cause, and by how many thresholds."""
        ratios = [change / limit for change, limit in zip(self.change_db[BANDS], self.limit_db, strict=False)]
        return ratios.index(max(ratios)), max(ratios)

    def is_tonal(self) -> bool:
        band, ratio = self.clearest_band()
        return ratio >= CHANCE_SHARE and is_tone(self.change_db, band)

    def is_uniform(self, sudden_db: float, least_db: float) -> bool:
        """Whether all bands have moved alike, and the sudden part of that is more than chance."""
        size_db, limits_db = abs(sudden_db), self.limit_db[BANDS]
        if size_db < max(least_db, CHANCE_SHARE * sorted(limits_db)[8]):
            return False
        spare_db = (LOAD_TOLERANCE - 1) * size_db
        changes = zip(self.change_db[BANDS], limits_db, strict=True)
        return all(
            abs(change - self.median_db) < CHANCE_SHARE * limit + spare_db for change, limit in changes
        )


def is_tone(changes_db: list[float], band: int) -> bool:
    return changes_db[FLOORS.start + band] < FLOOR_SHARE * changes_db[band]


def is_rms_rise_tonal(levels_db: list[float], rises_db: list[float]) -> bool:
    """Whether tones make up most of the power that has been added."""

    def added_power(index: int) -> float:
        return float(10 ** (levels_db[index] / 10) * (1 - 10 ** (-rises_db[index] / 10)))

    tonal = [band for band in range(BANDS.stop) if rises_db[band] > 0 and is_tone(rises_db, band)]
    return 0 < rises_db[RMS] <= MOST_TONE_DB and sum(map(added_power, tonal)) > added_power(RMS) / 2


def is_rms_rise_impulsive(levels_db: list[float], rises_db: list[float]) -> bool:
    """Whether the bands together, which ignore knocks, have risen by less than half as much as the RMS."""
    now = sum(10 ** (level_db / 10) for level_db in levels_db[BANDS])
    before = sum(10 ** ((level - rise) / 10) for level, rise in zip(levels_db[BANDS], rises_db, strict=False))
    return 10 * math.log10(now / before) < rises_db[RMS] / 2
