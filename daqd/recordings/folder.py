"""The files of a life: which belong to it, why the others do not, and their order."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from daqd.errors import InputError
from daqd.recordings.order import NUMBER, Order, order_of
from daqd.recordings.times import HALF_DAY, MONTHS, readings
from daqd.recordings.unpacking import children

_NO_RECORDINGS = {
    r"~.*|.*\.(?:bak|tmp|part|partial)": "a temporary file or a backup",
    r"temp_\d+\.csv": "a file of temperatures, by its name",
    r"(?:readme|license|notes?)\b.*|thumbs\.db"
    r"|.*\.(?:pdf|png|jpe?g|md|html|docx?|json|xml|pkl|ya?ml|ini|py|m|vi)": ("no recording, by its name"),
}
_WEEKDAYS = r"(?<![a-z])(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?(?![a-z])"
_VARYING = re.compile(rf"\d+(?:\.\d+)*(?:st|nd|rd|th(?![a-z]))?|{MONTHS}|{_WEEKDAYS}|{HALF_DAY}")
_SUFFIX = re.compile(r"(\.[a-z][a-z0-9_]{0,9})?(?:\.gz|\.bz2|\.xz|\.zip)?$", re.I)


@dataclass(frozen=True)
class Entry:
    path: Path
    time: float | None = None
    """From its name."""
    missing_before: int = 0
    """Numbers that the series skips just before this file."""


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    order: str = ""
    """What the order is known from."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each name."""
    notes: tuple[str, ...] = ()


class _Name:
    def __init__(self, path: Path) -> None:
        self.path = path
        ending = _SUFFIX.search(path.name)
        assert ending is not None
        self.stem, self.suffix = path.name[: ending.start()], (ending[1] or "").lower()
        self.pattern = _VARYING.sub("#", self.stem.lower())
        self.prefix = self.pattern.partition("#")[0].strip(" _-.(")
        self.numbers = tuple(map(float, re.findall(NUMBER, self.stem)))


def list_life(folder: Path, time_in: Callable[[Path], float | None]) -> Listing:
    """The largest series of files that are named alike. `time_in` orders them if their names do not."""
    sizes = {
        path: size
        for path, size in children(folder).items()
        if not re.fullmatch(r"\..*|.*\.tdms_index", path.name)
    }
    left_out = {path.name: reason for path, size in sizes.items() if (reason := _no_recording(path, size))}
    names = [_Name(path) for path in sorted(sizes) if path.name not in left_out]
    if not names:
        inner = sorted(path for path, size in sizes.items() if size is None)
        hint = f". Name one of the folders in it, such as {inner[0]}" if inner else ""
        raise InputError(f"it holds no recordings{hint}")
    families: dict[tuple[str, str], list[_Name]] = defaultdict(list)
    for name in names:
        families[name.pattern, name.suffix].append(name)
    family = max(
        families.values(), key=lambda each: (len(each), sum(sizes[name.path] or 0 for name in each[:9]))
    )
    series, first = _with_continuations(family, [each for each in families.values() if each is not family])
    members = {name.path for name in (*series, *first)}
    for others in families.values():
        outside = [name for name in others if name.path not in members]
        if 2 < len(outside) > len(members) / 2:
            examples = sorted([family[0].path.name, outside[0].path.name])
            raise InputError(
                f"it holds more than one series of files, such as {' and '.join(examples)}. "
                "Give each its own folder"
            )
        left_out |= {name.path.name: f"not named like {family[0].path.name}" for name in outside}
    order = _order(series, time_in)
    notes = [order.note] if order.note else []
    entries = _entries(series, order)
    if first and order.times is None:
        entries.insert(0, Entry(first[0].path))
        notes.append(f"{first[0].path.name} has no number, and is taken as the first of the series.")
    elif first:
        left_out[first[0].path.name] = "without the date that the others have"
    return Listing(entries, order.source, dict(sorted(left_out.items())), (*_summary(left_out), *notes))


def _no_recording(path: Path, size: int | None) -> str | None:
    if size is None:
        return "a folder"
    return next(
        (why for pattern, why in _NO_RECORDINGS.items() if re.fullmatch(pattern, path.name, re.I)), None
    )


