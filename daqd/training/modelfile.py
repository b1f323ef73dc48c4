"""The model file: JSON with a version and a checksum."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from daqd import __version__
from daqd.errors import InputError
from daqd.models.segments import Segment
from daqd.models.trained import Model
from daqd.storage.durable import write_atomically

FORMAT = "daqd model"
VERSION = 1
LARGEST_MB = 64
MOST_VALUES = 2_000_000
"""Parsed, a value takes up to 50 times its size in the file. A model has about 11 for each of its records."""


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write the whole file, or leave `path` as it was."""
    content = model.model_dump(mode="json")
    head = {"format": FORMAT, "version": VERSION, "daqd": __version__, "sha256": _checksum(content)}
    try:
        write_atomically(Path(path).absolute(), json.dumps({**head, "model": content}).encode() + b"\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def load_model(path: str | PathLike[str]) -> Model:
    try:
        with Path(path).open("rb") as file:
            if Path(path).stat().st_size > LARGEST_MB << 20:
                raise InputError(f"it is larger than {LARGEST_MB} MB, so it is not a model")
            return _parsed(file.read(LARGEST_MB << 20))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _parsed(data: bytes) -> Model:
    if sum(map(data.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise InputError(f"it holds more than {MOST_VALUES:,} values, so it is not a model")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError("it is damaged, or not a model from `daqd train`") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("it is not a model from `daqd train`")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"its format, version {version}, is newer than this daqd reads ({VERSION}): upgrade daqd"
        )
    try:
        if version != VERSION or document.get("sha256") != _checksum(document.get("model")):
            raise ValueError("wrong version or checksum")
        model = Model.model_validate(document["model"])
        # Classify a dummy segment, so that mismatched parts fail now and not in the middle of a run.
        model.judge(
            Segment(np.zeros((2, len(model.recipe.names))), model.familiarity.levels_db[0], None, None)
        )
    except (ValueError, LookupError, RecursionError) as error:
        raise InputError("the model is damaged or was edited: restore it, or train it again") from error
    return model


def _checksum(content: Any) -> str:
    """A checksum of the values and not of the text, so that indentation and line endings do not matter."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
