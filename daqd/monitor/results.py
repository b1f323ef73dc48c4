"""A snapshot's assessment as the results that are published."""

from typing import Any

from daqd.monitor.assess import Assessment, Assessor
from daqd.monitor.measurement import Measurement
from daqd.outcome import RunKey
from daqd.payloads import STAGE_CODES, Result, moment, significant


def results_of(
    run: RunKey, measurement: Measurement, assessment: Assessment, assessor: Assessor
) -> tuple[Result, ...]:
    """Call it before the assessor is given the next measurement."""
    running, results = assessment.running, []
    point = assessor.run_state.points[running.point]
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
            baseline_progress=significant(past.progress) or 0.0,
            baseline_late=past.key in assessor.run_state.late,
            **fields,
        )
        results.append(result.sealed())
    return tuple(results)
