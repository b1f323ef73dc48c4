"""From the summary of a run to the facts of its life that a campaign compares."""

from daqd.outputs.summary import Moment, RunSummary, Trip, summarise
from daqd.storage.run import Run
from daqd.storage.run_files import Age, Course, MeasuredLife

_VIBRATION_TRIPS = ("vibration", "rms_factor", "velocity", "on_stage")
_SENSOR_TRIPS = ("no_signal", "no_reading")
_COURSE_POINTS = 250


def measure(run: Run, with_course: bool = True) -> MeasuredLife:
    summary, settings = summarise(run), run.settings
    trip, worst = summary.trip, summary.worst
    failures = [summary.first_failure, trip.at if trip and _is_failure(trip, summary) else None]
    failure = min(filter(None, failures), default=None)
    lead = summary.lead or summary.channel(trip.channel if trip else None)
    shown = lead or max(summary.channels, key=lambda channel: channel.judged, default=None)
    machine = settings.get("machine", {})
    bearings = [name for channel in settings.get("channels", ()) for name in channel.get("bearing") or ()]
    return MeasuredLife(
        rig=run.record.rig,
        source=run.record.source,
        started=run.record.started,
        bearings=sorted(set(filter(None, [machine.get("bearing"), *bearings]))),
        loads=sorted(machine.get("load") or ()),
        end=_age(summary.end) or Age(hours=0, revolutions=None),
        warning=_age(summary.first_warning),
        failure=_age(failure),
        is_complete=bool(trip and trip.is_planned),
        doubt=None if failure else _doubt(summary),
        channel=lead.name if lead else None,
        part=(lead and lead.fault) or worst.fault,
        unobserved_s=summary.unobserved_s,
        elapsed_s=summary.elapsed_s,
        course=_course(run, shown.name) if shown and with_course else None,
    )


def _is_failure(trip: Trip, summary: RunSummary) -> bool:
    """Whether a trip counts as the bearing's failure.

    A trip on vibration always does. A trip on another limit, such as a temperature, does only if there was a
    warning too.
    """
    if trip.is_planned or trip.code in _SENSOR_TRIPS or trip.channel is None:
        return False
    return trip.code in (*_VIBRATION_TRIPS, None) or summary.first_warning is not None


def _doubt(summary: RunSummary) -> str | None:
    """Why the bearing may have failed although no failure was recorded, or None."""
    if summary.first_warning:
        return "a warning"
    if summary.trip and not summary.trip.is_planned:
        return "a trip"
    return "a sensor clipping" if summary.worst.state == "clipping" else None


def _age(moment: Moment | None) -> Age | None:
    return Age(hours=moment.running_hours or 0, revolutions=moment.revolutions) if moment else None


def _course(run: Run, channel: str) -> Course | None:
    import numpy as np

    columns = run.trend(channel, ("stage_code", "running_hours", "rms_g", "health", "kurtosis"))
    stage_codes, *rows = np.array(list(columns.values()), np.float64)
    hours, rms_g, health, kurtosis = np.array(rows)[:, stage_codes >= 0]
    if not len(hours):
        return None
    starts = np.unique(np.linspace(0, len(hours), _COURSE_POINTS, endpoint=False, dtype=int))

    def thinned(pick: np.ufunc, values: np.ndarray) -> list[float | None]:
        return [None if value != value else value for value in pick.reduceat(values, starts).tolist()]

    return Course(
        hours=np.fmax.reduceat(hours, starts).tolist(),
        rms_g=thinned(np.fmax, rms_g),
        health=thinned(np.fmin, health),
        kurtosis=thinned(np.fmax, kurtosis),
    )
