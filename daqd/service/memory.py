"""Keeps the daemon's resident memory close to what it uses."""

import ctypes
import mmap
import os
import re
from contextlib import suppress
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_COMPILER_MAPPING = re.compile(
    r"^(\w+)-(\w+) r-.p .*/libllvmlite\.so\n(?:[A-Z].*\n)*?Anonymous: +0 kB\n(?:[A-Z].*\n)*?Swap: +0 kB$",
    re.M,
)
"""In /proc/self/smaps, a read-only part of LLVM in which no page differs from the file."""
_LIBC = ctypes.CDLL(None)


def tune_allocator() -> None:
    """Stop glibc from keeping each thread's freed samples, which come to about 60 MB.

    Call it before NumPy is imported and threads are started.
    """
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 2**20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 8 * 2**20)


def return_free_memory() -> None:
    """Give the free parts of the heap back to the system."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)


def unmap_compiler() -> None:
    """Let go of LLVM's code, about 65 MB that is not run again once the kernels are loaded.

    The pages pass to the system's file cache. Any that is needed after all is mapped again on demand.
    """
    with suppress(OSError):
        for limits in _COMPILER_MAPPING.findall(Path("/proc/self/smaps").read_text(errors="replace")):
            start, end = (int(address, 16) for address in limits)
            _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
