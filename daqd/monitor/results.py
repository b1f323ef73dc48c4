"""A snapshot's assessment as the results that are published."""

from typing import Any

from daqd.monitor.assess import Assessment, Assessor
from daqd.monitor.measurement import RMS, Measurement
from daqd.outcome import RunKey
from daqd.payloads import STAGE_CODES, Process, Result, moment, significant


def results_of(
    run: RunKey, measurement: Measurement, assessment: Assessment, assessor: Assessor
) -> tuple[Result, ...]:
    """Call it before the assessor is given the next measurement."""
    running, results = assessment.running, []
    point, revolutions = assessor.run_state.points[running.point], assessor.progress.revolutions
    for each in assessment.channels:
        measured, scored, past = each.measured, each.scored, assessor.baseline(each.channel, running.point)
        fields: dict[str, Any] = dict(measured.features.published) if measured.features else {}
        if scored:
            fields["health"], fields["pi"] = scored.health, scored.pi and significant(scored.pi)
            fields["growth_db_per_hour"] = past.recent.level.growth_db_per_hour()
        if each.fault:
            fields |= each.fault._asdict()
        result = Result(
            rig=run.rig,
            run=run.name,
            source=run.source,
            seq=assessment.seq,
            time=moment(measurement.time),
            channel=measured.name,
            location=measured.location,
            samples=measurement.samples,
            machine=running.machine,
            sensor=each.sensor,
            stage=each.stage,
            stage_code=STAGE_CODES[each.stage],
            worst_stage=each.channel.alarm.worst,
            rpm=running.rpm and significant(running.rpm),
            point_rpm=point.nominal_rpm,
            condition=point.id,
            running_hours=round(assessor.progress.running_s / 3600, 4),
            revolutions=None if revolutions is None else round(revolutions),
            baseline_progress=significant(past.progress) or 0.0,
            baseline_late=past.key in assessor.run_state.late,
            **fields,
        )
        results.append(result.sealed())
    return tuple(results)


def process_of(run: RunKey, measurement: Measurement, assessment: Assessment) -> Process | None:
    if not assessment.readings:
        return None
    seq, time = assessment.seq, moment(measurement.time)
    return Process(
        rig=run.rig, run=run.name, source=run.source, seq=seq, time=time, readings=assessment.readings
    ).sealed()


def baseline_rms_g(assessment: Assessment, assessor: Assessor) -> dict[str, float]:
    """Of each channel that has a baseline at this operating point, even a provisional one."""
    return {
        each.channel.name: float(10 ** (baseline.levels_db[RMS] / 20))
        for each in assessment.channels
        if (baseline := assessor.baseline(each.channel, assessment.running.point).baseline)
    }
