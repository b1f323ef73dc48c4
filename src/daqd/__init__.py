"""Condition monitoring for bearing test rigs.

The public names load on first use, so that `daqd --help` does not wait for numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from daqd.bearings import Bearing as Bearing
    from daqd.errors import DaqdError as DaqdError
    from daqd.features.ssa import singular_spectrum as singular_spectrum
    from daqd.models.chmm import CHMM as CHMM
    from daqd.monitor.diagnosis import Finding as Finding
    from daqd.monitor.diagnosis import diagnose as diagnose

__version__ = "0.1.0"

_HOMES = {
    "Bearing": "daqd.bearings",
    "CHMM": "daqd.models.chmm",
    "DaqdError": "daqd.errors",
    "Finding": "daqd.monitor.diagnosis",
    "diagnose": "daqd.monitor.diagnosis",
    "singular_spectrum": "daqd.features.ssa",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'daqd' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
