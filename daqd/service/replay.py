"""Scoring a recorded life. `daqd replay`, `daqd view` and `daqd.replay` all start here."""

import logging
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from daqd.config.loading import settings_without_file
from daqd.config.places import JOURNAL_FILE
from daqd.config.settings import Settings
from daqd.errors import InputError
from daqd.monitor.extract import Extraction
from daqd.monitor.monitor import Monitor
from daqd.names import plain_name
from daqd.outcome import Outcome, RunKey
from daqd.recordings.life import Life, open_life
from daqd.recordings.process_columns import ProcessColumns
from daqd.recordings.series import Series
from daqd.recordings.series_files import CutFile
from daqd.service.file_extraction import FileExtraction, keep_freed_memory
from daqd.service.process_pool import ProcessPool
from daqd.service.replay_pool import pool_for
from daqd.signals import Snapshot, Stream
from daqd.storage.journal import Journal
from daqd.storage.run import Run

log = logging.getLogger(__name__)

THREADS = min(os.cpu_count() or 1, 4)
"""Each holds about 20 MB for a minute of one channel."""
SNAPSHOTS_PER_WRITE = 32
SAMPLES_PER_TASK = 400_000
LEAST_COUNTED_SAMPLES = 20_000
"""A smaller file takes about as long as one of this many samples."""


@dataclass(frozen=True)
class ReplayOptions:
    """The options of `daqd replay`, under the same names. `overrides` is `--set`."""

    rate: float | None = None
    channels: str | None = None
    unit: str | None = None
    interval: float | None = None
    baseline: int | None = None
    rpm: float | None = None
    tach: str | None = None
    pulses: int | None = None
    load: str | None = None
    temperature: str | None = None
    bearing: str | None = None
    model: Path | None = None
    overrides: Sequence[str] = ()


class Replay:
    """A recorded life, with the settings that it is scored with."""

    def __init__(self, path: Path, options: ReplayOptions) -> None:
        self._path = path
        self.life, options = _with_stated_speed(path, options)
        self.settings = _settings(self.life, options)
        name = path.stem if path.is_file() else path.resolve().name
        self.run = RunKey(plain_name(name, "life"), self.settings.rig, self.life.stream.source)

    def outcomes(self, pool: ProcessPool | None = None) -> Generator[Outcome, None, None]:
        """The results and events of each snapshot in turn. Notes that only reading brings are logged last.

        It uses every core, and gives the same results as on one. `pool` is `pool_for(path)`, started earlier.
        """
        known, model = len(self.life.notes), None
        if self.settings.diagnosis.model:
            from daqd.training.modelfile import load_model

            model = load_model(self.settings.diagnosis.model)
        with (
            pool_for(self._path) if pool is None else pool as children,
            ThreadPoolExecutor(THREADS) as threads,
        ):
            if len(children) and isinstance(self.life, Series):
                keep_freed_memory()
                monitor = Monitor(self.settings, self.run, self.life.stream, model=model)
                yield from _outcomes_by_file(self.life, monitor, children)
            else:
                monitor = Monitor(self.settings, self.run, self.life.stream, model=model, each=threads.map)
                with closing(self.life.snapshots()) as snapshots:
                    yield from (monitor.step(snapshot, resumable=False) for snapshot in snapshots)
        for note in self.life.notes[known:]:
            log.warning("%s: %s", self._path, note)

    def store(self, outcomes: Iterable[Outcome], folder: Path) -> Run:
        """Write the outcomes to a journal in an empty folder, so that they are read as a live run is."""
        with Journal(folder / JOURNAL_FILE, durable=False) as journal:
            for count, outcome in enumerate(outcomes):
                if journal.current_run() is None:
                    started = outcome.results[0].time.timestamp()
                    journal.start_run(self.run, self.settings.model_dump_json(), started)
                journal.commit(self.run, outcome, write=count % SNAPSHOTS_PER_WRITE == 0)
        return Run.open(folder)

    def waveform(self, seq: int) -> tuple[Stream, Snapshot] | None:
        """The samples of one snapshot, read again from the recording."""
        with closing(self.life.snapshots(seq)) as snapshots:
            return next(((self.life.stream, snapshot) for snapshot in snapshots), None)


def _outcomes_by_file(life: Series, monitor: Monitor, pool: ProcessPool) -> Iterator[Outcome]:
    def files() -> Iterator[CutFile[Any]]:
        paths = deque(entry.path for entry in life.listing.entries)
        while paths and monitor.extractor is None:
            yield life.cutter.read(paths.popleft(), np.asarray)
        if monitor.extractor:
            size = max(
                1, SAMPLES_PER_TASK // max(life.model.length * life.stream.rows, LEAST_COUNTED_SAMPLES)
            )
            tasks = [
                [paths.popleft() for _ in range(min(size, len(paths)))] for _ in range(0, len(paths), size)
            ]
            yield from chain.from_iterable(pool.map(FileExtraction(life.cutter, monitor.extractor), tasks))

    for content, timing in life.timed(files()):
        if isinstance(content, Extraction):
            measurement = replace(content.measurement, **timing._asdict())
            yield monitor.assess(Extraction(measurement, content.spectra_db), resumable=False)
        else:
            snapshot = Snapshot(life.no_samples if content is None else content, *timing)
            yield monitor.step(snapshot, resumable=False)


def _opened(path: Path, options: ReplayOptions) -> Life:
    columns = ProcessColumns(options.tach, options.pulses, options.load, options.temperature)
    return open_life(path, options.rate, options.channels, options.interval, columns, options.unit)


def _with_stated_speed(path: Path, options: ReplayOptions) -> tuple[Life, ReplayOptions]:
    """The life, and the options with the speed that its files state where the user gives none."""
    life = _opened(path, options)
    is_set = any(override.strip().startswith("machine.rpm") for override in options.overrides)
    if not isinstance(life, Series) or options.tach or is_set:
        return life, options
    speed = life.model.shaft_speed(options.rpm, needed=options.bearing is not None)
    options = replace(options, rpm=speed.rpm, tach=speed.column)
    life = _opened(path, options) if speed.column else life
    life.notes += speed.notes
    return life, options


def _settings(life: Life, options: ReplayOptions) -> Settings:
    """The options, over the settings that an archived run was scored with. A recording has no default rig."""
    given: dict[str, dict[str, Any]] = {
        "baseline": {"snapshots": options.baseline},
        "machine": {"rpm": options.rpm, "bearing": options.bearing},
        "diagnosis": {"model": options.model},
    }
    values: dict[str, Any] = {name: dict(section) for name, section in life.settings.items()}
    own_bearings = values.pop("bearings", None)
    if own_bearings and options.bearing is None:
        values["channels"] = [{"name": name, "bearing": bearing} for name, bearing in own_bearings.items()]
    values.setdefault("machine", {"rpm": [], "bearing": None})
    for name, section in given.items():
        values.setdefault(name, {}).update(
            {key: value for key, value in section.items() if value is not None}
        )
    settings = settings_without_file({"rig": "replay", "source": "replay", **values}, list(options.overrides))
    measured = any(channel.kind == "tacho" for channel in life.stream.process)
    if settings.machine.bearing and not (settings.machine.rpm or measured):
        raise InputError("--bearing needs the shaft's speed: add --rpm, or --tach")
    return settings
