"""Parquet files, read a batch of rows at a time."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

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
)
from daqd.recordings.facts import facts_of, for_all
from daqd.recordings.formats import LARGEST_LOADED_MB
from daqd.recordings.formats.arrow_arrays import floats
from daqd.recordings.unpacking import check_shrinkage

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def contents(path: Path) -> Contents:
    def batches(numbers: Sequence[int], rows: int) -> Iterator[Numbers]:
        names = [schema.names[number] for number in numbers]
        with ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            # One reader for all the groups would keep the buffers of each.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(max(rows, 1), [group], names, use_threads=False):
                    yield np.stack([_values(batch[name]) for name in names])

    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        return map(Piece, batches(wanted, PIECE // len(wanted)))

    with ParquetFile(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
    if len(schema) > MOST_COLUMNS:
        raise InputError(
            f"the Parquet file has more than {MOST_COLUMNS:,} columns. Samples must run down the rows"
        )
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    if any(group.total_byte_size > LARGEST_LOADED_MB * 1e6 for group in groups):
        raise InputError(
            f"a Parquet row group unpacks to more than {LARGEST_LOADED_MB} MB. Write smaller groups"
        )
    check_shrinkage(4 * metadata.num_rows, path.stat().st_size)
    numeric = [
        number for number, field in enumerate(schema) if _is_number(field.type) or _is_time(field.type)
    ]
    rows = min(HEAD, 8 * PIECE // max(len(numeric), 1))
    first = next(batches(numeric, rows), None) if numeric else None
    heads = {} if first is None else dict(zip(numeric, first, strict=True))
    common = for_all(_facts(schema.metadata))
    columns = []
    for number, field in enumerate(schema):
        facts: tuple[Fact, ...] = (*_facts(field.metadata), *common)
        refusal = None if number in numeric else "lists" if pa.types.is_nested(field.type) else "text"
        if _is_time(field.type):
            facts, refusal = (STAMPS_UNIT,), STAMPS
        columns.append(Column(field.name, heads.get(number), metadata.num_rows, facts, refusal))
    return Contents(columns, read)


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def _is_time(kind: Any) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_duration(kind))


def _values(cells: Any) -> Numbers:
    if _is_time(cells.type):
        return _values(cells.view(pa.int64())) / _PER_SECOND[cells.type.unit]
    return floats(cells.cast(pa.float64(), safe=False))


def _facts(metadata: dict[bytes, bytes] | None) -> list[Fact]:
    pairs = {
        key.decode(errors="replace"): value.decode(errors="replace")
        for key, value in (metadata or {}).items()
    }
    pairs |= json.loads(pairs.pop("PANDAS_ATTRS", "{}"))
    simple = {
        key: value for key, value in pairs.items() if len(str(value)) < 100 and not isinstance(value, dict)
    }
    return [
        fact for key, value in simple.items() for fact in facts_of(key, str(value), f"its metadata {key}")
    ]
