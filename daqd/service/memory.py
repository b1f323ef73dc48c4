"""Left alone, glibc keeps each thread's freed minutes of samples: 60 MB that a small PC would miss."""

import ctypes
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LIBC = ctypes.CDLL(None)


def tune_allocator() -> None:
    """Call before NumPy is imported and threads are started."""
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 8 * 2**20)


def return_free_memory() -> None:
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
