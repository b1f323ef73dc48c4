"""NumPy's single arrays. Pickled objects are never loaded."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from daqd.recordings.contents import HEAD, Column, Contents, Numbers, Piece, spans
from daqd.recordings.formats.variables import as_columns


def contents(path: Path) -> Contents:
    def mapped() -> list[tuple[str, Numbers]]:
        """Mapped afresh for each piece: pages that were read count as memory until the map is closed."""
        array = np.lib.format.open_memmap(path, mode="r")
        if array.dtype.names:
            return [(name, row) for name in array.dtype.names for row in as_columns(array[name])]
        return [("", row) for row in as_columns(array)]

    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        for span in spans(columns[0].length, len(columns)):
            rows = mapped()
            yield Piece(np.stack([rows[number][1][span] for number in wanted]))

    columns = [Column(name, head=np.array(row[:HEAD]), length=len(row)) for name, row in mapped()]
    return Contents(columns, read)
