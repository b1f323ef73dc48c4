"""The base of everything that goes into a model file."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from daqd.arrays import finite_array
from daqd.signals import Doubles


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def _listed(array: Doubles) -> Any:
    return array.tolist()


Vector = Annotated[
    Doubles, PlainValidator(lambda v: finite_array(v, "a vector", 1)), PlainSerializer(_listed)
]
Matrix = Annotated[
    Doubles, PlainValidator(lambda v: finite_array(v, "a matrix", 2)), PlainSerializer(_listed)
]
