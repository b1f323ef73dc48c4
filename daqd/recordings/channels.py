"""Which columns of a file are scored, and under which names."""

import re
from collections.abc import Collection, Sequence

from daqd.errors import InputError
from daqd.names import plain_name
from daqd.recordings.contents import Column
from daqd.recordings.units import is_unit, size_in_g, split_title

MOST_CHANNELS = 64

_NOT_VIBRATION = re.compile(
    r"(?:^|[\W_])(?:temp(?:erature)?|rpm|speed|tacho?|torque|comment|label)\d*(?:$|[\W_])"
)


def unit_of(column: Column) -> str:
    in_title = split_title(column.title)[1]
    return column.unit if is_unit(column.unit) else in_title or column.unit


def names_of(columns: Sequence[Column]) -> list[str]:
    """A valid name for each column, no two alike."""
    names: dict[str, str] = {}
    for number, column in enumerate(columns, 1):
        name = plain_name(split_title(column.title)[0], f"ch{number}")
        while name.lower() in names:
            name = f"{name[-56:].lstrip('_.-')}_{number}"
        names[name.lower()] = name
    return list(names.values())


def asked_for(text: str, columns: Sequence[Column], names: Sequence[str]) -> list[int]:
    """The 0-based columns that a list of names and 1-based numbers stands for."""
    labels = [(name, column.title) for name, column in zip(names, columns, strict=True)]
    whole = any(text in label for label in labels)
    chosen = []
    for word in [text] if whole else [word.strip() for word in text.split(",")]:
        if re.fullmatch(r"[0-9]{1,9}", word) and 1 <= int(word) <= len(columns):
            found = [int(word) - 1]
        else:
            found = [number for number, label in enumerate(labels) if word and word in label] or [
                number for number, name in enumerate(names) if word.lower() == name.lower()
            ]
        if not found:
            raise InputError(f"it has no channel {word!r}. Its columns: {listed(names, range(len(names)))}")
        if found[0] in chosen:
            raise InputError(f"channel {word!r} is asked for twice")
        chosen.append(found[0])
    return chosen


def likely_vibration(columns: Sequence[Column], usable: Sequence[int]) -> list[int]:
    """Those of the usable columns that are scored when the user names none."""
    plausible = [n for n in usable if not _NOT_VIBRATION.search(columns[n].title.lower())] or usable
    in_g = [n for n in plausible if size_in_g(unit_of(columns[n]))]
    chosen = in_g or [n for n in plausible if not unit_of(columns[n])] or plausible
    if in_g:
        chosen = [n for n in plausible if n in in_g or not unit_of(columns[n])]
    longest = max((columns[n] for n in chosen), key=lambda column: column.length)
    return [n for n in chosen if fits(columns[n], longest)]


def fits(column: Column, longest: Column) -> bool:
    """Whether two columns can be channels of one recording. A writer that was cut off leaves ragged ends."""
    return column.rate_hz == longest.rate_hz and column.length >= 0.9 * longest.length


def listed(names: Sequence[str], numbers: Collection[int]) -> str:
    shown = ", ".join(f"{number + 1} ({names[number]})" for number in list(numbers)[:12])
    return shown + (f" and {len(numbers) - 12} more" if len(numbers) > 12 else "")
