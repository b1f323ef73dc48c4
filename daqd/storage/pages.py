"""Rows read straight from the pages of a journal's file and its write-ahead log.

SQLite gives up on a table at its first damaged page, and on the whole file if the header or the schema is
damaged. Its own recovery code is not part of Python's `sqlite3`. Here each page stands alone, and a row's
table is told by the types of its values. The layout is that of "Database File Format" at sqlite.org.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any, NamedTuple, Self

PAGE_BYTES = 4096
_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR = 13, 10, 2
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24

_ROW_TYPES = re.compile(
    "(?P<runs>ntttt[if]i)|(?P<messages>nii[if][tn]it)|(?P<outbox>nt)|(?P<state>itib)|(?P<measurements>iiib)"
    "|(?P<spectra>iti[if]b)|(?P<events>iiti[nif])|(?P<messages_in_order>iii[if][tn]i)|(?P<other>.*)"
)
"""One letter for each column: null, integer, float, text or blob. SQLite stores whole floats as integers."""


class RawRow(NamedTuple):
    """A row as it was decoded from a page. Its checksum has not been verified."""

    table: str
    rowid: int
    values: list[Any]


class Pages:
    """Use in `with`. It only reads, and calls `on_progress` for each page, which may raise to give up."""

    def __init__(self, path: Path, on_progress: Callable[[], None] = lambda: None) -> None:
        self._on_progress = on_progress
        self._logged: dict[int, int] = {}
        """By page number, where the log holds its newest committed content."""
        with ExitStack() as files:
            self._file = files.enter_context(path.open("rb")).fileno()
            self._count = -(-os.fstat(self._file).st_size // PAGE_BYTES)
            with suppress(FileNotFoundError):
                self._log = files.enter_context(Path(f"{path}-wal").open("rb")).fileno()
                self._index_log()
            self._free = self._free_pages()
            self._files = files.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def rows(self, *tables: str) -> Iterator[RawRow]:
        """Every row of these tables that can be decoded, in the order of the file."""
        for page in self.by_page(*tables):
            yield from page

    def by_page(self, *tables: str, backwards: bool = False) -> Iterator[Iterator[RawRow]]:
        """The same, a page at a time. The rows of a page are decoded only as far as they are asked for."""
        appended = sorted(number for number in self._logged if number > self._count)
        for number in filterfalse(self._free.__contains__, chain(range(2, self._count + 1), appended)):
            self._on_progress()
            page = self._page(number)
            if page[0] in (_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR):
                yield self._page_rows(page, tables, backwards)

    def _index_log(self) -> None:
        """Find each page's newest committed frame in the write-ahead log.

        Unlike SQLite, this reads on past a damaged frame. Frames left from an earlier log are recognised by
        their salt values.
        """
        salts = _read(self._log, 16, 8)
        frame_bytes = _FRAME_HEADER_BYTES + PAGE_BYTES
        uncommitted = {}
        for offset in range(_LOG_HEADER_BYTES, os.fstat(self._log).st_size - frame_bytes + 1, frame_bytes):
            number, commits, first, second = struct.unpack(">II4s4s", _read(self._log, offset, 16))
            if number and (first == salts[:4] or second == salts[4:]):
                uncommitted[number] = offset + _FRAME_HEADER_BYTES
                if commits:
                    self._logged |= uncommitted
                    uncommitted.clear()

    def _free_pages(self) -> set[int]:
        """The numbers of the free pages. They must be skipped, because they can still hold deleted rows."""
        free: set[int] = set()
        (trunk,) = struct.unpack_from(">I", self._page(1), 32)
        while trunk and trunk not in free:
            following, count, *leaves = struct.unpack(f">{PAGE_BYTES // 4}I", self._page(trunk))
            if count > len(leaves):
                break
            free.update([trunk, *leaves[:count]])
            trunk = following
        return free

    def _page(self, number: int) -> bytes:
        if number in self._logged:
            return _read(self._log, self._logged[number], PAGE_BYTES)
        return _read(self._file, (number - 1) * PAGE_BYTES, PAGE_BYTES)

    def _page_rows(self, page: bytes, tables: tuple[str, ...], backwards: bool) -> Iterator[RawRow]:
        count = min(int.from_bytes(page[3:5]), PAGE_BYTES // 6)
        offsets = struct.unpack_from(f">{count}H", page, 12 if page[0] == _INDEX_INTERIOR else 8)
        unwanted = 0
        for offset in reversed(offsets) if backwards else offsets:
            try:
                rowid, record = self._cell(page, offset)
                table, start, columns = _layout(record[: record[0]])
                if table in tables:
                    yield RawRow(table, rowid, _values(record, start, columns))
                    unwanted = -count
                elif (unwanted := unwanted + 1) > 2:  # A page belongs to one table, but a row may be damaged.
                    return
            except (IndexError, ValueError, struct.error):
                continue

    def _cell(self, page: bytes, offset: int) -> tuple[int, bytes]:
        """A cell's row id and its record, with the part that overflows into other pages."""
        size, offset = _varint(page, offset + 4 * (page[0] == _INDEX_INTERIOR))
        rowid, most, least = 0, (PAGE_BYTES - 12) * 64 // 255 - 23, (PAGE_BYTES - 12) * 32 // 255 - 23
        if page[0] == _TABLE_LEAF:
            (rowid, offset), most = _varint(page, offset), PAGE_BYTES - 35
        if size <= most:
            return rowid, page[offset : offset + size]
        local = least + (size - least) % (PAGE_BYTES - 4)
        end = offset + (local if local <= most else least)
        record, following, seen = bytearray(page[offset:end]), int.from_bytes(page[end : end + 4]), {0}
        while len(record) < size and following not in seen:
            seen.add(following)
            overflow = self._page(following)
            record += overflow[4:]
            following = int.from_bytes(overflow[:4])
        return rowid, bytes(record[:size])


def _read(descriptor: int, offset: int, size: int) -> bytes:
    """Read bytes, with zeros in place of any that lie past the end or that the disk cannot read."""
    try:
        return os.pread(descriptor, size, offset).ljust(size, b"\0")
    except OSError:
        return bytes(size)


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    """A signed integer of one to nine bytes, and the offset after it."""
    value = 0
    for position in range(offset, offset + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    return int.from_bytes((value << 8 | data[offset + 8]).to_bytes(8), signed=True), offset + 9


@lru_cache(4096)
def _layout(header: bytes) -> tuple[str, int, tuple[tuple[str, int, int], ...]]:
    """The table, where the values begin, and each column's letter, size in bytes and serial type."""
    offset, columns = 1, []
    while offset < len(header):
        serial, offset = _varint(header, offset)
        if serial >= 12:
            columns.append(("bt"[serial % 2], (serial - 12) // 2, serial))
        else:
            columns.append(("niiiiiifii"[serial], (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)[serial], serial))
    match = _ROW_TYPES.fullmatch("".join(letter for letter, _, _ in columns))
    return str(match and match.lastgroup), offset, tuple(columns)


def _values(record: bytes, offset: int, columns: tuple[tuple[str, int, int], ...]) -> list[Any]:
    values: list[Any] = []
    for letter, size, serial in columns:
        data = record[offset : offset + size]
        offset += size
        if letter == "i":
            values.append(int.from_bytes(data, signed=True) if size else serial - 8)
        elif letter == "f":
            values.append(struct.unpack(">d", data)[0])
        else:
            values.append(None if letter == "n" else data if letter == "b" else data.decode(errors="replace"))
    return values
