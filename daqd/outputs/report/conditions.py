"""The snapshots that a report compares: those of the baseline, of the first warning, and the latest."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from daqd.outputs.buckets import CHUNK
from daqd.outputs.summary import ChannelSummary
from daqd.storage.run import Run

BASELINE, FIRST_WARNING = "baseline", "first warning"


class Row(NamedTuple):
    seq: int
    stage_code: int
    fault: str | None
    point_rpm: float | None
    condition: str | None
    baseline_progress: float


def conditions(run: Run, channel: ChannelSummary, count: int) -> dict[str, list[int]]:
    """By name, the `seq` of up to `count` snapshots, the most typical first."""
    if not (last := channel.last_judged):
        return {}
    warning = channel.warning
    first = list(islice(judged(run, channel.name, warning.raised.seq, last.seq), count)) if warning else []
    latest = list(judged(run, channel.name, last.seq - count + 1, last.seq))[::-1]
    sound_until = warning.onset.seq - 1 if warning else last.seq
    learned = _baseline(run, channel.name, sound_until, (first or latest)[0])
    chosen = {BASELINE: learned[len(learned) // 2 :][:count], FIRST_WARNING: _of_first_stage(first)}
    after = max((rows[0].seq for rows in chosen.values() if rows), default=-1)
    chosen[f"latest, {last.stage}"] = [row for row in _of_first_stage(latest) if row.seq > after]
    return {name: [row.seq for row in rows] for name, rows in chosen.items() if rows}


def judged(run: Run, channel: str, first_seq: int, last_seq: int) -> Iterator[Row]:
    for first in range(first_seq, last_seq + 1, CHUNK):
        columns = run.trend(channel, Row._fields, first, min(first + CHUNK - 1, last_seq))
        yield from (row for row in map(Row._make, zip(*columns.values(), strict=True)) if row.stage_code >= 0)


def _baseline(run: Run, channel: str, last_seq: int, like: Row) -> list[Row]:
    """The rows of the baseline at the operating point of `like`, or at any point if that one has none."""

    def is_alike(row: Row) -> bool:  # Results of format 1 have no condition.
        return row.point_rpm == like.point_rpm and (not row.condition or row.condition == like.condition)

    for rows in (filter(is_alike, judged(run, channel, 0, last_seq)), judged(run, channel, 0, last_seq)):
        for first in rows:
            return [first, *takewhile(lambda row: row.baseline_progress < 1, rows)]
    return []


def _of_first_stage(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.stage_code == rows[0].stage_code]
