"""A recorded life as a source: one block for each snapshot."""

import time
from collections.abc import Generator

from daqd.acquisition.source import Position
from daqd.config.settings import Settings
from daqd.errors import ConfigError, InputError
from daqd.recordings.life import open_life
from daqd.recordings.process_columns import ProcessColumns
from daqd.signals import Block, Gap, Snapshot, Stream

LONGEST_WAIT_S = 0.5


class ReplaySource:
    live = False
    problem: str | None = None

    def __init__(self, settings: Settings) -> None:
        self.notes: tuple[str, ...] = ()
        """Once open, what the user should know about how the files are read."""
        self._settings = settings.replay
        self._snapshots: Generator[Snapshot, None, None] | None = None
        self._next: Snapshot | None = None
        self._began: tuple[float, float] | None = None
        """The host's monotonic time and the recording's own time at the first block."""

    def open(self, position: Position) -> Stream:
        settings = self._settings
        if settings.path is None:
            raise ConfigError("replay.path: name the folder or the file to replay")
        try:
            process = ProcessColumns(settings.tach, settings.pulses, settings.load, settings.temperature)
            life = open_life(
                settings.path,
                settings.rate_hz,
                settings.channels,
                settings.interval_s,
                process,
                settings.unit,
            )
        except InputError as error:
            raise _as_setting(error) from error
        self.close()
        self._snapshots, self.notes = life.snapshots(position.snapshots), life.notes
        return life.stream

    def read(self) -> Block | None:
        try:
            snapshot = self._next = self._next or next(self._snapshots or iter(()), None)
        except InputError as error:
            raise _as_setting(error) from error
        if snapshot is None:
            raise EOFError("the recording is over")
        if self._settings.speed:
            host, own = self._began = self._began or (time.monotonic(), snapshot.time)
            wait_s = host + (snapshot.time - own) / self._settings.speed - time.monotonic()
            time.sleep(min(max(wait_s, 0), LONGEST_WAIT_S))
            if wait_s > LONGEST_WAIT_S:
                return None
        self._next = None
        gap = _as_one(snapshot.gaps)
        return Block(snapshot.samples, snapshot.time, gap, snapshot.flags, True, snapshot.period_s)

    def close(self) -> None:
        if self._snapshots:
            self._snapshots.close()
        self._snapshots = self._next = self._began = None


def _as_setting(error: InputError) -> ConfigError:
    return ConfigError(
        f"{error}\nIn the settings, the options of `daqd replay` are keys under `replay`: --rate is "
        "replay.rate_hz, --interval is replay.interval_s, and the others keep their names."
    )


def _as_one(gaps: tuple[Gap, ...]) -> Gap | None:
    if len(gaps) < 2:
        return gaps[0] if gaps else None
    counts = [gap.samples for gap in gaps if gap.samples is not None]
    causes = "; ".join(gap.cause for gap in gaps[:3]) + (f"; {len(gaps) - 3} more" if len(gaps) > 3 else "")
    duration_s = sum(gap.duration_s for gap in gaps)
    return Gap(gaps[0].start, duration_s, causes, sum(counts) if len(counts) == len(gaps) else None)
