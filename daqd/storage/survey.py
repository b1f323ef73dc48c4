"""A quick reading of a damaged journal: its runs, their state, and how far each had come."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from pydantic_core import from_json

from daqd.storage.batch import RunRow
from daqd.storage.pages import Pages, RawRow
from daqd.storage.schema import checksum


@dataclass
class SurveyedRun:
    row: RunRow
    """Made from the run's messages if its own row is damaged."""
    state: dict[str, bytes] = field(default_factory=dict)
    damaged_keys: list[str] = field(default_factory=list)
    """The keys of the state's entries that have no intact copy."""
    next_seq: int = 0
    last_time: float | None = None


def intact_payload(message: RawRow) -> bytes | None:
    *_, crc, text = message.values
    payload: bytes = text.encode()
    return payload if payload and checksum(payload) == crc else None


class Survey:
    """The runs in a damaged journal.

    Only about one message of each page is decoded, to keep start-up quick.
    """

    def __init__(self, pages: Pages) -> None:
        self.last_number = 0
        self._runs: dict[str, SurveyedRun] = {}
        self._earliest: dict[str, float] = {}
        self._votes: Counter[tuple[str, int]] = Counter()
        """No checksum covers a run's id, so it is taken from the majority of the rows that give it."""
        rows, entries = [], defaultdict(list)
        for page in pages.by_page("runs", "state", "messages", backwards=True):
            for raw in page:
                if raw.table == "state":
                    entries[raw.values[0]].append(raw)
                elif raw.table == "runs":
                    rows.append(RunRow.verified(raw.rowid, *raw.values[1:]))
                elif self._take_message(raw):
                    break
        for row in filter(None, rows):
            self._runs.setdefault(row.run.name, SurveyedRun(row)).row = row
            self._votes[row.run.name, row.id] += 3
        for (name, run_id), _ in reversed(self._votes.most_common()):
            self._runs[name].row = replace(self._runs[name].row, id=run_id)
        self.runs = sorted(self._runs.values(), key=lambda run: run.row.id)
        """Oldest first."""
        for run in self.runs:
            _take_state(run, entries[run.row.id])

    def _take_message(self, raw: RawRow) -> bool:
        """Take in one message. Returns True if the earlier messages of its page can be skipped."""
        if not (payload := intact_payload(raw)):
            return False
        fields = from_json(payload)
        name, time = fields["run"], datetime.fromisoformat(fields["time"]).timestamp()
        self.last_number = max(self.last_number, raw.rowid)
        self._votes[name, raw.values[1]] += 2
        is_earliest = time <= self._earliest.get(name, time)
        if is_earliest:
            row = RunRow.from_message(raw.values[1], payload)
            self._runs.setdefault(name, SurveyedRun(row)).row = row
            self._earliest[name] = time
        run, is_result = self._runs[name], "kind" not in fields
        if is_result and fields["seq"] >= run.next_seq:
            run.next_seq, run.last_time = fields["seq"] + 1, time
        return is_result and not is_earliest


def _take_state(run: SurveyedRun, entries: Iterable[RawRow]) -> None:
    damaged, intact_checksums = {}, set()
    for _, key, crc, value in (raw.values for raw in sorted(entries, key=lambda raw: raw.rowid)):
        if checksum(value, key) == crc:
            run.state[key] = value
            intact_checksums.add(crc)
        else:
            damaged[key] = crc
    run.damaged_keys = [
        key for key, crc in damaged.items() if key not in run.state and crc not in intact_checksums
    ]
