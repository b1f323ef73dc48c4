"""Files that the user asked for: whole or absent, with a plain message when they cannot be written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from daqd.errors import InputError
from daqd.storage.durable import replacing


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Give the name to write to. A device or a pipe, such as /dev/stdout, is written to as it is."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file")
        if path.exists() and not path.is_file():
            yield path
        else:
            with replacing(path.resolve()) as partial:
                yield partial
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
