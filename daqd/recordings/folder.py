"""The files of a life: which belong to it, their order, and the times in their names."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from daqd.errors import InputError

_NEVER = re.compile(
    r"~.*|(?:readme|license|notes?)\b.*|temp_\d+\.csv"
    r"|.*\.(?:tdms_index|pdf|png|jpe?g|md|html|json|pkl|zip|xlsx?|log|ya?ml|ini|py|m)",
    re.I,
)
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)\D{0,3}(\d\d)\D?(\d\d)(?:\D?(\d\d))?(?!\d)")


@dataclass(frozen=True)
class Entry:
    path: Path
    time: float | None = None
    """From its name."""
    missing_before: int = 0
    """Numbers that the series skips just before this file."""


def list_life(folder: Path) -> tuple[list[Entry], tuple[str, ...]]:
    """The largest family of files that are named alike, in natural order, and a note on the rest."""
    paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    files = [path for path in paths if not _NEVER.fullmatch(path.name) and not path.is_dir()]
    families = defaultdict(list)
    for path in files:
        families[re.sub(r"\d+", "0", path.name.lower())].append(path)
    family = max(families.values(), key=lambda paths: (len(paths), paths[0].lstat().st_size), default=[])
    if not family:
        inner = sorted(path.name for path in paths if path.is_dir())
        hint = f". Name one of the folders in it, such as {folder / inner[0]}" if inner else ""
        raise InputError(f"it holds no recordings{hint}")
    if rivals := [
        paths for paths in families.values() if 2 < len(paths) > len(family) / 2 and paths != family
    ]:
        examples = sorted([min(family).name, min(rivals[0]).name])
        raise InputError(
            f"it holds more than one series of files, such as {' and '.join(examples)}. "
            "Give each its own folder"
        )
    if len(family) == 1 and len(files) > 1:  # No numbering at all: files of one kind make the series.
        family = [path for path in files if path.suffix.lower() == family[0].suffix.lower()]
    family.sort(key=lambda path: [int(p) if n % 2 else p for n, p in enumerate(_parts(path))])
    others = sorted(path.name for path in set(paths) - set(family) if path.suffix != ".tdms_index")
    notes = (f"Not part of the series, and left out: {len(others)} such as {others[0]}.",) if others else ()
    times = [_time_in(path.name) for path in family]
    if None not in times:
        return [Entry(path, time) for path, time in zip(family, times, strict=True)], notes
    return [Entry(path, None, skipped) for path, skipped in zip(family, _skips(family), strict=True)], notes


def _parts(path: Path) -> list[str]:
    return re.split(r"(\d+)", path.name.lower())


def _time_in(name: str) -> float | None:
    if match := _DATE.search(name):
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    return None


def _skips(paths: list[Path]) -> list[int]:
    """Holes in the numbering, where files are otherwise numbered one by one."""
    numbers = [int(([0, *re.findall(r"\d+", path.stem)])[-1]) for path in paths]
    steps = [after - before for before, after in pairwise(numbers)]
    if steps.count(1) < 0.75 * len(steps):
        return [0] * len(paths)
    return [0, *(step - 1 if 1 < step < 100_000 else 0 for step in steps)]
