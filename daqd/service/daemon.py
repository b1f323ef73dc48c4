"""The daemon's main thread: it starts the parts, watches the other threads and stops them in order."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from daqd import __version__
from daqd.config.loading import journal_path
from daqd.config.settings import Settings
from daqd.errors import ConfigError, DaqdError, InputError
from daqd.outcome import Outcome, RunKey
from daqd.outputs.metrics import render
from daqd.outputs.mqtt import Publisher
from daqd.outputs.notify.collector import Collector
from daqd.outputs.notify.cursor import discard_cursor
from daqd.outputs.notify.dispatcher import Dispatcher
from daqd.outputs.words import SOURCE_LABELS
from daqd.payloads import Event, Result, Status
from daqd.service.control import ControlServer, Request
from daqd.service.inbox import Inbox
from daqd.service.kernels import prepare_kernels
from daqd.service.latch import Latch
from daqd.service.pipeline import STOP_S, Pipeline
from daqd.service.runs import begin_run, event_now, resume_run
from daqd.service.status import StatusLog, current_status, log_event
from daqd.service.systemd import Notifier
from daqd.service.trip import LineDriver, Trip, Tripped
from daqd.service.workers import Worker
from daqd.storage.journal import Journal

if TYPE_CHECKING:
    from daqd.models.trained import Model
    from daqd.outputs.web.live import LivePage

log = logging.getLogger(__name__)

RELEASE = "Only `daqd ack --trip` releases it."
TICK_S = 0.5
HUNG_S = 30.0
DELIVERY_S = 10.0
"""How long a finished source's backlog may stand still before the daemon leaves it for the next start."""


