"""The signs of damage at one sensor and operating point. docs/stages.md gives the reason for each.

Damage adds vibration, whereas run-in moves it between features and lowers it overall. So only rises count,
and any fall in the overall level is taken off a single feature's rise.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from daqd.config.analysis import StageSettings
from daqd.monitor.baseline import Baseline
from daqd.monitor.readings import RMS, WINDOW
from daqd.monitor.stored import Array, Part
from daqd.signals import Doubles

PERSISTENCE = 3
"""Snapshots running for which a sign must hold."""
RECENT = 60
"""Snapshots that make up the recent level."""
LAG = 10
"""The newest snapshots stay out of the recent level, so that a ramp cannot drag it along."""
WARM_UP = 90
"""For this many snapshots after a start the machine is restless, and a rise must be larger."""
MOST_ALLOWANCE = 3.0
CORROBORATED = 0.75
"""Factor on the threshold of a step while a part's envelope lines have grown too."""
LINES_ALONE = 60
"""Snapshots running for which grown envelope lines are a sign by themselves."""
LOAD_DB = 1.0
STEP_START = 0.5
"""A step may begin within a snapshot, so the first of its three need only reach this share of it."""

# Columns of the ratios: a step in each singular feature, then the other signs.
LEVEL, FEATURE, CREEP, LINES, FAILURE = range(WINDOW, WINDOW + 5)
_NEEDED = np.ones((PERSISTENCE, FAILURE + 1))
_NEEDED[0, :WINDOW] = STEP_START


class Signs(NamedTuple):
    """Each score is 1 at its threshold."""

    stirring: bool
    """Some sign in this snapshot would count towards a warning."""
    sustained: float
    """The strongest sign that has held for three snapshots."""
    failure: float
    """The rise towards failure that has held for three snapshots."""
    failure_now: float
    rise_db: float
    """The largest rise of any singular feature above the baseline."""
    gradual: bool
    """The strongest sign is a slow one."""
    reason: Callable[[], str]


