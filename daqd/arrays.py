"""Checks on the arrays and counts that Python callers hand to the public functions."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from daqd.errors import InputError
from daqd.signals import Doubles, Floats


def real_array(values: ArrayLike, name: str) -> Floats:
    """Convert to an array of floats. float32 is kept, and all other real numbers become float64."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be an array of numbers whose rows are equally long") from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def finite_array(values: ArrayLike, name: str, dimensions: int) -> Doubles:
    """A float64 copy that is not empty and holds neither NaN nor infinity."""
    array = np.array(real_array(values, name), np.float64, order="C")
    if array.ndim != dimensions or array.size == 0:
        raise InputError(f"{name} must have {dimensions} dimension(s), none empty, not shape {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite: found NaN or infinity")
    return array


def whole_number(value: int, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def checked_rate(rate_hz: float) -> float:
    if not isinstance(rate_hz, Real) or not 0 < rate_hz < np.inf:
        raise InputError(f"the sample rate must be a positive number of Hz, not {rate_hz!r}")
    return float(rate_hz)


def as_samples(array: NDArray[Any]) -> NDArray[np.float32]:
    """As contiguous, writable float32: the one type for which the kernels that take samples are compiled."""
    flags = array.flags
    return (
        array
        if flags.c_contiguous and flags.writeable and array.dtype == np.float32
        else array.astype(np.float32, "C")
    )
