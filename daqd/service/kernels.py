"""Makes the compiled kernels ready before acquisition starts.

A process that compiles keeps over 100 MB of the compiler's data until it ends. So when numba's cache lacks a
kernel, a child process fills the cache, and the daemon then loads the kernels from there.
"""

import logging
import pickle
import subprocess
import sys
import threading
from typing import TYPE_CHECKING

from numba.core import event

from daqd.config.settings import Settings
from daqd.monitor.warm_up import warm_up
from daqd.service.memory import return_free_memory, unmap_compiler

if TYPE_CHECKING:
    from daqd.models.trained import Model

log = logging.getLogger(__name__)


def prepare_kernels(settings: Settings, model: "Model | None") -> None:
    """Whatever the child process could not put into the cache is compiled in this process."""
    try:
        with event.install_listener("numba:compile", _CacheOnly()):
            _call_kernels(settings, model)
    except _NotCachedError:
        log.info("Compiling the analysis, as is needed once after each installation or upgrade")
        command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
        subprocess.run(command, input=pickle.dumps((settings, model)), stdout=quiet, stderr=quiet)
        _call_kernels(settings, model)
    unmap_compiler()
    return_free_memory()


def _call_kernels(settings: Settings, model: "Model | None") -> None:
    warm_up(model)
    if settings.source == "simulated":
        from daqd.simulator.rig import Rig

        Rig(settings, settings.rate_hz).samples(0, 1)


class _NotCachedError(Exception):
    """A kernel has to be compiled, and the cache could keep it."""


class _CacheOnly(event.Listener):  # type: ignore[misc]
    """Stops the thread that made it from compiling. numba calls it only after a miss in the cache."""

    def __init__(self) -> None:
        self._thread = threading.current_thread()

    def on_start(self, compilation: event.Event) -> None:
        if threading.current_thread() is self._thread and compilation.data["dispatcher"].stats.cache_path:
            raise _NotCachedError

    def on_end(self, compilation: event.Event) -> None:
        """Nothing is to be done at the end of a compilation."""


if __name__ == "__main__":
    _call_kernels(*pickle.load(sys.stdin.buffer))
