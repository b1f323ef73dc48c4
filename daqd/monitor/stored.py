"""How the monitor's state is written into the journal: versioned JSON, with arrays kept to the bit."""

import base64
import json
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from daqd.errors import ConfigError
from daqd.signals import Doubles

VERSION = 1


def _decoded(value: Any) -> Doubles:
    if isinstance(value, np.ndarray):
        return value
    return np.frombuffer(base64.b64decode(value["float64"]), "<f8").reshape(value["shape"]).copy()


def _encoded(array: Doubles) -> dict[str, Any]:
    return {"shape": array.shape, "float64": base64.b64encode(array.astype("<f8").tobytes()).decode()}


Array: TypeAlias = Annotated[Doubles, PlainValidator(_decoded), PlainSerializer(_encoded)]


class Part(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")


class Stored(Part):
    """One entry of the state."""

    version: Literal[1] = 1

    def dump(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def load(cls, data: bytes | None) -> Self | None:
        """None for an entry that is absent or damaged."""
        if data is None:
            return None
        try:
            values = json.loads(data)
            if values["version"] > VERSION:
                raise ConfigError(
                    f"this run's baseline has format {values['version']}, and this daqd reads up to "
                    f"{VERSION}: upgrade daqd, or choose another state_dir"
                )
            return cls.model_validate(values)
        except (ValueError, LookupError, TypeError):
            return None
