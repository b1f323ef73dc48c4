"""The reader and the scorer of one run, with their threads."""

import threading
import time
from collections.abc import Callable

from daqd.acquisition.reader import PAUSE_S, Reader
from daqd.acquisition.source import Position, Source
from daqd.config.settings import Settings
from daqd.models.classifier import Classifier
from daqd.monitor.state import Progress
from daqd.outcome import Outcome, RunKey
from daqd.service.scorer import Scorer
from daqd.service.trip import Trip
from daqd.service.workers import Worker
from daqd.storage.journal import Journal

STOP_S = 2.0
"""How long a stop waits for threads that hold nothing of value."""
STALLED_S = 60.0
"""How long it waits for one step of the scorer, on a slow disk, before it gives up the last samples."""


def make_source(settings: Settings) -> Source:
    if settings.source == "simulated":
        from daqd.acquisition.simulated import SimulatedSource

        return SimulatedSource(settings)
    if settings.source == "replay":
        from daqd.acquisition.replay import ReplaySource

        return ReplaySource(settings)
    from daqd.acquisition.ni import NiSource

    return NiSource(settings)


class Pipeline:
    """Starts both threads. The source is opened only once `kernels_ready` is set."""

    def __init__(
        self,
        settings: Settings,
        run: RunKey,
        journal: Journal,
        trip: Trip,
        model: Classifier | None,
        record: Callable[[RunKey, Outcome], None],
        kernels_ready: threading.Event,
        lost: bool = False,
    ) -> None:
        self.run = run
        self._kernels_ready = kernels_ready
        self.began = time.time()
        progress = Progress.of(journal.state(run))
        self.reader = Reader(make_source(settings), Position(progress.seq, progress.end_time), trip.check)
        self.scorer = Scorer(settings, run, journal, self.reader, model, record, trip, lost)
        self.workers = (
            Worker("reader", self._read, self.reader.close),
            Worker("scorer", self.scorer.step),
        )

    def _read(self) -> bool:
        return self.reader.step() if self._kernels_ready.wait(PAUSE_S) else True

    @property
    def running(self) -> bool:
        return any(worker.running for worker in self.workers)

    def stop(self, keep_alive: Callable[[], None], within_s: float = STOP_S) -> None:
        """Live samples already read are scored and stored; other sources will deliver theirs again.

        On a slow disk that takes a while, and `keep_alive` is called every second.
        """
        began = time.monotonic()
        reading, scoring = self.workers
        reading.stop()
        if self.reader.source.live:
            reading.join(began + within_s / 2)
            self.reader.finished = True
        else:
            scoring.stop()
        for worker in self.workers:
            worker.join(began + within_s)
        while self.holds_samples and time.monotonic() < scoring.progressed + STALLED_S:
            keep_alive()
            scoring.join(time.monotonic() + 1)

    @property
    def holds_samples(self) -> bool:
        """True while live samples may be in memory only."""
        _, scoring = self.workers
        return self.reader.source.live and self.reader.opened is not None and scoring.running
