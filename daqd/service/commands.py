"""What the daemon does for each command that reaches its control socket."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from daqd.config.loading import archive_path
from daqd.errors import UnavailableError
from daqd.outputs.latest import worst_first
from daqd.outputs.words import is_dated, utc
from daqd.payloads import Event
from daqd.service.control import Request
from daqd.service.daemon import Daemon
from daqd.service.engineer import Engineer
from daqd.service.runs import event_now, unused_name
from daqd.service.status import summary_fields

log = logging.getLogger(__name__)

EVENTS_LISTED = 100
CAPTURE_S = 60.0
BUSY_S = 15.0


class Commands:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._changing_run = threading.Lock()

    def handle(self, request: Request) -> dict[str, Any]:
        if request.command == "status":
            return self._status()
        if request.command == "capture":  # It waits for the disk, so it must not run on the main thread.
            return self._capture(request.text)
        if request.command == "ack":
            return self._on_main_thread(request)
        # The rest must not overlap. Only `new-run` needs the main thread; the others wait for the scorer.
        if not self._changing_run.acquire(timeout=BUSY_S):
            raise UnavailableError("the daemon is busy with another command, so nothing was done. Try again")
        try:
            return self._on_main_thread(request) if request.command == "new-run" else self._engineer(request)
        finally:
            self._changing_run.release()

    def _on_main_thread(self, request: Request) -> dict[str, Any]:
        reply: dict[str, Any] = self._daemon.inbox.call(partial(self._execute, request))
        return reply

    def _engineer(self, request: Request) -> dict[str, Any]:
        daemon, pipeline = self._daemon, self._daemon.pipeline

        @contextmanager
        def paused() -> Iterator[None]:
            with pipeline.scorer.paused():
                self._refuse_if_stopping()
                yield

        return Engineer(daemon.settings, daemon.journal, pipeline.run, daemon.record, paused).handle(request)

    def _refuse_if_stopping(self) -> None:
        if self._daemon.inbox.stopping:
            raise UnavailableError("the daemon is stopping, so nothing was done")

    def _execute(self, request: Request) -> dict[str, Any]:
        self._refuse_if_stopping()
        if request.command == "ack":
            return self._release() if request.trip else self._acknowledge()
        return self._new_run(request.text)

    def _status(self) -> dict[str, Any]:
        daemon, settings = self._daemon, self._daemon.settings
        open_events = daemon.journal.open_events()
        listed = {event.id for event in worst_first(open_events)[:EVENTS_LISTED]}
        return daemon.status().model_dump(mode="json") | {
            "channels": [result.model_dump(mode="json") for result in daemon.results().values()],
            "events": [event.model_dump(mode="json") for event in open_events if event.id in listed],
            "summary": summary_fields(daemon.journal),
            "trip_limits_g": {"RMS": settings.trip.rms_g, "peak": settings.trip.peak_g},
            "criteria": settings.criteria,
            "process": daemon.journal.process and daemon.journal.process.model_dump(mode="json"),
            "broker": settings.mqtt.host and settings.mqtt.address,
            "url": daemon.web and daemon.web.url,
        }

    def _acknowledge(self) -> dict[str, Any]:
        """Close the open events. A trip's alarm is left open until the trip is released."""
        trip = self._daemon.trip.reason
        return {"acknowledged": self._close_events(of_trip=False), "trip": trip}

    def _release(self) -> dict[str, Any]:
        daemon, reason = self._daemon, self._daemon.trip.reason
        if reason:
            daemon.trip.release()
            message = f"The trip ({reason}) was released with `daqd ack --trip`."
            daemon.announce(event_now(daemon.journal, daemon.pipeline.run, "trip", "info", message))
        return {"acknowledged": self._close_events(of_trip=True), "released": reason}

    def _close_events(self, of_trip: bool) -> list[str]:
        journal = self._daemon.journal
        events = journal.acknowledge({e.id for e in journal.open_events() if (e.kind == "trip") == of_trip})
        self._daemon.publisher.wake()
        if events:
            log.info("Open events acknowledged: %d", len(events))
        return [_line(event) for event in worst_first(events)]

    def _new_run(self, wanted: str | None) -> dict[str, Any]:
        daemon, ended = self._daemon, self._daemon.pipeline.run.name
        if not daemon.pipeline.running:
            raise UnavailableError("the daemon is about to stop. Try again when it has")
        daemon.change_run(unused_name(daemon.settings, daemon.journal, wanted))
        return {"ended": ended, "run": daemon.pipeline.run.name}

    def _capture(self, reason: str | None) -> dict[str, Any]:
        pipeline = self._daemon.pipeline
        if pipeline.reader.last_sample_time is None:
            raise UnavailableError("there is nothing to capture: no samples have arrived yet")
        try:
            pipeline.scorer.capture(reason or "daqd capture").result(CAPTURE_S)
        except TimeoutError:
            raise UnavailableError(
                f"the samples are not on the disk after {CAPTURE_S:.0f} s. See `daqd status`"
            ) from None
        return {"folder": str(archive_path(self._daemon.settings) / pipeline.run.name)}


def _line(event: Event) -> str:
    when = f"{utc(event.time)} UTC" if is_dated(event.time.timestamp()) else f"snapshot {event.seq}"
    return f"{when}  {event.level:<7}  {event.message}"
