"""The detectors of damage. Each scores one snapshot of one channel.

docs/explanation/warnings.md gives their reasons.
"""

import math
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple, Protocol

from daqd.config.analysis import StageSettings
from daqd.diagnosis.evidence import Evidence, HarmonicFamily
from daqd.diagnosis.line_tracker import PLAIN_STRENGTH, Diagnosis, LineTracker
from daqd.monitor.baseline import Baseline
from daqd.monitor.changes import Step, is_rms_rise_impulsive, is_rms_rise_tonal, is_tone
from daqd.monitor.measurement import BANDS, RMS, SINGULAR
from daqd.monitor.running_level import singular_mean_db
from daqd.monitor.windows import Window

PERSISTENCE = Window(2, 3)
"""How long a detector must be past its threshold to raise a warning."""
LONG_PERSISTENCE = Window(1200, 15)
"""Sound bearings have spells of knocks and of faint defect lines, so these must last longer."""
RECENT_RISE_SHARE = 0.75
"""A rise of the RMS that is mostly recent needs only this share of the limit. Daily drift takes hours."""
LOW_BANDS = range(4)
NEGLIGIBLE = 0.3
"""A lower score is not worth the search for a harmless cause."""
LEVEL_UNIT = "dB re 1 g"
DEPTH_UNIT = "% modulation depth"


@dataclass(slots=True)
class Comparison:
    """One snapshot of one channel beside its past. Levels are net of any change of load or gain."""

    limits: StageSettings
    allowance: float
    """Factor on the thresholds while the machine warms up."""
    levels_db: list[float]
    lines: LineTracker
    evidence: Evidence | None
    diagnosis: Diagnosis | None
    step: Step | None = None
    baseline: Baseline | None = None
    rise_db: list[float] | None = None
    """Above the baseline."""
    pi: float | None = None
    quietest_db: float | None = None


class Score(NamedTuple):
    score: float
    """1 at the threshold."""
    value: float = 0.0
    reference: float = 0.0
    threshold: float = 0.0
    unit: str = LEVEL_UNIT
    bands: range | None = None
    age_s: float | None = None
    """How long ago the reference was measured; None for the baseline."""
    family: HarmonicFamily | None = None


NOTHING = Score(0.0)


class Detector(Protocol):
    name: str
    sudden: bool
    """It compares with the running level, which catches up with any change that lasts."""

    def score(self, now: Comparison) -> Score: ...


class BandStep:
    """A first spall rings the structure's resonances, and lifts their bands long before the RMS moves."""

    name, sudden = "band_step", True

    def score(self, now: Comparison) -> Score:
        if (step := now.step) is None:
            return NOTHING
        changes_db, explained_db = step.change_db, step.load_db - step.fall_db
        score, band = max(
            (
                0.0 if is_tone(changes_db, band) else (changes_db[band] - explained_db) / step.limit_db[band],
                band,
            )
            for band in range(BANDS.stop)
        )
        return step_score(step, band, score, explained_db)


class SingularStep:
    """The singular features follow the strongest modes wherever they lie, and feel impacts in few frames."""

    name, sudden = "singular_step", True

    def score(self, now: Comparison) -> Score:
        if (step := now.step) is None or (rises_db := now.rise_db) is None:
            return NOTHING
        # Sorted values swap their bands as a bearing runs in, so one must also stand above the baseline.
        explained_db = step.load_db - step.fall_db
        score, index = max(
            (min(step.change_db[index] - explained_db, rises_db[index]) / step.limit_db[index], index)
            for index in range(SINGULAR.start, SINGULAR.stop)
        )
        return (
            NOTHING
            if score > NEGLIGIBLE and step.is_tonal()
            else step_score(step, index, score, explained_db)
        )


class BandGrowth:
    """Wear that grows too slowly to be a step still leaves one band far above the baseline."""

    name, sudden = "band_growth", False

    def score(self, now: Comparison) -> Score:
        if (rises_db := now.rise_db) is None:
            return NOTHING
        rise_db, band = max(
            (0.0 if is_tone(rises_db, band) else rises_db[band], band) for band in range(BANDS.stop)
        )
        limit_db, reference_db = now.limits.feature_db * now.allowance, now.levels_db[band] - rises_db[band]
        return Score(
            rise_db / limit_db,
            now.levels_db[band],
            reference_db,
            reference_db + limit_db,
            bands=range(band, band + 1),
        )


class RmsLevel:
    """The conventional alarm, for a rise that is spread too widely to show in any one band."""

    name, sudden = "rms_level", False

    def score(self, now: Comparison) -> Score:
        score = _rms_score(now)
        knocked = (
            score.score > NEGLIGIBLE and now.rise_db and is_rms_rise_impulsive(now.levels_db, now.rise_db)
        )
        return NOTHING if knocked else score


class Impacts:
    """Sparse impacts, as on a slow shaft, lift the RMS and no band. So do knocks, which do not last."""

    name, sudden = "impacts", False

    def score(self, now: Comparison) -> Score:
        return _rms_score(now)


