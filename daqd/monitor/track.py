"""One sensor at one operating point: it learns a baseline, then measures the signs against it."""

from collections.abc import Mapping

from daqd.config.analysis import StageSettings
from daqd.diagnosis.finding import Diagnosis, Evidence, LineTracker
from daqd.monitor.baseline import Baseline, Lesson
from daqd.monitor.readings import Reading
from daqd.monitor.signs import LAG, RECENT, Signs, Trend
from daqd.monitor.stored import Stored

FIRST_FIT = 10
"""Snapshots after which there is a provisional baseline. It is fitted again each time they double."""


class Memory(Stored):
    """What changes with every snapshot."""

    trend: Trend = Trend()
    lines: LineTracker = LineTracker()
    quietest_lessons: int = 0
    """How many lessons there were when the bearing was quietest."""


class Track:
    def __init__(self, name: str, wanted: int, stored: Mapping[str, bytes]) -> None:
        self._name, self._wanted = name, wanted
        self._changes: dict[str, bytes | None] = {}
        self._used = False
        self.baseline = Baseline.load(stored.get(f"baseline/{name}"))
        lines = self.baseline.lines.model_copy(deep=True) if self.baseline else LineTracker()
        self._memory = Memory.load(stored.get(f"track/{name}")) or Memory(lines=lines)
        self._lessons: list[Lesson] = []
        while lesson := Lesson.load(stored.get(self._lesson_key(len(self._lessons)))):
            self._lessons.append(lesson)

    @property
    def trend(self) -> Trend:
        return self._memory.trend

    @property
    def complete(self) -> bool:
        return self.baseline is not None and self.baseline.complete

    @property
    def progress(self) -> float:
        return 1.0 if self.complete else min(len(self._lessons) / self._wanted, 0.999)

    @staticmethod
    def all_readable(stored: Mapping[str, bytes]) -> bool:
        """Whether no track that has judged a snapshot has lost its baseline."""
        memories = {
            key.removeprefix("track/"): Memory.load(stored[key]) for key in stored if key.startswith("track/")
        }
        fitted = [name for name, memory in memories.items() if memory is None or memory.trend.latest_db]
        return all(Baseline.load(stored.get(f"baseline/{name}")) for name in fitted)

    def rest(self) -> None:
        """The machine has left this operating point, and will have to warm up to it again."""
        self._used |= self.trend.age > 0
        self.trend.age = 0

    def note(self) -> str | None:
        return self._memory.lines.note()

    def weigh(
        self, reading: Reading, evidence: Evidence | None, rig_change_db: float, limits: StageSettings
    ) -> tuple[float, Signs, Diagnosis | None] | None:
        """The performance index, the signs and the envelope's diagnosis; None until there is a baseline."""
        self.trend.age += 1
        self._used = True
        if self.baseline is None:
            return None
        pi = self.baseline.performance_index(reading.features)
        diagnosis = self._memory.lines.judge(evidence) if evidence else None
        lines = (diagnosis.rise_db, diagnosis.sentence) if diagnosis else (0.0, "")
        return (
            pi,
            self.trend.weigh(reading.profile_db, self.baseline, pi, lines, rig_change_db, limits),
            diagnosis,
        )

    def follow(self, reading: Reading, evidence: Evidence | None, abnormal: bool) -> None:
        """Take in a snapshot that raised no warning. No baseline is fitted while one may be coming."""
        quietest = self.trend.follow(reading.profile_db)
        if self.complete:
            return
        lesson = Lesson.of(reading)
        self._changes[self._lesson_key(len(self._lessons))] = lesson.dump()
        self._lessons.append(lesson)
        count = len(self._lessons)
        if quietest:
            self._memory.quietest_lessons = count - RECENT // 2
        if abnormal and count < self._wanted + LAG:
            return
        if evidence:
            self._memory.lines.learn(evidence)
        if count >= self._wanted:
            self._fit(count, complete=True)
        elif count >= (2 * self.baseline.snapshots if self.baseline else FIRST_FIT):
            self._fit(count, complete=False)

    def stop_learning(self, gradual: bool) -> None:
        """Close the baseline on the snapshots from before the damage that has just shown."""
        count = len(self._lessons)
        before = self._memory.quietest_lessons if gradual else 0
        self._fit(before or count - min(LAG, count // 3), complete=True)

    def changes(self) -> dict[str, bytes | None]:
        """The entries of the state that changed since the last call."""
        changes, self._changes = self._changes, {}
        if self._used:
            changes[f"track/{self._name}"], self._used = self._memory.dump(), False
        return changes

    def _fit(self, count: int, complete: bool) -> None:
        if count >= min(FIRST_FIT, self._wanted) or self.baseline is None:
            self.baseline = Baseline.fit(self._lessons[:count], self._memory.lines, complete)
        self.baseline.complete = complete
        self._changes[f"baseline/{self._name}"] = self.baseline.dump()
        if complete:
            self._changes |= dict.fromkeys(map(self._lesson_key, range(len(self._lessons))))
            self._lessons = []

    def _lesson_key(self, number: int) -> str:
        return f"lesson/{self._name}/{number}"