class Trend(Part):
    """The recent past that signs are measured against."""

    recent: Array = np.empty((0, WINDOW + 1))
    latest_db: list[float] = []  # noqa: RUF012
    """Mean of the singular features in each of the last snapshots."""
    quietest_db: float = math.inf
    quietest_rms_db: float = math.inf
    ratios: Array = np.zeros((PERSISTENCE, FAILURE + 1))
    lined: int = 0
    lifted: int = 0
    shifted: int = 0
    """Snapshots until the recent level has caught up with a change of load."""
    age: int = 0
    """Steady snapshots since the machine last came to this operating point."""

    def usual(self) -> tuple[Doubles, Doubles] | None:
        """The recent level of each part of the profile and its scatter, both robust to knocks."""
        count = len(self.recent) - min(LAG, len(self.recent) // 3)
        if count < PERSISTENCE:
            return None
        ordered = np.sort(self.recent[:count], axis=0)
        tenth = count // 10
        return ordered[count // 2], (ordered[-1 - tenth] - ordered[tenth]) / 2.56

    def rms_change_db(self, profile_db: Doubles) -> float:
        """How far the RMS stands above its recent level."""
        usual = self.usual()
        return 0.0 if usual is None else float(profile_db[RMS] - usual[0][RMS])

    def follow(self, profile_db: Doubles) -> bool:
        """Take a snapshot of a sound bearing into the recent level. True when it is the quietest yet."""
        self.recent = np.concatenate((self.recent[1 - RECENT - LAG :], profile_db[None]))
        if len(self.recent) < RECENT + LAG:
            return False
        level = np.sort(self.recent[LAG:], axis=0)[RECENT // 2]
        if self.shifted:
            self.shifted -= 1
            return False
        self.quietest_rms_db = min(self.quietest_rms_db, float(level[RMS]))
        before, self.quietest_db = self.quietest_db, min(self.quietest_db, level[:WINDOW].sum() / WINDOW)
        return bool(self.quietest_db < before)

    def _allow_for_load(self, change_db: Doubles, rise_db: Doubles) -> None:
        """All features stepping back up towards the baseline is a load returning: start the creep afresh."""
        self.lifted = self.lifted + 1 if change_db.min() >= LOAD_DB and rise_db.max() < LOAD_DB else 0
        if self.lifted >= PERSISTENCE:
            self.quietest_db = self.quietest_rms_db = math.inf
            self.shifted = RECENT

    def weigh(
        self,
        profile_db: Doubles,
        baseline: Baseline,
        pi: float,
        lines: tuple[float, str],
        rig_change_db: float,
        limits: StageSettings,
    ) -> Signs:
        """Measure every sign in a snapshot. `lines` is the rise of the envelope lines, with its sentence."""
        allowance = min(MOST_ALLOWANCE, math.sqrt(max(1, WARM_UP / self.age)))
        base = baseline.profile_db
        rise = profile_db - base
        ratios = np.zeros(FAILURE + 1)

        before = base
        if usual := self.usual():
            level, scatter = usual
            change = profile_db - level
            # A feature that only returns to where the new bearing was is no sign.
            before = np.maximum(level, base)
            fall = min(change[RMS], rig_change_db, 0)
            # What lifts all features alike may be load or gain, so it has to be twice as large.
            floor = limits.step_db + min(max(change[:WINDOW].min(), 0), limits.step_db)
            least = np.maximum(floor, limits.step_sigmas * scatter) * allowance
            least *= CORROBORATED if lines[0] >= limits.lines_db else 1
            self._allow_for_load(change, rise)
            ratios[:WINDOW] = ((profile_db - before + fall) / least)[:WINDOW]

        ratios[LEVEL] = rise[RMS] / (max(limits.level_db, baseline.usual_rms_db - base[RMS]) * allowance)
        highest = int(rise[:WINDOW].argmax())
        ratios[FEATURE] = (rise[highest] + min(rise[RMS], 0)) / (limits.feature_db * allowance)

        self.latest_db = [*self.latest_db[1 - LAG :], float(profile_db[:WINDOW].sum()) / WINDOW]
        creep_db = max(sorted(self.latest_db)[(len(self.latest_db) - 1) // 2] - self.quietest_db, 0)
        if pi < baseline.usual_pi:
            ratios[CREEP] = creep_db / (limits.creep_db * allowance)

        # Sound bearings show defect lines now and then, so lines alone must stay for long.
        self.lined = self.lined + 1 if lines[0] >= limits.lines_db and baseline.complete else 0
        ratios[LINES] = self.lined / LINES_ALONE
        quietest_rms_db = min(base[RMS], self.quietest_rms_db)
        ratios[FAILURE] = (profile_db[RMS] - quietest_rms_db) / limits.failure_db

        self.ratios = np.concatenate((self.ratios[1:], ratios[None]))
        held = (self.ratios / _NEEDED).min(axis=0)
        strongest = int(held.argmax())

        def reason() -> str:
            sign = FAILURE if held[FAILURE] >= 1 else strongest
            rms = _risen("RMS", profile_db[RMS], base[RMS], "the baseline")
            if sign == LEVEL:
                return rms
            if sign == FAILURE:
                return _risen("RMS", profile_db[RMS], quietest_rms_db, "its quietest level")
            if sign == LINES:
                first = lines[1].removesuffix(".")
            elif sign == CREEP:
                first = f"the singular features have crept {creep_db:.1f} dB above their quietest level"
            elif sign == FEATURE:
                first = _risen(f"SF{highest + 1}", profile_db[highest], base[highest], "the baseline")
            else:
                first = _risen(f"SF{sign + 1}", profile_db[sign], before[sign], "its recent level")
            return f"{first}; {rms}"

        return Signs(
            stirring=bool(ratios.max() >= 1 or ratios[:WINDOW].max() >= STEP_START),
            sustained=float(held[strongest]),
            failure=float(held[FAILURE]),
            failure_now=float(ratios[FAILURE]),
            rise_db=float(rise[highest]),
            gradual=strongest in (FEATURE, CREEP),
            reason=reason,
        )


def _risen(name: str, now_db: float, then_db: float, reference: str) -> str:
    side = "above" if now_db >= then_db else "below"
    now_g, then_g = 10 ** (now_db / 20), 10 ** (then_db / 20)
    return f"{name} is {now_g:.3g} g, {abs(now_db - then_db):.1f} dB {side} {reference} of {then_g:.3g} g"
