"""Named values, as MATLAB, NumPy and HDF5 keep them. Arrays are columns, and the rest describes them.

A name is a path such as `bearing.raw.acc`. A description holds for the vectors whose names begin most like
its own, so `acc_unit` is that of `acc`, `Signal.x.increment` that of `Signal.y.values`, and `fs` that of all.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from daqd.errors import InputError
from daqd.recordings.contents import (
    HEAD,
    MOST_COLUMNS,
    PIECE,
    STAMPS,
    STAMPS_UNIT,
    Column,
    Contents,
    Fact,
    Numbers,
    Piece,
    as_seconds,
    spans,
)
from daqd.recordings.facts import LOWEST_BARE_RATE_HZ, facts_of
from daqd.recordings.units import kind_of

MOST_DESCRIPTIONS = 20_000
DEEPEST = 16

_NAMES = re.compile(
    r"(?:(?:signal|channel|chan|ch|column|col|long)_?)?(?:names?|titles?|labels?)|channels|columns|items"
)
_SHAFT_RATE = "taken to be the shaft's rate in Hz"
_CONTAINERS = {"header", "head", "info", "meta", "metadata", "properties", "attrs", "quantity"}
"""Structs that describe whatever stands beside them."""
_KEY_WORDS = re.compile(r"sampl\w*|rate|freq\w*|hz|units?|names?|interval|label")


@dataclass(frozen=True)
class Unreadable:
    """A variable that is no array of real numbers."""

    what: str


MATLAB_OBJECT = Unreadable("a MATLAB object such as a table or a timetable, which must be saved as arrays")


@dataclass
class _Array:
    """A vector or a matrix, which may still be on the disk. Time runs along its longer side."""

    name: str
    values: Any
    facts: dict[str, tuple[int, list[list[Fact]]]] = field(default_factory=dict)
    """By meaning: how closely the descriptions' names match, and the facts of each column."""
    titles: list[str] | None = None

    def __post_init__(self) -> None:
        shape = self.values.shape
        self.length = max(shape)
        self.width = math.prod(shape) // self.length
        self._axis = shape.index(self.length)

    def block(self, span: slice) -> Numbers:
        """Shaped (columns, samples)."""
        part = as_seconds(np.asarray(self.values[(slice(None),) * self._axis + (span,)]))
        return np.moveaxis(part, self._axis, -1).reshape(self.width, -1)


def check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise InputError(f"its structs are nested more than {DEEPEST} deep")


