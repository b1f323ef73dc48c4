"""Labelled records, read one at a time and cut into examples that share no sample."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias, TypedDict, Unpack

import numpy as np

from daqd.arrays import checked_rate, real_array
from daqd.errors import InputError
from daqd.models.recipe import Method, Preset, Recipe, Search, make_recipe
from daqd.models.segments import SEGMENT_S, Condition, Example, cut, observe, shortest_s
from daqd.models.trained import Source
from daqd.signals import Samples
from daqd.training.labels import Labels
from daqd.training.manifest import read_manifest
from daqd.training.record import MOST_S, Record

log = logging.getLogger(__name__)

Records: TypeAlias = str | PathLike[str] | Iterable[Record]
"""The path of a manifest, or the records themselves."""
Progress: TypeAlias = Callable[[Iterable[Any], str, int], Iterator[Any]]
"""Passes items through, given a description and their number."""


class ReadingOptions(TypedDict, total=False):
    """The keywords that say how a manifest is read."""

    root: str | PathLike[str] | None
    unit: str | None
    progress: Progress


class TrainingOptions(ReadingOptions, total=False):
    """The keywords that `train` and `evaluate` share, named as the commands' options are."""

    features: str | None
    select: Search | None
    states: int | None
    seed: int


def no_progress(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    return iter(items)


@dataclass(frozen=True)
class Dataset:
    recipe: Recipe
    rate_hz: float
    examples: list[Example]
    sources: list[Source]
    """In the order of the examples' record numbers."""


def listed(records: Records, options: ReadingOptions) -> list[Record]:
    if isinstance(records, str | PathLike):
        return read_manifest(records, options.get("root"), options.get("unit"))
    if options.get("unit"):
        raise InputError("unit applies to the files of a manifest. The samples of a Record are in g")
    if not (found := list(records)):
        raise InputError("there are no records")
    if others := [each for each in found if not isinstance(each, Record)]:
        raise InputError(
            f"give a manifest's path or one list of Records, with no {type(others[0]).__name__} "
            "in it. Join lists with +"
        )
    return found


def training_set(
    records: Records,
    method: Method,
    preset: Preset,
    segment_s: float = SEGMENT_S,
    /,
    **options: Unpack[TrainingOptions],
) -> Dataset:
    """The examples that a model of this recipe learns from."""
    if unknown := options.keys() - TrainingOptions.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    shape = (options.get("features"), options.get("select"), options.get("states"), options.get("seed", 0))
    recipe, found = make_recipe(method, preset, *shape), listed(records, options)
    dataset = load_dataset(found, recipe, segment_s, progress=options.get("progress", no_progress))
    lacking = list(dict.fromkeys(_place(it, number) for number, it in enumerate(found, 1) if not it.rpm))
    if lacking and any(record.rpm for record in found) and not recipe.paper:
        log.warning(
            "%s has no rpm%s, so the model will not hold at other speeds. Give every record its rpm.",
            lacking[0],
            f" (nor have {len(lacking) - 1:,} more)" * (len(lacking) > 1),
        )
    return dataset


def load_dataset(
    records: Sequence[Record],
    recipe: Recipe,
    segment_s: float = SEGMENT_S,
    rate_hz: float | None = None,
    labels: Labels | None = None,
    progress: Progress = no_progress,
) -> Dataset:
    """Resample to `rate_hz`, by default the lowest of the records. A record listed twice counts once."""
    rate_hz = rate_hz or min(checked_rate(record.rate_hz) for record in records)
    if not 0 < segment_s <= MOST_S:
        raise InputError(f"a piece must last more than 0 and at most {MOST_S:g} s, not {segment_s:g}")
    segment_s = max(segment_s, shortest_s(recipe, rate_hz))
    dataset, labels = Dataset(recipe, rate_hz, [], []), labels or Labels()
    seen: dict[str, tuple[str, Source]] = {}
    ranges = _LabelledRanges()
    for number, record in enumerate(progress(records, "Reading records", len(records)), 1):
        place = _place(record, number)
        try:
            signal = _signal(record)
            source = _source(record, signal, labels)
            ranges.add(record, source.condition, place)
            first_place, first = seen.setdefault(source.sha256, (place, source))
            if first is source:
                dataset.examples.extend(_examples(dataset, record, signal, source, segment_s))
                dataset.sources.append(source)
            elif (first.condition, first.bearing_id) != (source.condition, source.bearing_id):
                raise InputError(f"these are the samples of {first_place}, with other labels")
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    return dataset


class _LabelledRanges:
    """Refuses ranges of one channel that overlap and disagree, even if no snapshot was chosen from both."""

    def __init__(self) -> None:
        self._places: dict[tuple[str, str], dict[tuple[range, Condition], str]] = {}

    def add(self, record: Record, condition: Condition, place: str) -> None:
        if record.snapshots is None:
            return
        run, own = record.snapshots
        known = self._places.setdefault((run, record.channel), {})
        if (own, condition) in known:
            return
        for (other, its_condition), its_place in known.items():
            if its_condition != condition and (first := max(own[0], other[0])) <= min(own[-1], other[-1]):
                raise InputError(
                    f"snapshot {first} is also in the range of {its_place}, with other labels. "
                    "A range includes both its ends"
                )
        known[own, condition] = place


def _place(record: Record, number: int) -> str:
    return record.place or f"record {number}"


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
    dataset: Dataset, record: Record, signal: Samples, source: Source, segment_s: float
) -> list[Example]:
    parts = cut(signal, max(1, round(segment_s * source.rate_hz)), max(1, round(MOST_S / segment_s)))
    segments = [observe(dataset.recipe, dataset.rate_hz, part, source.rate_hz, record.rpm) for part in parts]
    if not any(segments):
        raise InputError("the signal is flat")
    return [
        Example(segment, source.condition, source.bearing_id, len(dataset.sources))
        for segment in segments
        if segment
    ]
