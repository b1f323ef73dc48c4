"""Reading and extracting some files of a life, which is the share of a replay that a child process can do."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import daqd.recordings.formats.text  # noqa: F401  Loaded before the first task, like the kernels.
from daqd.dsp.levels import levels
from daqd.monitor.extract import Extraction, Extractor
from daqd.recordings.series_files import CutFile, FileCutter
from daqd.signals import Samples, Snapshot


@dataclass(frozen=True)
class FileExtraction:
    cutter: FileCutter
    extractor: Extractor

    def __call__(self, paths: Sequence[Path]) -> list[CutFile[Extraction]]:
        """The measurements have no time yet, since that depends on the files before."""
        files = []
        for path in paths:
            files.append(self.cutter.read(path, self._extract))
            files[-1].cuts = list(files[-1].cuts)
        return files

    def _extract(self, samples: Samples) -> Extraction:
        return self.extractor.extract(Snapshot(samples, 0.0, 0.0))


def prepare() -> None:
    """The first call of any kernel loads numba's compiler, which a child can do while it waits for work."""
    gc.disable()
    levels(np.zeros(1, np.float32), 1)
    gc.freeze()
    gc.enable()
    keep_freed_memory()


def keep_freed_memory() -> None:
    """Spare each snapshot's arrays the page faults of fresh memory, which cost a tenth of a replay.

    Once a large block has been freed, glibc keeps smaller ones for reuse. Elsewhere this does nothing.
    """
    np.empty(16 << 20, np.uint8)
