"""Child processes for the replay of a folder, started before the parent's own slow imports."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from daqd.service.process_pool import ProcessPool

MOST_CHILDREN = 5
"""The parent assesses every snapshot itself, and cannot keep up with more."""
FILES_PER_CHILD = 100
"""A child takes most of a second to start, so a short life is not worth one."""
LARGEST_FILE_BYTES = 8 << 20
"""The channels of larger files are shared among threads instead, which takes less memory."""
_ARCHIVED = ("_routine.tdms", "_whole.tdms", "_baseline.tdms", "_capture.tdms")
"""An archived run is no series of files."""


def pool_for(path: Path) -> ProcessPool:
    """It has no children unless the path is a folder of many small recordings."""
    sizes: list[int] = []
    with suppress(OSError), os.scandir(path) as entries:
        files = (each for each in entries if each.is_file() and not each.name.endswith(_ARCHIVED))
        sizes = sorted(each.stat().st_size for each in islice(files, MOST_CHILDREN * FILES_PER_CHILD))
    worth_it = sizes and sizes[len(sizes) // 2] <= LARGEST_FILE_BYTES
    children = min((os.cpu_count() or 1) - 1, len(sizes) // FILES_PER_CHILD) if worth_it else 0
    return ProcessPool(children, "daqd.service.file_extraction")
