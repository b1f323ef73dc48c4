"""Two small files beside the journal, from which a run resumes if the journal is lost.

The checkpoint holds the run and its baseline. The mark, in the file `.seq`, holds the next unused `seq`.
"""

import os
import zlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from daqd.outcome import RunKey
from daqd.storage.durable import write_atomically
from daqd.storage.schema import checksum

BASELINE_KEYS = "baseline/"


class Checkpoint(BaseModel):
    """Stored as gzipped JSON, whose checksum shows any damage."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    format: Literal[1] = 1
    run: RunKey
    settings_json: str
    started: float
    baseline: dict[str, bytes]
    next_seq: int
    """The run's next `seq` when this was written. An intact journal never has a lower one."""


def checkpoint_path(journal: Path) -> Path:
    return journal.with_suffix(".baseline.gz")


def read_checkpoint(journal: Path) -> Checkpoint | None:
    """None if there is none; ValueError if it is damaged."""
    try:
        return Checkpoint.model_validate_json(
            zlib.decompress(checkpoint_path(journal).read_bytes(), wbits=31)
        )
    except OSError:
        return None
    except zlib.error as error:
        raise ValueError(error) from error


def write_checkpoint(journal: Path, checkpoint: Checkpoint) -> None:
    write_atomically(
        checkpoint_path(journal), zlib.compress(checkpoint.model_dump_json().encode(), 1, wbits=31)
    )


def _mark(run: str, next_seq: int) -> bytes:
    return b"%020d %08x\n" % (next_seq, checksum(b"%d" % next_seq, run))


def read_mark(journal: Path, run: str) -> int:
    """The first unused `seq` of this run, or 0 if the mark is missing, damaged or of another run."""
    try:
        mark = journal.with_suffix(".seq").read_bytes()
        return int(mark[:20]) if mark == _mark(run, int(mark[:20])) else 0
    except (OSError, ValueError):
        return 0


def write_mark(journal: Path, run: str, next_seq: int) -> None:
    """Overwrite in place, which needs no free space and so goes on working on a full disk."""
    descriptor = os.open(journal.with_suffix(".seq"), os.O_WRONLY | os.O_CREAT | os.O_DSYNC, 0o666)
    try:
        os.write(descriptor, _mark(run, next_seq))
    finally:
        os.close(descriptor)
