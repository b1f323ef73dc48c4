"""The work of the scoring thread: from the ring, through the archive and the monitor, to the journal."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from daqd.acquisition.cutter import Cutter
from daqd.acquisition.reader import Reader
from daqd.acquisition.ring import Ring
from daqd.config.loading import archive_path
from daqd.config.settings import Settings
from daqd.errors import DaqdError
from daqd.models.classifier import Classifier
from daqd.monitor.criteria import Criteria
from daqd.monitor.events import make_event
from daqd.monitor.monitor import Monitor
from daqd.monitor.scoring_settings import differences, scoring_values
from daqd.monitor.state import RUN_KEY, RunState
from daqd.monitor.stored import load
from daqd.outcome import Outcome, RunKey
from daqd.outputs.latest import current_results, missing_results
from daqd.outputs.words import duration
from daqd.payloads import Result
from daqd.service.client import user_name
from daqd.service.memory import return_free_memory
from daqd.service.trip import Trip
from daqd.signals import Block, Gap, Snapshot, Stream
from daqd.storage.archive import Archive
from daqd.storage.journal import Journal

log = logging.getLogger(__name__)

PAUSE_S = 0.25


@dataclass(frozen=True)
class _Opened:
    """What can only be built once the source has said what it delivers."""

    stream: Stream
    cutter: Cutter
    monitor: Monitor
    archive: Archive


class Scorer:
    def __init__(
        self,
        settings: Settings,
        run: RunKey,
        journal: Journal,
        reader: Reader,
        model: Classifier | None,
        record: Callable[[RunKey, Outcome], None],
        trip: Trip,
        lost: bool,
    ) -> None:
        self.latest: tuple[Stream, Snapshot] | None = None
        self.samples_lost = 0
        self._settings, self._run, self._journal, self._reader = settings, run, journal, reader
        self._model, self._record, self._lost = model, record, lost
        self._trip, self._criteria = trip, Criteria(settings)
        self._opened: _Opened | None = None
        self._missing: dict[str, Result] = {}
        self._captures: deque[tuple[str, Snapshot | None, Future[None]]] = deque()
        self._state_lock = threading.Lock()

    @property
    def archive(self) -> Archive | None:
        return self._opened.archive if self._opened else None

    def results(self) -> dict[str, Result]:
        """For any thread: what stands for each channel now."""
        return self._missing or current_results(self._journal.latest)

    def capture(self, reason: str, settling: Snapshot | None = None) -> Future[None]:
        """For any thread. The future is done when `settling` and all samples so far are on the disk."""
        written: Future[None] = Future()
        self._captures.append((reason, settling, written))
        return written

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For any thread: hold the scoring between two snapshots, while the journal's state is changed."""
        with self._state_lock:
            yield
            if self._opened:
                self._opened.monitor.reload(self._journal.state(self._run))

    def step(self) -> bool:
        """Do a moment's work. False once the reader has finished and all that it read is scored."""
        finished = self._reader.finished
        if self._reader.opened is None:
            if self._reader.absent and not self._missing:
                self._report_absence()
            time.sleep(PAUSE_S / 5)
            return not finished
        stream, ring = self._reader.opened
        if self._opened is None:
            with self._state_lock:
                self._opened = self._open(stream)
        opened = self._opened
        self.write_captures()
        item = ring.read(0 if finished else PAUSE_S)
        if item is not None:
            snapshots = self._cut(opened, item)
        elif finished:
            snapshots = opened.cutter.flush()
        else:
            snapshots = opened.cutter.starve(time.time()) if self._reader.starved else []
        for snapshot in snapshots:
            self._score(opened, snapshot)
        self._record_archive_events(opened.archive)
        return item is not None or not finished

    def write_captures(self) -> None:
        """For the scoring thread, or for another once that has ended."""
        while self._captures and self._opened and self._reader.opened:
            self._capture(self._opened, self._reader.opened[1], *self._captures.popleft())

    def _report_absence(self) -> None:
        """Without a stream there is no monitor to say that the earlier results no longer hold."""
        now, channels = time.time(), (channel.name for channel in self._settings.accelerometers)
        self._missing = missing_results(self._run, channels, self._journal.latest, now)
        seq, words = self._reader.position.snapshots, {"cause": self._reader.problem}
        event = make_event(self._run, seq, now, "absent", words)
        self._record(self._run, Outcome(events=(event,)))

    def _open(self, stream: Stream) -> _Opened:
        settings, position = self._settings, self._reader.position
        for note in getattr(self._reader.source, "notes", ()):  # How a recording's files are read.
            log.info("%s", note)
        state = self._journal.state(self._run)
        monitor = Monitor(settings, self._run, stream, state, self._model, lost=self._lost)
        own_time = None if self._reader.source.live else position.end_time
        now = own_time or time.time()
        self._record(self._run, monitor.notices(now))
        if lapsed := _lapsed_settings(settings, state):
            event = make_event(
                self._run, monitor.position[0], now, "settings_changed", user=user_name(), text=lapsed
            )
            self._record(self._run, Outcome(events=(event,)))
        cutter = Cutter(stream, settings.snapshot.interval_s, self._reader.source.live, position.end_time)
        return _Opened(stream, cutter, monitor, Archive(archive_path(settings), settings, self._run, stream))

    def _cut(self, opened: _Opened, item: Block | Gap) -> list[Snapshot]:
        if isinstance(item, Block) and (step_s := item.clock_step_s):
            seq = opened.monitor.position[0]
            words = {"direction": "forward" if step_s > 0 else "back", "size": duration(abs(step_s))}
            event = make_event(
                self._run, seq, item.time, "clock_step", words, value=round(step_s, 3), unit="s"
            )
            self._record(self._run, Outcome(events=(event,)))
        return opened.cutter.feed(item)

    def _capture(
        self, opened: _Opened, ring: Ring, reason: str, settling: Snapshot | None, written: Future[None]
    ) -> None:
        try:
            with opened.archive.capturing(reason, opened.monitor.position[0]):
                for item in ring.drain():
                    for snapshot in self._cut(opened, item):
                        self._score(opened, snapshot)
                for unfinished in filter(None, (settling, opened.cutter.unfinished())):
                    opened.archive.keep_unfinished(opened.monitor.position[0], unfinished)
        except DaqdError as error:
            written.set_exception(error)
        else:
            written.set_result(None)
        self._record_archive_events(opened.archive)

    def _score(self, opened: _Opened, whole: Snapshot) -> None:
        seq = opened.monitor.position[0]
        opened.archive.keep(seq, whole)
        with self._state_lock:
            outcome = opened.monitor.step(whole)
            opened.archive.judged(seq, outcome)  # First, so that no crash leaves a warning without a capture.
            self._record(self._run, outcome)
        if breach := self._criteria.check(outcome):
            self._trip.fire(breach, whole.time + whole.period_s)
        self._missing = {}
        self.samples_lost += sum(gap.samples or 0 for gap in whole.gaps)
        if whole.samples.size:
            self.latest = opened.stream, whole
        if self._reader.source.live:
            return_free_memory()

    def _record_archive_events(self, archive: Archive) -> None:
        if events := archive.drain_events():
            self._record(self._run, Outcome(events=tuple(events)))


def _lapsed_settings(settings: Settings, state: Mapping[str, bytes]) -> str:
    """The changes to the values of `daqd rescore --apply`, if changed settings now override them."""
    run_state, now = load(RunState, state.get(RUN_KEY)), scoring_values(settings)
    if not (run_state and (applied := run_state.applied)) or applied.configured == now:
        return ""
    overruled = {
        section: {key: value for key, value in values.items() if value != applied.configured[section][key]}
        for section, values in applied.applied.items()
    }
    return "; ".join(differences(overruled, now))