def _with_continuations(family: list[_Name], others: list[list[_Name]]) -> tuple[list[_Name], list[_Name]]:
    """The family with the files that continue it under another label, and a first file that has no number."""
    model = family[0]
    others = [each for each in others if each[0].suffix == model.suffix]
    first = [each[0] for each in others if each[0].pattern == model.prefix and "#" in model.pattern]
    numbered = [each for each in others if each[0].prefix == model.pattern and each[0].numbers]
    if numbered and len(family) == 1 and not model.numbers:
        return _with_continuations(
            numbered[0], [family, *(each for each in others if each is not numbered[0])]
        )
    others = [each for each in others if each[0] not in first]
    dated = bool(readings([name.stem for name in family[:20]]))
    taken = {name.numbers[: len(model.numbers)] for name in family}
    continuations: list[_Name] = []
    for each in others:
        fresh = [name for name in each if name.numbers and name.numbers[: len(model.numbers)] not in taken]
        if each[0].prefix == model.prefix:
            continuations += [
                name for name in fresh if not dated or len(name.numbers) >= len(model.numbers) - 1
            ]
        elif not dated and len(fresh) == len(each) > 1 and len(model.numbers) == len(each[0].numbers) == 1:
            continuations += each
    if continuations and not dated:
        continuations = _near(family, continuations)
    # If no pattern of names dominates, every file with this suffix may be part of the life, so all are kept.
    rest = [name for each in others for name in each]
    if len(family) + len(continuations) + len(first) <= max(len(rest) - len(continuations), 1) and all(
        len(each) < 3 for each in others
    ):
        return [*family, *rest, *first], []
    return [*family, *continuations], first


def _near(family: list[_Name], continuations: list[_Name]) -> list[_Name]:
    """Those whose numbers lie among or next to the family's: `2024_summary` does not continue 1, 2, 3."""
    count = min(len(name.numbers) for name in (*family, *continuations))
    place = next(
        (n for n in range(count) if len({name.numbers[n] for name in (*family, *continuations)}) > 1), 0
    )
    known = sorted(name.numbers[place] for name in family) if count else [0.0]
    reach = (len(continuations) + 1) * max((known[-1] - known[0]) / max(len(known) - 1, 1), 1)
    return [name for name in continuations if known[0] - reach <= name.numbers[place] <= known[-1] + reach]


def _order(series: list[_Name], time_in: Callable[[Path], float | None]) -> Order:
    if len(series) == 1:
        found = readings([series[0].stem])
        return Order([0], "", [found[0].stamps[0].time] if len(found) == 1 else None)
    try:
        if len({name.prefix for name in series}) > max(len(series) / 2, 1) or not all(
            name.numbers for name in series
        ):
            examples = f"{series[0].path.name} and {series[1].path.name}"
            raise InputError(
                f"names such as {examples} do not show the files' order. Number them, or name one file"
            )
        return order_of([name.stem for name in series])
    except InputError:
        times: dict[float, int] = {}
        for place, name in enumerate(series):
            time = time_in(name.path)
            if time is None or time in times:
                raise
            times[time] = place
        return Order([times[time] for time in sorted(times)], "the times in the files", list(times))


def _entries(series: list[_Name], order: Order) -> list[Entry]:
    paths = [series[place].path for place in order.places]
    if order.times:
        return [Entry(path, order.times[place]) for path, place in zip(paths, order.places, strict=True)]
    numbers = [order.numbers[place] for place in order.places] if order.numbers else []
    steps = [after - before for before, after in pairwise(numbers)]
    # A skipped number counts as a missing file only if the files are otherwise numbered consecutively.
    if not steps or steps.count(1) < 0.75 * len(steps):
        return [Entry(path) for path in paths]
    skips = [0, *(int(step) - 1 if 1 < step < 100_000 else 0 for step in steps)]
    return [Entry(path, None, skipped) for path, skipped in zip(paths, skips, strict=True)]


def _summary(left_out: dict[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in sorted(left_out.items()):
        by_reason[reason].append(name)
    parts = [
        f"{names[0]}{f' and {len(names) - 1} more' if len(names) > 1 else ''} ({reason})"
        for reason, names in by_reason.items()
    ]
    return [f"Not part of the series, and left out: {'; '.join(parts)}."] if parts else []
