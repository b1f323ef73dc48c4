"""The daemon's status payload, and the status lines for the log and for systemd."""

import logging
import re
import time
from typing import Any

from daqd import __version__
from daqd.config.settings import Settings
from daqd.outputs.summary import Moment, current_summary, wording
from daqd.payloads import STAGE_CODES, Event, Status, moment, rfc3339
from daqd.service.pipeline import Pipeline
from daqd.service.systemd import Notifier
from daqd.storage.journal import Journal

log = logging.getLogger(__name__)

_LOG_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "alarm": logging.ERROR}


def current_status(
    settings: Settings, pipeline: Pipeline, journal: Journal, trip: str | None, problems: dict[str, str]
) -> Status:
    reader, scorer, results = pipeline.reader, pipeline.scorer, journal.latest.values()
    newest = max(results, key=lambda result: result.seq, default=None)
    last_sample = reader.last_sample_time or reader.position.end_time
    silent = reader.last_sample_time is None or reader.problem is not None
    losses = (
        {"samples": scorer.samples_lost} | journal.losses | (scorer.archive.losses if scorer.archive else {})
    )
    return Status(
        rig=pipeline.run.rig,
        run=pipeline.run.name,
        source=pipeline.run.source,
        state="online",
        time=moment(time.time()),
        version=__version__,
        last_sample_time=None if last_sample is None else moment(last_sample),
        no_data_since=moment(last_sample or pipeline.began) if silent else None,
        machine=newest.machine if newest and not silent else "unknown",
        worst_stage=max((r.worst_stage for r in results), key=STAGE_CODES.__getitem__, default="unknown"),
        running_hours=newest.running_hours if newest else 0.0,
        trip=trip,
        open_events=len(journal.open_events()),
        backlog=journal.backlog if settings.mqtt.host else 0,
        problems=problems,
        losses={kind: count for kind, count in losses.items() if count},
    )


def summary_fields(journal: Journal) -> dict[str, Any] | None:
    """The run's summary as JSON values. The daemon makes it, so that `daqd status` starts quickly."""
    if not (summary := current_summary(journal)):
        return None

    def fields(at: Moment | None) -> dict[str, Any] | None:
        return at._asdict() | {"time": rfc3339(moment(at.time))} if at else None

    return summary.worst._asdict() | {
        "headline": wording.headline(summary),
        "reason": wording.reason(summary),
        "first_warning": fields(summary.first_warning),
        "first_failure": fields(summary.first_failure),
        "unobserved_s": round(summary.unobserved_s, 3),
        "unobserved": wording.unobserved(summary),
        "channels": {
            c.name: {"state": c.state, "stage": c.stage, "fault": c.fault} for c in summary.channels
        },
    }


def log_event(event: Event) -> None:
    log.log(_LOG_LEVELS[event.level], "%s", event.message)


class StatusLog:
    """Logs each problem as it comes and goes, and keeps the line that `systemctl status` shows."""

    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier
        self._problems: dict[str, str] = {}
        self._line = ""

    def follow(self, status: Status) -> None:
        # Digits are ignored, so that a changing count in a message is not logged again.
        problems = {part: re.sub(r"\d+", "", text) for part, text in status.problems.items()}
        for part in (problems | self._problems).keys() - {"mqtt"}:  # The publisher logs its own.
            if part not in problems:
                log.info("%s: working again", part)
            elif problems[part] != self._problems.get(part):
                log.warning("%s: %s", part, status.problems[part])
        self._problems = problems
        words = [
            "TRIPPED" if status.trip else "",
            "no data" if status.no_data_since else f"machine {status.machine}",
            f"worst stage {status.worst_stage}",
            f"trouble with {' and '.join(problems)}" if problems else "",
        ]
        if (line := ", ".join(filter(None, words))) != self._line:
            self._line = line
            self._notifier.send(f"STATUS={line}")
