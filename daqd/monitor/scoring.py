"""One channel of a steady snapshot: from its detectors' scores to its stage, health and advisories."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from daqd.config.analysis import StageSettings
from daqd.diagnosis.evidence import Evidence
from daqd.diagnosis.line_tracker import Diagnosis
from daqd.dsp.bands import band_edges_hz
from daqd.monitor import detectors
from daqd.monitor.alarms import CALM_SCORE, Transition
from daqd.monitor.changes import Step, is_tone
from daqd.monitor.channel_baseline import ChannelBaseline
from daqd.monitor.detectors import FAILURE_DETECTOR, LINE_DETECTORS, PERSISTENCE, BandStep, Comparison, Score
from daqd.monitor.events import EventLog
from daqd.monitor.measurement import BANDS, Features
from daqd.monitor.state import Channel, ChannelState
from daqd.monitor.windows import NO_TIME
from daqd.payloads import Stage, significant

RUN_IN_FAILURE = 2.0
"""During run-in a broadband rise is a failure only at this many times the threshold."""


class Context(NamedTuple):
    """What the channels of one snapshot have in common."""

    log: EventLog
    period_s: float
    limits: StageSettings
    allowance: float
    rig_common_db: float
    run_in_until: int


@dataclass(slots=True)
class Scored:
    stage: Stage
    pi: float | None
    health: float | None
    diagnosis: Diagnosis | None
    scores: dict[str, Score]
    transition: Transition | None
    evidence_db: float
    """The largest rise of a band or of envelope lines above the baseline."""
    abnormal: bool
    """This snapshot may be the first of those that raise the stage."""
    learned: bool
    """It completed the baseline."""


def score_channel(
    channel: Channel,
    state: ChannelState,
    past: ChannelBaseline,
    features: Features,
    evidence: Evidence | None,
    step: Step | None,
    context: Context,
) -> Scored:
    alarm, debouncer, log, period_s = channel.alarm, state.debouncer, context.log, context.period_s
    learning = not past.complete
    if step:
        step.allow_for_load(past.load_db, context.rig_common_db)
    if load_db := past.watch_load(step, context.limits, alarm.warned, period_s):
        words = {"moved": "risen" if load_db > 0 else "fallen", "size": abs(load_db)}
        log.add("load", words, channel=channel.name, value=round(load_db, 2), reference=0.0, unit="dB")

    now = past.compare(features, evidence, step, context.limits, context.allowance)
    scores, holding = {}, []
    for detector in (*detectors.WARNING_DETECTORS, FAILURE_DETECTOR):
        scores[detector.name] = score = detector.score(now)
        if debouncer.holds(detector, score.score, log.seq, period_s):
            holding.append(detector.name)
    run_in = [name for name in holding if _is_run_in(name, scores[name], state, context)]
    holding = [name for name in holding if name not in run_in]

    was_warned = alarm.warned
    calm = was_warned and _is_calm(channel, state, past, features, now, scores)
    transition = alarm.update(holding, debouncer, state.timers, calm, period_s)
    if alarm.warned and not was_warned:
        alarm.baseline = past.key
        past.begin_warning()
    elif was_warned and not alarm.warned:
        past.end_warning()
    begun = any(streak.elapsed.snapshots for streak in debouncer.streaks.values())
    learned = past.follow(features, evidence, period_s, begun and not alarm.warned)
    past.ease_load(context.limits.step_db)
    if run_in and not alarm.warned:
        log.add("run_in", channel=channel.name, **evidence_fields(run_in[0], scores[run_in[0]], channel))
        past.accept_present(lines_too=False)
        debouncer.streaks.clear()
    elif step and not alarm.warned:
        _advise(channel, state, step, begun or bool(load_db or past.recent.load_steps_db), context)

    evidence_db = _evidence_db(now, scores)
    state.evidence_db = (*state.evidence_db[1:], evidence_db)
    health = alarm.health(debouncer, min(state.evidence_db)) if now.baseline or alarm.warned else None
    abnormal = {"normal": begun, "degraded": debouncer.begun(FAILURE_DETECTOR.name)}.get(alarm.stage, False)
    return Scored(
        alarm.shown(learning),
        now.pi,
        health,
        now.diagnosis,
        scores,
        transition,
        evidence_db,
        abnormal,
        learned,
    )


def evidence_fields(detector: str, score: Score, channel: Channel) -> dict[str, Any]:
    """A detector's score as the fields of an event."""
    fields: dict[str, Any] = {"detector": detector, "unit": score.unit, "reference_age_s": score.age_s}
    fields |= {name: significant(getattr(score, name)) for name in ("value", "reference", "threshold")}
    if score.family:
        low_hz, high_hz, _ = score.family.band
        fields |= {"fault": score.family.part, "band_low_hz": round(low_hz), "band_high_hz": round(high_hz)}
    elif score.bands:
        low_hz, high_hz = band_edges_hz(score.bands, channel.setups[channel.setup].rate_hz)
        fields |= {"band_low_hz": round(low_hz), "band_high_hz": round(high_hz)}
    return fields


def _is_run_in(name: str, score: Score, state: ChannelState, context: Context) -> bool:
    """Whether a detector that holds has seen a change that began while the bearing was running in."""
    if name in LINE_DETECTORS or state.debouncer.streaks[name].first_seq > context.run_in_until:
        return False
    return name != FAILURE_DETECTOR.name or score.score < RUN_IN_FAILURE


def _is_calm(
    channel: Channel,
    state: ChannelState,
    past: ChannelBaseline,
    features: Features,
    now: Comparison,
    scores: dict[str, Score],
) -> bool:
    alarm, before = channel.alarm, past.recent.before_warning
    sustained = {name: state.debouncer.sustained(name) for name in scores}
    if alarm.baseline != past.key or not alarm.is_calm(sustained, state.debouncer):
        return False
    if before is None:
        return set(alarm.evidence) <= set(LINE_DETECTORS)
    # The running level catches up with a step that lasts, so steps are measured from before the warning.
    since = replace(now, step=Step(past.net_levels(features), before, now.limits, now.allowance))
    steps = [each.score(since).score for each in detectors.WARNING_DETECTORS if each.sudden]
    state.timers.steps = (*state.timers.steps[1:], max(steps, default=0))
    return min(state.timers.steps) < CALM_SCORE


def _advise(channel: Channel, state: ChannelState, step: Step, explained: bool, context: Context) -> None:
    """Tell of a band that has stepped up and stayed there, though no detector takes it for damage."""
    band, ratio = step.clearest_band()
    state.advised &= ratio >= CALM_SCORE
    state.harmless = state.harmless.plus(context.period_s) if ratio >= 1 and not explained else NO_TIME
    if state.advised or not PERSISTENCE.has_passed(state.harmless):
        return
    state.advised, score = True, detectors.step_score(step, band, ratio)
    code = "tone" if is_tone(step.change_db, band) else "shape"
    context.log.add(code, channel=channel.name, **evidence_fields(BandStep.name, score, channel))


def _evidence_db(now: Comparison, scores: dict[str, Score]) -> float:
    lines_db = [
        detectors.rise_db(scores[name])
        for name in LINE_DETECTORS
        if name in scores and scores[name].score >= 1
    ]
    return max([0.0, *(now.rise_db or [])[BANDS], *lines_db])
