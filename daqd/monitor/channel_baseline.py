"""One channel at one operating point: its baseline, its running level, and the changes accepted since."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from daqd.config.analysis import StageSettings
from daqd.diagnosis.evidence import Evidence
from daqd.diagnosis.line_tracker import LineTracker
from daqd.monitor.baseline import (
    LEAST_LEVEL_SAMPLES,
    TRAINING_FRAMES,
    Baseline,
    BaselineSample,
    HealthModel,
    baseline_levels,
    observations,
)
from daqd.monitor.changes import MOST_LOAD_DB, Step
from daqd.monitor.detectors import PERSISTENCE, Comparison
from daqd.monitor.measurement import BANDS, RMS, SINGULAR, Features
from daqd.monitor.running_level import LAG, Reference, RunningLevel
from daqd.monitor.stored import dump, load
from daqd.monitor.windows import NO_TIME, Elapsed
from daqd.signals import Floats

FIRST_FIT = 10
"""Snapshots after which there is a provisional baseline. It is fitted again each time they double."""
RETURN_SHARE = 1 / 3
"""A step that leaves less than this share of the accepted change is that change being undone."""


@dataclass(slots=True)
class RecentState:
    """What changes with every snapshot."""

    level: RunningLevel = field(default_factory=RunningLevel)
    lines: LineTracker = field(default_factory=LineTracker)
    bearing: str | None = None
    """The geometry that the lines were sought with."""
    relearning_lines: bool = False
    fitted: bool = False
    """A baseline has been stored, so that its absence would be a loss."""
    estimated: bool = False
    """The running level has just been rebuilt from the spectra of format 1."""
    before_warning: Reference | None = None
    suspended: bool = False
    """A warning came while the baseline was being learned, and learning waits for its withdrawal."""
    load_steps_db: list[float] = field(default_factory=list)
    """What looks like a change of load, in each snapshot so far."""
    load_elapsed: Elapsed = NO_TIME
    before_load_db: float = 0.0
    """How far the level had drifted from the running level just before. That part is not the load's."""


