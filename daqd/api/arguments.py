"""Checks on the arguments of the Python functions, and their conversion to the commands' options."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from os import PathLike
from typing import Any, ParamSpec, TypeAlias, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, to_json

from daqd.bearings import Bearing
from daqd.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

PathName: TypeAlias = str | PathLike[str]
Column: TypeAlias = str | int
"""A name, or a column's number from 1."""
Columns: TypeAlias = Column | Sequence[Column]
Overrides: TypeAlias = Mapping[str, Any] | Sequence[str]
"""Settings by their dotted keys, or as the `KEY=VALUE` of `--set`."""

_KINDS = {
    "bool": "True or False",
    "dataclass": "a Bearing",
    "date": "a time",
    "datetime": "a time",
    "dict": "a dictionary",
    "float": "a number",
    "int": "a whole number",
    "is": "a list",
    "path": "a path",
    "sequence": "a list",
    "string": "text",
}
"""What was expected, by the first word of pydantic's type of error."""


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Refuse by name an argument that does not fit its annotation."""
    signature = inspect.signature(function)

    @cache
    def adapter(name: str) -> TypeAdapter[Any]:
        config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False, coerce_numbers_to_str=True)
        return TypeAdapter(signature.parameters[name].annotation, config=config)

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        bound = signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            try:
                bound.arguments[name] = value if name == "self" else adapter(name).validate_python(value)
            except ValidationError as refusal:
                wanted = dict.fromkeys(_expectation(error) for error in refusal.errors())
                raise InputError(
                    f"{function.__name__}(): {name} should be {' or '.join(wanted)}, not {value!r:.60}"
                ) from None
        return function(*bound.args, **bound.kwargs)

    return call


def _expectation(error: ErrorDetails) -> str:
    return _KINDS.get(error["type"].partition("_")[0]) or error["msg"].removeprefix("Input should be ")


def as_option(columns: Columns | None) -> str | None:
    """Columns as a command takes them."""
    if columns is None or isinstance(columns, str):
        return columns
    return str(columns) if isinstance(columns, int) else ",".join(map(str, columns))


def as_bearing(bearing: Bearing | str | None) -> str | None:
    """A bearing as `--bearing` takes it."""
    if not isinstance(bearing, Bearing):
        return bearing
    geometry = f"{bearing.count},{bearing.element_mm},{bearing.pitch_mm},{bearing.angle_deg}"
    return geometry if bearing.rotating == "inner" else f"{geometry},rotating={bearing.rotating}"


def as_overrides(settings: Overrides) -> list[str]:
    """Settings as `--set` takes them."""
    if isinstance(settings, Mapping):
        return [f"{key}={to_json(value, fallback=_plain).decode()}" for key, value in settings.items()]
    return list(settings)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's, and anything else as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
