"""How measurements and the monitor's state are stored: as JSON, with arrays kept to the bit."""

import base64
import json
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from pydantic import ConfigDict, PlainSerializer, PlainValidator, TypeAdapter

from daqd.errors import ConfigError
from daqd.signals import Floats

VERSION = 2
"""Of the state. `migration` converts earlier ones."""

T = TypeVar("T")


def _decoded(value: Any) -> Floats:
    kind, shape, data = value
    array: Floats = np.frombuffer(base64.b64decode(data), kind).reshape(shape)
    return array


def _encoded(array: Floats) -> tuple[str, tuple[int, ...], str]:
    return array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()


Array: TypeAlias = Annotated[Floats, PlainValidator(_decoded), PlainSerializer(_encoded)]
"""An array in a stored dataclass. It is read-only once loaded, so replace it rather than change it."""


def _adapter(kind: Any) -> TypeAdapter[Any]:
    """Pydantic refuses a `config` for a bare dataclass, but accepts one for `kind | None`."""
    return TypeAdapter(kind | None, config=ConfigDict(ser_json_inf_nan="constants"))


adapter: Callable[[type], TypeAdapter[Any]] = cache(_adapter)


def dump(entry: Any) -> bytes:
    """One entry of the state, which is a dataclass."""
    return b'{"version":%d,"entry":%b}' % (VERSION, adapter(type(entry)).dump_json(entry))


def load(kind: type[T], data: bytes | None) -> T | None:
    """Decode an entry, or return None for None.

    The journal never returns an entry that fails its checksum, so a validation error here is a bug and is not
    caught.
    """
    if data is None:
        return None
    stored = json.loads(data)
    if stored["version"] > VERSION:
        raise ConfigError(
            f"this run's baseline has format {stored['version']}, and this daqd reads up to "
            f"{VERSION}: upgrade daqd, or choose another state_dir"
        )
    entry: T = adapter(kind).validate_python(stored["entry"])
    return entry