class HealthIndex:
    """The CHMM's index falls with any change, run-in too, so it counts only while the features rise."""

    name, sudden = "health_index", False

    def score(self, now: Comparison) -> Score:
        if now.baseline is None or now.pi is None or now.quietest_db is None:
            return NOTHING
        if now.pi >= now.baseline.model.usual_pi or now.rise_db is None:
            return NOTHING
        level_db, limit_db = singular_mean_db(now.levels_db), now.limits.creep_db * now.allowance
        score, rises_db = (level_db - now.quietest_db) / limit_db, now.rise_db
        if score > NEGLIGIBLE and is_tone(rises_db, rises_db.index(max(rises_db[BANDS]))):
            return NOTHING
        return Score(score, level_db, now.quietest_db, now.quietest_db + limit_db)


class LineGrowth:
    """Impacts too weak for any level deepen the envelope's lines at the damaged part's rate."""

    name, sudden = "line_growth", False

    def score(self, now: Comparison) -> Score:
        if now.diagnosis is None or (family := now.diagnosis.family) is None:
            return NOTHING
        usual = 100 * family.depth / 10 ** (now.diagnosis.rise_db / 20)
        threshold = usual * 10 ** (now.limits.lines_db / 20)
        score = now.diagnosis.rise_db / now.limits.lines_db
        return Score(score, 100 * family.depth, usual, threshold, DEPTH_UNIT, family=family)


class PlainLines:
    """No sound bearing has deep lines at a part's rate, so they need no baseline."""

    name, sudden = "plain_lines", False

    def score(self, now: Comparison) -> Score:
        if now.evidence is None or not now.evidence.families:
            return NOTHING
        family = max(now.evidence.families, key=lambda family: family.strength)
        needed = max(PLAIN_STRENGTH, now.lines.accepted_strength * 10 ** (now.limits.lines_db / 20))
        score = family.strength / needed
        threshold = family.noise + (family.depth - family.noise) / score
        return Score(
            score, 100 * family.depth, 100 * family.noise, 100 * threshold, DEPTH_UNIT, family=family
        )


class Broadband:
    """Early damage rings a few high resonances. Damage that has spread lifts most bands, or the low ones."""

    name, sudden = "broadband", False

    def score(self, now: Comparison) -> Score:
        if (rises_db := now.rise_db) is None:
            return NOTHING
        low_db = median([0.0 if is_tone(rises_db, band) else rises_db[band] for band in LOW_BANDS])
        all_db, limit_db = median(rises_db[BANDS]), now.limits.failure_db
        rise_db, bands = (low_db, LOW_BANDS) if low_db > all_db else (all_db, range(BANDS.stop))
        return Score(rise_db / limit_db, rise_db, 0.0, limit_db, "dB", bands)


WARNING_DETECTORS: tuple[Detector, ...] = (
    PlainLines(),
    BandStep(),
    BandGrowth(),
    SingularStep(),
    RmsLevel(),
    HealthIndex(),
    Impacts(),
    LineGrowth(),
)
"""Of those that hold together, the first gives the event's reason."""
FAILURE_DETECTOR: Detector = Broadband()
LINE_DETECTORS = (PlainLines.name, LineGrowth.name)


def persistence(detector: Detector) -> Window:
    return LONG_PERSISTENCE if detector.name in (Impacts.name, LineGrowth.name) else PERSISTENCE


def rise_db(score: Score) -> float:
    """How far the evidence stands above its reference."""
    if score.unit == DEPTH_UNIT:
        return 20 * math.log10(score.value / score.reference)
    return score.value - score.reference


def step_score(step: Step, index: int, score: float, explained_db: float = 0.0) -> Score:
    """The step of one of the levels as evidence."""
    reference_db = float(step.reference_db[index])
    value_db, threshold_db = (
        reference_db + step.change_db[index],
        reference_db + explained_db + step.limit_db[index],
    )
    bands = range(index, index + 1) if index < BANDS.stop else None
    return Score(score, value_db, reference_db, threshold_db, LEVEL_UNIT, bands, step.age_s)


def _rms_score(now: Comparison) -> Score:
    if (rises_db := now.rise_db) is None or now.baseline is None or rises_db[RMS] <= 0:
        return NOTHING
    reference_db = now.levels_db[RMS] - rises_db[RMS]
    recent = now.step is not None and now.step.change_db[RMS] >= rises_db[RMS] / 2
    least_db = now.limits.level_db * (RECENT_RISE_SHARE if recent else 1)
    limit_db = max(least_db, now.baseline.rms_limit_db - reference_db) * now.allowance
    score = rises_db[RMS] / limit_db
    if score > NEGLIGIBLE and is_rms_rise_tonal(now.levels_db, rises_db):
        return NOTHING
    return Score(score, now.levels_db[RMS], reference_db, reference_db + limit_db)