class ChannelBaseline:
    def __init__(self, key: str, wanted: int, stored: Mapping[str, bytes]) -> None:
        self.key, self._wanted = key, wanted
        self.baseline = load(Baseline, stored.get(f"baseline/{key}"))
        lines = self.baseline.lines.model_copy(deep=True) if self.baseline else LineTracker()
        self.recent = load(RecentState, stored.get(f"recent/{key}")) or RecentState(lines=lines)
        self._samples: list[BaselineSample] = []
        while sample := load(BaselineSample, stored.get(self._sample_key(len(self._samples)))):
            self._samples.append(sample)
        self._changed: dict[str, object] = {}

    @property
    def complete(self) -> bool:
        return self.baseline is not None and self.baseline.complete

    @property
    def progress(self) -> float:
        return 1.0 if self.complete else min(len(self._samples) / self._wanted, 0.999)

    @property
    def load_db(self) -> float:
        return self.baseline.load_db if self.baseline else 0.0

    def step(self, features: Features, limits: StageSettings, allowance: float) -> Step | None:
        """The change from the running level; None until there is a baseline."""
        if self.recent.estimated:
            self.recent.level.lower_bands_to(features.levels_db)
            self.recent.estimated = False
        reference = self.recent.level.reference
        if self.baseline is None or reference is None:
            return None
        return Step(features.levels_db - np.float32(self.load_db), reference, limits, allowance)

    def watch_load(self, step: Step | None, limits: StageSettings, warned: bool, period_s: float) -> float:
        """Follow a step that looks like load or gain. Returns its size once it has lasted, else 0."""
        recent = self.recent
        if step and not recent.load_steps_db:
            recent.before_load_db = _median_band(recent.level.present() - step.reference_db)
        if not (step and self.baseline and self._is_like_load(step, limits, warned)):
            recent.load_steps_db, recent.load_elapsed = [], NO_TIME
            return 0.0
        recent.load_steps_db.append(step.median_db - recent.before_load_db)
        recent.load_elapsed = recent.load_elapsed.plus(period_s)
        if not PERSISTENCE.has_passed(recent.load_elapsed):
            return 0.0
        change_db = median(recent.load_steps_db)
        self._store(
            replace(self.baseline, load_db=0.0 if self._is_undone_by(change_db) else self.load_db + change_db)
        )
        recent.load_steps_db, recent.load_elapsed = [], NO_TIME
        return change_db

    def net_levels(self, features: Features) -> Floats:
        """The snapshot's levels less the changes of load, both accepted and suspected."""
        suspected_db = self.recent.load_steps_db[-1] if self.recent.load_steps_db else 0.0
        return features.levels_db - np.float32(self.load_db + suspected_db)

    def compare(
        self,
        features: Features,
        evidence: Evidence | None,
        step: Step | None,
        limits: StageSettings,
        allowance: float,
    ) -> Comparison:
        levels_db, lines = self.net_levels(features), self.recent.lines
        diagnosis = lines.judge(evidence, limits.lines_db) if evidence else None
        now = Comparison(limits, allowance, levels_db.tolist(), lines, evidence, diagnosis, step)
        if self.baseline and self.baseline.lacks_bands:
            self._estimate_bands(self.baseline, levels_db)
        if baseline := self.baseline:
            now.baseline, now.rise_db = baseline, (levels_db - baseline.levels_db).tolist()
            now.pi = baseline.model.performance_index(observations(features))
            now.quietest_db = self.recent.level.quietest_db
        return now

    def follow(self, features: Features, evidence: Evidence | None, period_s: float, abnormal: bool) -> bool:
        """Take a judged snapshot into the running level and the baseline. True if that completes it."""
        recent, levels_db = self.recent, self.net_levels(features)
        recent.level.add(levels_db, period_s)
        self._changed[f"recent/{self.key}"] = recent
        learning = not (self.complete or recent.suspended)
        if (
            evidence
            and (learning or recent.relearning_lines)
            and not (abnormal and recent.lines.snapshots >= FIRST_FIT)
        ):
            recent.lines.learn(evidence)
        if recent.relearning_lines and recent.lines.snapshots >= self._wanted and self.baseline:
            recent.relearning_lines = False
            self._store(self.baseline)
        if not learning:
            return False
        sample = BaselineSample(levels_db, observations(features)[:TRAINING_FRAMES])
        self._changed[self._sample_key(len(self._samples))] = sample
        self._samples.append(sample)
        count = len(self._samples)
        due = min(2 * self.baseline.snapshots if self.baseline else FIRST_FIT, self._wanted)
        # No baseline is fitted while a warning may be coming.
        if count >= (due + LAG.snapshots if abnormal and self.baseline else due):
            self._fit()
        return self.complete

    def use_bearing(self, bearing: str | None) -> bool:
        """Learn the envelope lines anew if the geometry has changed. True if any had been learned."""
        if bearing == self.recent.bearing:
            return False
        known, self.recent.bearing = self.recent.bearing is not None, bearing
        if known or not self.recent.lines.snapshots:
            self.recent.lines, self.recent.relearning_lines = LineTracker(), self.baseline is not None
        return known

    def begin_warning(self) -> None:
        self.recent.before_warning = self.recent.level.reference
        self.recent.suspended = self.baseline is not None and not self.complete

    def end_warning(self) -> None:
        self.recent.before_warning, self.recent.suspended = None, False
        self._changed[f"recent/{self.key}"] = self.recent

    def accept_present(self, lines_too: bool) -> None:
        """Take the latest snapshots' levels as the normal ones."""
        level = self.recent.level
        self._changed[f"recent/{self.key}"] = self.recent
        if lines_too:
            self.recent.lines.accept_latest()
        if self.baseline is None or not len(level.present_db):
            return
        present_db, before = level.present(), self.baseline
        level.restart()
        limit_db = before.rms_limit_db + float(present_db[RMS] - before.levels_db[RMS])
        self._store(
            replace(
                before, levels_db=present_db, rms_limit_db=limit_db, first_level_sample=len(self._samples)
            )
        )

    def forget(self) -> None:
        """Begin again, as if nothing had been learned."""
        self._drop_samples()
        self.baseline, self.recent = None, RecentState()
        self._changed |= {f"baseline/{self.key}": None, f"recent/{self.key}": None}

    def changes(self) -> dict[str, bytes | None]:
        """The entries of the state that changed since the last call."""
        changed, self._changed = self._changed, {}
        return {key: None if entry is None else dump(entry) for key, entry in changed.items()}

    def _is_like_load(self, step: Step, limits: StageSettings, warned: bool) -> bool:
        change_db = step.median_db - self.recent.before_load_db
        uniform = step.is_uniform(change_db, limits.step_db)
        if self._is_undone_by(change_db):
            # An accepted rise makes daqd less sensitive, so its end needs no further proof.
            return uniform or self.load_db > 0
        # Once impacts fill every band, their growth is uniform too.
        return uniform and not warned and self.load_db + change_db <= MOST_LOAD_DB

    def _is_undone_by(self, change_db: float) -> bool:
        return abs(self.load_db + change_db) < RETURN_SHARE * abs(self.load_db)

    def ease_load(self, least_db: float) -> None:
        """Reduce the accepted rise by as much as the level has since fallen, so that it cannot hide later
        growth.
        """
        level = self.recent.level
        if self.baseline and level.reference and self.load_db > 0 and not self.recent.load_steps_db:
            ebbed_db = min(_median_band(self.baseline.levels_db - level.reference.levels_db), self.load_db)
            if ebbed_db >= min(least_db, self.load_db):
                level.shift(ebbed_db)
                self._store(replace(self.baseline, load_db=self.load_db - ebbed_db))

    def _estimate_bands(self, baseline: Baseline, levels_db: Floats) -> None:
        """Assume that every band has changed as much as the RMS has since the baseline was learned."""
        bands_db = levels_db[: SINGULAR.start] - (levels_db[RMS] - baseline.levels_db[RMS])
        known_db = np.concatenate((bands_db, baseline.levels_db[SINGULAR.start :]))
        self._store(replace(baseline, levels_db=known_db, lacks_bands=False))

    def _fit(self) -> None:
        before, samples = self.baseline, self._samples
        first = before.first_level_sample if before else 0
        if before and len(samples) - first < LEAST_LEVEL_SAMPLES:
            levels_db, rms_limit_db = before.levels_db, before.rms_limit_db
        else:
            levels_db, rms_limit_db = baseline_levels(samples[first:])
        model = HealthModel.fit([sample.frames for sample in samples])
        complete = len(samples) >= self._wanted
        self._store(
            Baseline(
                len(samples), levels_db, rms_limit_db, model, self.recent.lines, complete, self.load_db, first
            )
        )
        if complete:
            self._drop_samples()

    def _store(self, baseline: Baseline) -> None:
        self.baseline = replace(baseline, lines=self.recent.lines.model_copy(deep=True))
        self._changed[f"baseline/{self.key}"], self.recent.fitted = self.baseline, True

    def _drop_samples(self) -> None:
        self._changed |= dict.fromkeys(map(self._sample_key, range(len(self._samples))))
        self._samples = []

    def _sample_key(self, number: int) -> str:
        return f"sample/{self.key}/{number}"


def _median_band(levels_db: Floats) -> float:
    return float(median(levels_db[BANDS].tolist()))
