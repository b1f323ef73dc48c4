"""Which columns of a file are scored, and under which names."""

import math
import re
from collections.abc import Collection, Sequence

from daqd.errors import InputError
from daqd.names import plain_name
from daqd.recordings.contents import Column
from daqd.recordings.kinds import UNKNOWN, Described
from daqd.recordings.units import split_title

MOST_CHANNELS = 64

ACCELERATION = ("acceleration", UNKNOWN)
UNCALIBRATED = ("voltage", "counts", "charge", "uncalibrated")
_OTHER_VIBRATION = ("velocity", "displacement", "pressure", "strain")


def names_of(columns: Sequence[Column]) -> list[str]:
    """A valid name for each column, no two alike."""
    names: dict[str, str] = {}
    titles = {column.title.lower() for column in columns}
    for number, column in enumerate(columns, 1):
        name = plain_name(
            split_title(column.title)[0], f"column{number}" if f"ch{number}" in titles else f"ch{number}"
        )
        while name.lower() in names:
            name = f"{name[-56:].lstrip('_.-')}_{number}"
        names[name.lower()] = name
    return list(names.values())


def asked_for(text: str, columns: Sequence[Column], names: Sequence[str]) -> list[int]:
    """The 0-based columns that a list of names and 1-based numbers stands for."""
    labels = [
        (name, column.title, split_title(column.title)[0])
        for name, column in zip(names, columns, strict=True)
    ]
    whole = any(text in label for label in labels)
    chosen = []
    for word in [text] if whole else [word.strip() for word in text.split(",")]:
        if re.fullmatch(r"[0-9]{1,9}", word) and 1 <= int(word) <= len(columns):
            found = [int(word) - 1]
        else:
            found = (
                [number for number, label in enumerate(labels) if word and word in label]
                or [number for number, name in enumerate(names) if word.lower() == name.lower()]
                or [number for number, name in enumerate(names) if name.lower().endswith(f".{word.lower()}")]
            )
            if len(found) > 1 and word not in names:
                raise InputError(f"{word!r} could be column {listed(names, found)}: give its number")
            found = [names.index(word)] if word in names else found
        if not found:
            raise InputError(f"it has no channel {word!r}. Its columns: {listed(names, range(len(names)))}")
        if found[0] in chosen:
            raise InputError(f"channel {word!r} is asked for twice")
        chosen.append(found[0])
    return chosen


def likely_vibration(columns: Sequence[Described], usable: Sequence[int], calibrated: bool) -> list[int]:
    """Those of the usable columns that are scored when the user names none.

    `calibrated` says that the user gave a sensitivity, which is meant for the columns that need one.
    """
    longest = max(columns[number].column.length for number in usable)
    long = [number for number in usable if columns[number].column.length >= longest / 100]
    ranks = [ACCELERATION, UNCALIBRATED, _OTHER_VIBRATION]
    for kinds in [UNCALIBRATED, *ranks] if calibrated else ranks:
        if chosen := [number for number in long if columns[number].kind in kinds]:
            break
    else:  # A title alone is no reason to refuse a file: `high_speed` may name a shaft.
        chosen = [n for n in long if columns[n].kind_source == "its title"]
    model = max((columns[n] for n in chosen), key=lambda each: each.column.length, default=None)
    return [number for number in chosen if model and fits(columns[number], model)]


def fits(column: Described, longest: Described) -> bool:
    """Whether two columns can be channels of one recording.

    After a cut-off write their lengths may differ.
    """
    same_rate = math.isclose(column.rate_hz or 0, longest.rate_hz or 0, rel_tol=1e-4)
    return same_rate and column.column.length >= 0.9 * longest.column.length


def listed(names: Sequence[str], numbers: Collection[int]) -> str:
    shown = ", ".join(f"{number + 1} ({names[number]})" for number in list(numbers)[:12])
    return shown + (f" and {len(numbers) - 12} more" if len(numbers) > 12 else "")
