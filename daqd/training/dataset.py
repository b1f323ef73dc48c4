"""Labelled records, read one at a time and cut into examples that share no sample."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from daqd.arrays import checked_rate, real_array
from daqd.errors import InputError
from daqd.models.pieces import PIECE_S, Example, cut, observe, shortest_s
from daqd.models.recipe import Recipe
from daqd.models.trained import Source
from daqd.signals import Samples
from daqd.training.labels import Labels
from daqd.training.manifest import Record, read_manifest

Records: TypeAlias = str | PathLike[str] | Iterable[Record]
"""The path of a manifest, or the records themselves."""
Progress: TypeAlias = Callable[[Iterable[Any], str, int], Iterator[Any]]
"""Passes items through, given a description and their number."""

MOST_S = 60.0
"""Of each record, spread over its length. More of one record teaches little."""


def no_progress(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    return iter(items)


@dataclass(frozen=True)
class Dataset:
    recipe: Recipe
    rate_hz: float
    examples: list[Example]
    sources: list[Source]
    """In the order of the examples' record numbers."""


def listed(records: Records, root: str | PathLike[str] | None) -> list[Record]:
    found = read_manifest(records, root) if isinstance(records, str | PathLike) else list(records)
    if not found:
        raise InputError("there are no records")
    return found


def load_dataset(
    records: Sequence[Record],
    recipe: Recipe,
    piece_s: float = PIECE_S,
    rate_hz: float | None = None,
    labels: Labels | None = None,
    progress: Progress = no_progress,
) -> Dataset:
    """Resample to `rate_hz`, by default the lowest of the records. A record listed twice counts once."""
    rate_hz = rate_hz or min(checked_rate(record.rate_hz) for record in records)
    if not 0 < piece_s <= MOST_S:
        raise InputError(f"a piece must last more than 0 and at most {MOST_S:g} s, not {piece_s:g}")
    piece_s = max(piece_s, shortest_s(recipe, rate_hz))
    dataset, labels = Dataset(recipe, rate_hz, [], []), labels or Labels()
    seen: dict[str, tuple[str, Source]] = {}
    for number, record in enumerate(progress(records, "Reading records", len(records)), 1):
        place = record.place or f"record {number}"
        try:
            signal = _signal(record)
            source = _source(record, signal, labels)
            first_place, first = seen.setdefault(source.sha256, (place, source))
            if first is source:
                dataset.examples.extend(_examples(dataset, record, signal, source, piece_s))
                dataset.sources.append(source)
            elif (first.condition, first.bearing_id) != (source.condition, source.bearing_id):
                raise InputError(f"these are the samples of {first_place}, with other labels")
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    return dataset


def _signal(record: Record) -> Samples:
    signal = real_array(record.signal() if callable(record.signal) else record.signal, "the signal")
    if signal.ndim != 1:
        raise InputError(f"the signal must be one channel, not of shape {signal.shape}")
    if not (np.abs(signal) < 1e30).all():
        raise InputError("the signal holds NaN or infinity")
    return signal.astype("<f4", copy=False)


def _source(record: Record, signal: Samples, labels: Labels) -> Source:
    return Source(
        file=record.file,
        channel=record.channel,
        rate_hz=checked_rate(record.rate_hz),
        condition=labels.condition(record.fault, record.severity),
        bearing_id=labels.bearing(record.bearing_id),
        samples=len(signal),
        sha256=hashlib.sha256(signal.tobytes()).hexdigest(),
    )


def _examples(
    dataset: Dataset, record: Record, signal: Samples, source: Source, piece_s: float
) -> list[Example]:
    parts = cut(signal, max(1, round(piece_s * source.rate_hz)), max(1, round(MOST_S / piece_s)))
    pieces = [observe(dataset.recipe, dataset.rate_hz, part, source.rate_hz, record.rpm) for part in parts]
    if not any(pieces):
        raise InputError("the signal is flat")
    return [
        Example(piece, source.condition, source.bearing_id, len(dataset.sources)) for piece in pieces if piece
    ]
