"""The waveform archive: a little of every interval, and whole intervals where something happened."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from daqd.config.settings import Settings
from daqd.errors import DaqdError
from daqd.outcome import Outcome, RunKey
from daqd.payloads import Event, EventKind, Level
from daqd.recordings.archivefile import ROUTINE_SAMPLES, ArchiveEntry, Kind, Label
from daqd.signals import Samples, Snapshot, Stream
from daqd.storage.archive_folder import ArchiveFolder
from daqd.storage.disk import RESULT_BYTES, DiskWarning
from daqd.storage.durable import write_atomically

BASELINE_SHARES = (0.1, 0.5, 0.9)
"""A whole interval is kept when the baseline's learning passes each of these shares."""
CHECKED_AT_START = 4
SCORING_SECTIONS = {"snapshot", "baseline", "machine", "stages", "diagnosis"}


@dataclass
class _Held:
    """An interval that is still in memory, and its file."""

    label: Label
    samples: Samples
    entry: ArchiveEntry | None = None
    lost: bool = False
    """Whether it is already counted as missing from a capture."""


class Archive:
    """Decides how much of each interval to keep, and writes it.

    Use it from the scoring thread, except for `problem` and `losses`. Only `capturing` raises when the disk
    refuses a write.
    """

    def __init__(self, folder: Path, settings: Settings, run: RunKey, stream: Stream) -> None:
        self.problem: str | None = None
        self.losses: dict[str, int] = {}
        self._settings, self._run, self._stream = settings, run, stream
        self._scoring = settings.model_dump(mode="json", include=SCORING_SECTIONS)
        if bearings := {channel.name: channel.bearing for channel in settings.channels if channel.bearing}:
            self._scoring["bearings"] = bearings
        self._files = ArchiveFolder(folder / run.name, settings.archive.budget_gb, self._note_damage)
        self._previous: _Held | None = None
        self._current: _Held | None = None
        self._latest: Label | None = None
        """The latest interval's label, which gives events their `seq` and time."""
        self._capturing = False
        self._refusal: str | None = None
        """Why the disk last refused a write."""
        self._notices: list[tuple[EventKind, Level, str]] = []
        self._learned: dict[str | None, float] = {}
        self._losses_before: Counter[str] = Counter()
        self._told_of_thinning = False
        self._disk = DiskWarning(*_bytes_per_day(settings, stream))

        self._marker = self._files.folder / "capture-until"
        self._until_seq = -1
        with suppress(OSError, ValueError):
            self._until_seq = int(self._marker.read_bytes())
        self._files.check(CHECKED_AT_START)

    def keep(self, seq: int, snapshot: Snapshot) -> None:
        """Write an interval before it is analysed. Its samples are held until the next one is judged."""
        label = self._label(seq, snapshot)
        held = _Held(label, snapshot.samples)
        self._previous, self._current = self._current, held
        before = self.losses
        if self._capturing:
            self._capture_until(seq + 2)
        if seq <= self._until_seq:
            self._keep_whole(held, "capture")
        elif self._settings.archive.continuous:
            self._keep_whole(held, "whole")
        if held.entry is None:
            with self._counting_loss("waveforms"):
                held.entry = self._files.put(label, held.samples[:, :ROUTINE_SAMPLES], "routine")
        if self.problem and self.losses == before:
            lost = ", ".join(f"{n} {kind}" for kind, n in (Counter(before) - self._losses_before).items())
            self._notices.append(
                ("storage", "info", f"Waveforms are recorded again. Lost: {lost or 'none'}.")
            )
            self.problem = None
        self._files.check(1)
        with suppress(OSError):
            if warning := self._disk.check(self._files.folder, self._files.budget_left()):
                self._notices.append(("storage", "warning", warning))

    def judged(self, seq: int, outcome: Outcome) -> None:
        """Keep more of this interval and the one before, if the outcome calls for it."""
        held = self._current
        if held is None or held.label.seq != seq:
            return
        warnings = [
            event
            for event in outcome.events
            if event.kind in ("stage", "fault", "trip") and event.level != "info"
        ]
        if warnings:
            self._capture_until(seq + 1)
            self._keep_both("capture")
            onset = min(seq if event.onset_seq is None else event.onset_seq for event in warnings)
            for entry in self._files.whole_since(onset - 1):
                with self._counting_loss(None):
                    self._files.protect(entry, "capture")
        elif outcome.abnormal:
            self._keep_both("whole")
        if self._passes_baseline_share(outcome):
            self._keep_whole(held, "baseline")
        self._previous = None

    @contextmanager
    def capturing(self, reason: str, seq: int) -> Iterator[None]:
        """Keep the latest interval, all that is kept within the block, the one then in progress and the next.

        `seq` is that of the interval in progress now. Raises `DaqdError` if some samples were not written.
        """
        first = self._current.label.seq if self._current else seq
        self._capturing, self._refusal = True, None
        self._capture_until(seq + 1)
        self._keep_both("capture")
        try:
            yield
        finally:
            self._capturing = False
        if self._refusal:
            message = f"The samples of a capture ({reason}) could not be written: {self._refusal}"
            self._notices.append(("capture", "warning", message))
            raise DaqdError(message)
        self._notices.append(("capture", "info", f"Whole waveforms are kept from snapshot {first}: {reason}"))

    def keep_unfinished(self, seq: int, snapshot: Snapshot) -> None:
        """Write samples that are not scored yet. An interval that begins with them later replaces them."""
        with self._counting_loss("whole_waveforms"):
            self._files.put_unfinished(self._label(seq, snapshot), snapshot.samples)

    def drain_events(self) -> list[Event]:
        """What there is to report."""
        if self._files.thinned and not self._told_of_thinning:
            self._told_of_thinning = True
            message = "The archive has reached archive.budget_gb, so old routine waveforms are thinned."
            self._notices.append(("storage", "info", message))
        if self._latest is None:
            return []
        label, notices, self._notices = self._latest, self._notices, []
        return [self._run.event(label.seq, label.time, *notice) for notice in notices]

    def _label(self, seq: int, snapshot: Snapshot) -> Label:
        self._latest = Label(
            rig=self._run.rig,
            run=self._run.name,
            seq=seq,
            stream=self._stream,
            time=snapshot.time,
            period_s=snapshot.period_s,
            gaps=snapshot.gaps,
            flags=dict(snapshot.flags),
            settings=self._scoring,
        )
        return self._latest

    def _capture_until(self, seq: int) -> None:
        if seq > self._until_seq:
            self._until_seq = seq
            with self._counting_loss(None):
                self._files.open()
                write_atomically(self._marker, b"%d\n" % seq)

    def _keep_both(self, kind: Kind) -> None:
        for held in (self._previous, self._current):
            if held:
                self._keep_whole(held, kind)

    def _keep_whole(self, held: _Held, kind: Kind) -> None:
        old = held.entry
        if old and old.kind in (kind, "baseline", "capture"):
            return
        short = held.samples.shape[1] <= ROUTINE_SAMPLES
        with self._counting_loss(None if held.lost else "whole_waveforms"):
            held.lost = True
            if old and kind != "whole" and (short or old.kind == "whole") and old.path.exists():
                held.entry = self._files.protect(old, kind)
            else:
                held.entry = self._files.put(held.label, held.samples, kind)
                if old:
                    self._files.remove(old)
            held.lost = False

    def _passes_baseline_share(self, outcome: Outcome) -> bool:
        steady = [result for result in outcome.results if result.machine == "steady"]
        if not steady:
            return False
        point, now = steady[0].condition, max(result.baseline_progress for result in steady)
        before = self._learned.get(point, now - 1 / self._settings.baseline.snapshots)
        self._learned[point] = now
        return any(before < share <= now for share in BASELINE_SHARES)

    @contextmanager
    def _counting_loss(self, kind: str | None) -> Iterator[None]:
        """Turn a refusal by the disk into a problem, an event and a counted loss of this kind."""
        try:
            yield
        except OSError as error:
            self._refusal = str(error.strerror or error)
            problem = f"Waveforms are being lost in {self._files.folder}: {self._refusal}"
            if self.problem is None:
                self._losses_before = Counter(self.losses)
                self._notices.append(("storage", "warning", problem))
            self.problem = problem
            if kind:
                self._count(kind)

    def _note_damage(self, message: str) -> None:
        self._count("damaged_waveforms")
        self._notices.append(("storage", "warning", message))

    def _count(self, kind: str) -> None:
        self.losses = self.losses | {kind: self.losses.get(kind, 0) + 1}


def _bytes_per_day(settings: Settings, stream: Stream) -> tuple[float, float]:
    """What a day adds to the journal, and at most to the archive apart from captures."""
    interval_s = settings.snapshot.interval_s
    results, samples = stream.rows * 86_400 / interval_s, interval_s * stream.rate_hz
    written = samples if settings.archive.continuous else min(samples, ROUTINE_SAMPLES)
    return results * RESULT_BYTES, results * written * 4