def from_variables(variables: Iterable[tuple[str, Any]]) -> Contents:
    """Each value is an array or something sliced like one, a list of texts, or `Unreadable`."""
    arrays: list[_Array] = []
    others: list[Column] = []
    descriptions: list[tuple[str, Any]] = []
    for name, value in variables:
        if isinstance(value, Unreadable):
            others.append(Column(name, refusal=value.what))
        elif isinstance(value, list):
            descriptions.append((name, value[0] if len(value) == 1 else value))
        elif math.prod(value.shape) == 1 and value.dtype.kind in "fiu":
            descriptions.append((name, float(np.asarray(value[...]).item())))
        elif math.prod(value.shape) > 1:
            refusal = _refusal(value)
            others += [Column(name, refusal=refusal)] if refusal else []
            arrays += [] if refusal else [_Array(name, value)]
    descriptions += _uniform_settings(arrays)
    if (width := sum(array.width for array in arrays)) > MOST_COLUMNS:
        raise InputError(f"it holds {width:,} columns, more than the limit of {MOST_COLUMNS:,}")
    _attach(descriptions[:MOST_DESCRIPTIONS], arrays)
    places = [(array, row) for array in arrays for row in range(array.width)]

    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        needed = {id(places[number][0]): places[number][0] for number in wanted}
        length = min(array.length for array in needed.values())
        for span in spans(length, sum(array.width for array in needed.values())):
            blocks = {key: array.block(span) for key, array in needed.items()}
            yield Piece(np.stack([blocks[id(places[number][0])][places[number][1]] for number in wanted]))

    head = slice(0, min(HEAD, 8 * PIECE // max(width, 1)))
    return Contents([*(column for array in arrays for column in _columns(array, head)), *others], read)


def texts(array: Numbers) -> list[str]:
    """The elements of an array of strings or bytes."""
    items = np.ravel(array)[:MOST_COLUMNS].tolist()
    return [
        (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip() for item in items
    ]


def plain(name: str, array: Any) -> Iterator[tuple[str, Any]]:
    """An array as `from_variables` takes it: its fields apart, and its text as a list."""
    if array.dtype.names:
        for key in array.dtype.names:
            yield from plain(f"{name}.{key}".lstrip("."), array[key])
    else:
        yield name, texts(array) if array.dtype.kind in "US" else array


def _refusal(array: Any) -> str | None:
    if array.dtype.kind == "c":
        return "complex numbers, as a spectrum does"
    if array.dtype.kind not in "fiumM":
        return "no real numbers"
    dimensions = sum(size > 1 for size in array.shape)
    return f"an array of {dimensions} dimensions" if dimensions > 2 else None


def _uniform_settings(arrays: list[_Array]) -> Iterator[tuple[str, float]]:
    """A short vector that repeats one value, such as a rate for each channel, is a description."""
    for array in [array for array in arrays if array.length <= 64 and array.width == 1]:
        values = array.block(slice(None))[0]
        if (values == values[0]).all() and facts_of(array.name.rpartition(".")[2], values[0], ""):
            arrays[:] = [other for other in arrays if other is not array]
            yield array.name, float(values[0])


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.lower()))


def _attach(descriptions: list[tuple[str, Any]], arrays: list[_Array]) -> None:
    beginning: dict[tuple[str, ...], list[_Array]] = defaultdict(list)
    for array in arrays:
        for depth in range(len(_words(array.name)) + 1):
            beginning[_words(array.name)[:depth]].append(array)
    for name, value in descriptions if arrays else ():
        home, _, key = name.rpartition(".")
        first, _, last = key.partition("_")
        if last and _words(f"{home}.{last}") in beginning:  # As in `fs_acc`.
            key = f"{last}_{first}"
        words = _words(f"{home}.{key}")[:-1]
        while len(words) > len(_words(home)) and _KEY_WORDS.fullmatch(words[-1]):
            words = words[:-1]
        depth = max(count for count in range(len(words) + 1) if words[:count] in beginning)
        if depth < len(words) and words[depth].isdigit() and depth:
            continue  # It describes another element of an array of structs, which holds no vector.
        owners = beginning[words[:depth]]
        # Where the owner is named in the key, as `acc` is in `acc_rate`, the rest is the key proper.
        key = "_".join(key.split("_")[max(depth - len(_words(home)), 0) :]) or key
        if _NAMES.fullmatch(key.lower()) and not (
            isinstance(value, str) and kind_of(value) and "label" in key.lower()
        ):
            _name(owners, value, depth)
        else:
            _describe(owners, name, key, value, depth, exact=set(words[depth:]) <= _CONTAINERS)


def _name(owners: list[_Array], value: Any, depth: int) -> None:
    if isinstance(value, list):
        for array in owners:
            array.titles = value if array.width == len(value) else array.titles
    elif isinstance(value, str) and value and depth and len(owners) == 1 and owners[0].width == 1:
        owners[0].titles = [value]


def _describe(owners: list[_Array], name: str, key: str, value: Any, depth: int, exact: bool) -> None:
    source = f"variable {name.lstrip('.')}"
    if "label" in key.lower() or key.lower() == "quantity":
        key = "unit" if isinstance(value, str) and kind_of(value) else key
    if re.fullmatch("units?", key, re.I) and re.search(r"(?:^|[._])(?:x|abscissa)[._]", name) and not exact:
        key = "x unit"
    by_column = [facts_of(key, each, source) for each in (value if isinstance(value, list) else [value])]
    if key.lower() == "rate" and isinstance(value, float) and 0 < value < LOWEST_BARE_RATE_HZ:
        by_column = [[Fact("rpm", 60 * value, source, assumption=_SHAFT_RATE)]]
    for array in owners if any(by_column) else ():
        if len(by_column) not in (1, array.width):
            continue
        shared = len(by_column) == 1 and (len(owners) > 1 or array.width > 1 or not depth)
        for row in range(array.width):
            for fact in by_column[row % len(by_column)]:
                # The unit in `load.unit` is not that of `acc`, even if `load` holds no vector.
                if (
                    fact.meaning == "unit"
                    and not exact
                    and kind_of(fact.value) not in ("acceleration", "voltage")
                ):
                    continue
                meaning = "rate" if fact.meaning == "step" else fact.meaning
                if depth > array.facts.get(meaning, (-1,))[0]:
                    array.facts[meaning] = depth, [[] for _ in range(array.width)]
                if depth == array.facts[meaning][0]:
                    array.facts[meaning][1][row].append(replace(fact, shared=shared))


def _columns(array: _Array, head: slice) -> Iterator[Column]:
    for row, values in enumerate(array.block(head)):
        title = f"{array.name}_{row + 1}" if array.width > 1 and array.name else array.name
        title = array.titles[row] if array.titles else title
        facts = [fact for _, by_column in array.facts.values() for fact in by_column[row]]
        if array.values.dtype.kind in "mM":
            yield Column(title, values, array.length, (STAMPS_UNIT,), STAMPS)
        else:
            yield Column(title, values, array.length, tuple(_without_shaft_rate(facts)))


def _without_shaft_rate(facts: list[Fact]) -> list[Fact]:
    """Keep a low `rate` as the shaft's speed only if another variable gives the sample rate."""
    if any(fact.meaning in ("rate", "step") for fact in facts):
        return facts
    return [fact for fact in facts if fact.assumption != _SHAFT_RATE]