class Daemon:
    """`handler` gives the function that carries out this daemon's commands."""

    def __init__(
        self,
        settings: Settings,
        inbox: Inbox,
        handler: "Callable[[Daemon], Callable[[Request], dict[str, Any]]]",
    ) -> None:
        self.settings, self.inbox = settings, inbox
        self._notifier = Notifier()
        self._model = _load_model(settings)
        self._kernels_ready = threading.Event()
        self.latch = Latch(settings.state_dir)
        self.trip = Trip(settings, self.latch.load(), lambda it: inbox.post(partial(self._tripped, it)))
        self.journal = Journal(journal_path(settings))
        self.publisher = Publisher(settings, self.journal, self.status, self.results)
        self.web = self._page()
        self.control = ControlServer(settings.state_dir, handler(self))
        self.lines = _line_driver(settings, self.trip)
        run = resume_run(settings, self.journal)
        self.notifications = self._dispatcher()
        self.pipeline = self._pipeline(run, lost=self.journal.damaged)
        self._workers: list[Worker] = []
        self._notifying: list[Worker] = []
        """Apart from `_workers`, since the watchdog must not restart the daemon for a notification."""

    def run(self) -> None:
        with ExitStack() as stopping:
            self._start(stopping)
            status_log = StatusLog(self._notifier)
            while not self.inbox.stopping and not self._kernels_ready.is_set():
                self._tick(0.02)
            if not self.inbox.stopping:
                self._notifier.send("READY=1")
                log.info("Ready")
            while not self.inbox.stopping and self.pipeline.running:
                status_log.follow(self.status())
                self._tick(TICK_S)
            self._tick(0)
            if not self.inbox.stopping:
                self._deliver_backlog()
                self._deliver_notifications()
        if self.pipeline.holds_samples:
            raise DaqdError("the last samples are lost, because scoring or the disk made no progress")
        if problem := self.journal.problem:
            raise DaqdError(f"the last results are not on record: {problem}")

    def status(self) -> Status:
        """From memory, for any thread."""
        parts = {
            "source": self.pipeline.reader,
            "lines": self.lines,
            "trip": self.latch,
            "journal": self.journal,
            "archive": self.pipeline.scorer.archive,
            "mqtt": self.publisher,
            "notify": self.notifications,
            "web": self.web,
            "control": self.control,
        }
        problems = {name: problem for name, part in parts.items() if part and (problem := part.problem)}
        for worker in (*self._watched(), *self._notifying):
            if worker.running and time.monotonic() - worker.progressed > HUNG_S:
                problems[worker.name] = f"this thread has made no progress for over {HUNG_S:.0f} s"
        return current_status(self.settings, self.pipeline, self.journal, self.trip.reason, problems)

    def results(self) -> dict[str, Result]:
        """From memory, for any thread: what stands for each channel now."""
        return self.pipeline.scorer.results()

    def record(self, run: RunKey, outcome: Outcome) -> None:
        """For any thread."""
        self.journal.commit(run, outcome)
        self.publisher.wake()
        if self.notifications:
            self.notifications.collector.offer(outcome.events)
        for event in outcome.events:
            log_event(event)

    def announce(self, event: Event) -> None:
        """Publish a change of the trip before the disk has a say, then store it."""
        self.publisher.urgent(event)
        self.latch.store(self.trip.reason)
        self.record(self.pipeline.run, Outcome(events=(event,)))

    def change_run(self, name: str) -> None:
        self.journal.check_writable()
        self.pipeline.stop(self._notifier.ask_for_time, within_s=10)
        if self.pipeline.running:
            self.inbox.post(partial(_fail, "the old run's threads did not stop"))
            raise DaqdError("the run could not be closed, so the daemon is restarting. Try again after that")
        run = self.pipeline.run
        try:
            run = begin_run(self.settings, self.journal, name)
        finally:  # If the new run could not be recorded, the old one goes on.
            self.pipeline = self._pipeline(run)
        self._recall_trip()
        self.publisher.wake()
        log.info("Run %s began", name)

    def _pipeline(self, run: RunKey, lost: bool = False) -> Pipeline:
        return Pipeline(
            self.settings, run, self.journal, self.trip, self._model, self.record, self._kernels_ready, lost
        )

    def _prepare_kernels(self) -> bool:
        """The only step of a worker, so that commands and a stop are answered meanwhile."""
        prepare_kernels(self.settings, self._model)
        self._kernels_ready.set()
        return False

    def _page(self) -> "LivePage | None":
        if self.settings.web.host is None:
            return None
        from daqd.outputs.web.live import LivePage

        return LivePage(
            self.settings,
            self.status,
            lambda: self.pipeline.scorer.latest,
            lambda: render(self.status(), self.results().values(), self.journal.process),
            self.journal,
        )

    def _dispatcher(self) -> Dispatcher | None:
        if path := self.settings.notify.urls_path:
            return Dispatcher(path, Collector(self.settings, self.journal, self.status, self.results))
        discard_cursor(self.settings.state_dir)
        if self.settings.notify.summary_hour is not None:
            log.warning("No daily summary is sent, since notify.urls_file is not set")
        return None

    def _start(self, stopping: ExitStack) -> None:
        """Starts each part, and leaves its stop on the stack."""
        settings, run = self.settings, self.pipeline.run
        log.info("daqd %s: rig %s, run %s, state in %s", __version__, run.rig, run.name, settings.state_dir)
        if label := SOURCE_LABELS[settings.source]:
            log.info("%s", label)
        elif not settings.criteria:
            log.warning("No trip limit is set. Set trip.rms_g and trip.peak_g to protect the rig")
        if self.trip.reason:
            log.error("Tripped: %s. %s", self.trip.reason, RELEASE)
        if settings.mqtt.host is None:
            log.info("MQTT is off, since mqtt.host is null")
        self._workers.append(Worker("kernels", self._prepare_kernels))
        if self.lines:
            self._workers.append(Worker("lines", self.lines.step, self.lines.finish))
        self._workers.append(Worker("control", self.control.step, self.control.finish))
        if self.notifications:
            self._notifying.append(Worker("notify", self.notifications.step, self.notifications.finish))
        stopping.callback(self.journal.close)
        if self.web:
            self.web.start()
            stopping.callback(self.web.stop)  # After the lines and the publisher, which must not wait for it.
        self.publisher.start()
        stopping.callback(self.publisher.stop)
        stopping.callback(self._stop_workers)
        self.inbox.post(self._recall_trip)

    def _stop_workers(self) -> None:
        self._notifier.send("STOPPING=1")
        log.info("Stopping")
        deadline = time.monotonic() + STOP_S
        for worker in (*self._workers, *self._notifying):
            worker.stop()
        self.trip.changed.set()
        self.control.interrupt()
        if self.notifications:
            self.notifications.wake()
        self.pipeline.stop(self._notifier.ask_for_time)
        self.inbox.work(0)  # A trip in the last moment is still latched and captured.
        if not self.pipeline.running:
            self.pipeline.scorer.write_captures()
        for worker in (*self._watched(), *self._notifying):
            worker.join(deadline)
            if worker.running:
                log.warning("The %s thread did not finish in time", worker.name)

    def _watched(self) -> list[Worker]:
        return [*self.pipeline.workers, *self._workers]

    def _tick(self, wait_s: float) -> None:
        self.inbox.work(wait_s)
        workers = self._watched()
        for worker in workers:
            if worker.error:
                raise worker.error
        if not self.publisher.alive:
            _fail("the thread that publishes has died or hangs")
        self.latch.store(self.trip.reason)
        self._notifier.feed_watchdog(min(worker.progressed for worker in workers if worker.running))

    def _tripped(self, tripped: Tripped) -> None:
        message = f"Trip: {tripped.breach.reason}. {RELEASE}"
        seq = max((result.seq + 1 for result in self.journal.latest.values()), default=0)
        details = tripped.breach.event_fields()
        self.announce(self.pipeline.run.event(seq, tripped.time, "trip", "alarm", message, **details))
        self.pipeline.scorer.capture("trip", tripped.settling)

    def _recall_trip(self) -> None:
        """A trip that holds has an open alarm in the current run, whatever a crash or `new-run` did."""
        if self.trip.reason and not any(event.kind == "trip" for event in self.journal.open_events()):
            message = f"The rig is still tripped: {self.trip.reason}. {RELEASE}"
            self.announce(
                event_now(self.journal, self.pipeline.run, "trip", "alarm", message, text=self.trip.reason)
            )

    def _deliver_backlog(self) -> None:
        log.info("The source has ended. `daqd new-run` starts it again from the beginning")
        backlog, deadline = None, 0.0
        while self.settings.mqtt.host and self.journal.backlog and not self.inbox.stopping:
            if self.journal.backlog != backlog:
                backlog, deadline = self.journal.backlog, time.monotonic() + DELIVERY_S
            elif time.monotonic() > deadline:
                log.warning(
                    "%d messages are not delivered. They wait in the journal for the next start", backlog
                )
                return
            self._tick(0.05)

    def _deliver_notifications(self) -> None:
        """Give each destination one attempt at what a finished source has left."""
        if self.notifications:
            self.notifications.flush()
            deadline = time.monotonic() + DELIVERY_S
            while not (self.notifications.is_settled or self.inbox.stopping) and time.monotonic() < deadline:
                self._tick(0.05)
            if problem := self.notifications.problem:
                log.warning("notify: %s. What was not delivered waits for the next start", problem)


def _fail(cause: str) -> None:
    raise RuntimeError(cause)


def _load_model(settings: Settings) -> "Model | None":
    if settings.diagnosis.model is None:
        return None
    from daqd.training.modelfile import load_model

    try:
        return load_model(settings.diagnosis.model)
    except InputError as error:
        raise ConfigError(f"diagnosis.model: {error}") from None


def _line_driver(settings: Settings, trip: Trip) -> LineDriver | None:
    if settings.source != "ni" or not (settings.trip.line or settings.trip.heartbeat_line):
        return None
    from daqd.acquisition.lines import DigitalLines

    return LineDriver(DigitalLines(settings), trip)
