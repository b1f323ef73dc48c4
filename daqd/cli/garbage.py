"""The garbage collector's settings for a command that makes many small objects and then ends."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Each collection walks the objects of numba and SciPy, and so would the one at the exit."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
