"""The one way that daqd compiles a loop."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

F = TypeVar("F", bound=Callable[..., Any])


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, reorder: bool = False) -> Callable[[F], F]: ...
def kernel(function: Callable[..., Any] | None = None, /, *, reorder: bool = False) -> Any:
    """Compile on first use, cache on disk and release the GIL. Division by zero gives what NumPy gives.

    `reorder` lets sums run in any order, which vectorises them. NaN and infinity keep their meaning.
    """
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"} if reorder else {"contract"},
        "no_cfunc_wrapper": True,
    }

    def compiled(loop: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(loop)
        except RuntimeError:  # No folder is writable: compile at every start rather than refuse to run.
            return numba.njit(**options)(loop)

    return compiled if function is None else compiled(function)
