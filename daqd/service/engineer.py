"""The engineer's commands, which change how a run is judged without splitting it.

They work on the state in the journal, so they are the same with a daemon and without one.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from daqd.config.settings import Settings
from daqd.errors import InputError, UnavailableError
from daqd.monitor.assess import Assessor
from daqd.monitor.events import make_event
from daqd.monitor.operating_points import DEFAULT_CONDITION
from daqd.monitor.rescore import Rescoring, apply_command
from daqd.monitor.scoring_settings import Values, differences, scoring_values, with_values
from daqd.monitor.state import FORMAT_1_KEYS, UPGRADE_KEYS, AppliedSettings
from daqd.names import checked_name
from daqd.outcome import Outcome, RunKey
from daqd.payloads import STAGE_CODES, Event, Level, Stage
from daqd.service.control import Request
from daqd.service.runs import time_now
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from daqd.storage.run_files import change_details

MOST_CONDITIONS = 32
_LEVELS: dict[Stage, Level] = {"degraded": "warning", "failure": "alarm"}


@dataclass(frozen=True)
class Engineer:
    settings: Settings
    journal: Journal
    run: RunKey
    record: Callable[[RunKey, Outcome], None]
    paused: Callable[[], AbstractContextManager[None]]
    """Pauses scoring between two snapshots. Scoring then resumes from the state in the journal."""

    def handle(self, request: Request) -> dict[str, Any]:
        """Returns the messages of the events that the command raised."""
        user, text = request.user or "somebody", (request.text or "").strip()
        if request.command == "details":
            return {"messages": change_details(self.settings.state_dir, text, request.details or {})}
        if request.command == "rescore":
            events = self._apply(user, request.settings or {})
        elif not text:
            raise InputError(f"daqd {request.command} needs some text, since the run's record keeps it")
        else:
            with self.paused():
                assessor = Assessor(self.settings, self.run, self.journal.state(self.run))
                events = self._events(assessor, request, user, text)
                for event in events:
                    apply_command(assessor, event)
                self.record(self.run, Outcome(events=tuple(events), state=assessor.changes()))
        self._close_warnings({event.channel for event in events if event.stage == "normal"})
        return {"messages": [event.message for event in events], "problem": self.journal.problem}

    def _events(self, assessor: Assessor, request: Request, user: str, text: str) -> list[Event]:
        if request.command == "note":
            return [self._event(assessor, "remark", user=user, text=text)]
        if request.command == "condition":
            return [self._event(assessor, "condition", user=user, text=_condition(assessor, text))]
        if not (channels := assessor.warned_channels(request.channel)):
            raise InputError(
                f"there is no warning to dismiss{f' at {request.channel}' * bool(request.channel)}"
            )
        return [
            self._event(assessor, "dismissed", user=user, text=text, channel=name, stage="normal")
            for name in channels
        ]

    def _event(
        self, assessor: Assessor, code: str, words: dict[str, Any] | None = None, **fields: Any
    ) -> Event:
        return make_event(
            self.run, assessor.progress.seq, time_now(self.journal, self.run), code, words, **fields
        )

    def _close_warnings(self, channels: set[str | None]) -> None:
        open_events = self.journal.open_events()
        self.journal.acknowledge(
            {e.id for e in open_events if e.kind in ("stage", "fault") and e.channel in channels}
        )

    def _apply(self, user: str, values: Values) -> list[Event]:
        """Score the run again and continue from that state.

        Live scoring pauses only for the last snapshots.
        """
        stored, settings = (
            Run.open(self.settings.state_dir, self.run.name),
            with_values(self.settings, values),
        )
        rescoring = Rescoring(settings, self.run, self.journal.state(self.run))

        def catch_up() -> None:
            for _ in rescoring.feed(stored.measurements(rescoring.assessor.progress.seq), stored.events()):
                pass

        catch_up()
        with self.paused():
            catch_up()
            old_state = self.journal.state(self.run)
            live, rescored = Assessor(self.settings, self.run, old_state), rescoring.assessor
            if rescored.progress.seq != live.progress.seq:
                cause = self.journal.problem or "Try again after the next snapshot"
                raise UnavailableError(
                    f"the latest measurements are not on record, so nothing was applied. {cause}"
                )
            configured, applied = scoring_values(self.settings), scoring_values(settings)
            rescored.run_state.applied = (
                None if applied == configured else AppliedSettings(configured, applied)
            )
            rescored.run_state.doubtful |= live.run_state.doubtful
            rescored.progress.running_s = live.progress.running_s
            rescored.progress.revolutions = live.progress.revolutions
            text = "; ".join(differences(scoring_values(live.settings), applied)) or "unchanged settings"
            events = [
                self._event(live, "rescored", user=user, text=text),
                *self._stage_changes(live, rescored),
            ]
            stale = [key for key in old_state if not key.startswith((UPGRADE_KEYS, FORMAT_1_KEYS))]
            self.record(
                self.run, Outcome(events=tuple(events), state=dict.fromkeys(stale) | rescoring.state())
            )
        return events

    def _stage_changes(self, live: Assessor, rescored: Assessor) -> list[Event]:
        """An event for each stage that changed.

        The worst stage is carried over, since it has been published.
        """
        alarms, events = {channel.name: channel.alarm for channel in live.run_state.channels}, []
        for channel in rescored.run_state.channels:
            before, now = alarms.get(channel.name, channel.alarm), channel.alarm
            now.worst = max(now.worst, before.worst, key=STAGE_CODES.__getitem__)
            if now.stage != before.stage:
                level = _LEVELS[now.stage] if STAGE_CODES[now.stage] > STAGE_CODES[before.stage] else "info"
                since = "" if now.onset_seq is None else f", with damage from snapshot {now.onset_seq:,}"
                fields = {
                    "channel": channel.name,
                    "stage": now.stage,
                    "onset_seq": now.onset_seq,
                    "level": level,
                }
                events.append(
                    self._event(live, "stage_rescored", {"since": since, "before": before.stage}, **fields)
                )
        return events


def _condition(assessor: Assessor, text: str) -> str:
    """The condition that a name means: a known one in any letter case, or the one of a point's id."""
    known = {DEFAULT_CONDITION: DEFAULT_CONDITION}
    for point in assessor.run_state.points:
        known |= {point.id.lower(): point.condition, point.condition.lower(): point.condition}
    if text.lower() not in known and len(set(known.values())) >= MOST_CONDITIONS:
        raise InputError(f"a run may have {MOST_CONDITIONS} conditions. Use one of them again")
    return known.get(text.lower()) or checked_name(text)
