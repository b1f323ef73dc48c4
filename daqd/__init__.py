"""Condition monitoring for bearing test rigs.

The public names load on first use, so that `daqd --help` does not wait for numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from daqd.bearings import Bearing as Bearing
    from daqd.diagnosis.finding import Finding as Finding
    from daqd.diagnosis.finding import diagnose as diagnose
    from daqd.dsp.multidomain import multidomain_features as multidomain_features
    from daqd.dsp.ssa import component_correlation as component_correlation
    from daqd.dsp.ssa import reconstruct as reconstruct
    from daqd.dsp.ssa import singular_spectrum as singular_spectrum
    from daqd.errors import DaqdError as DaqdError
    from daqd.models.chmm import CHMM as CHMM
    from daqd.models.classifier import Verdict as Verdict
    from daqd.models.trained import Model as Model
    from daqd.training.evaluation import evaluate as evaluate
    from daqd.training.manifest import Record as Record
    from daqd.training.modelfile import load_model as load_model
    from daqd.training.modelfile import save_model as save_model
    from daqd.training.train import train as train

__version__ = "0.1.0"

_HOMES = {
    "Bearing": "daqd.bearings",
    "CHMM": "daqd.models.chmm",
    "DaqdError": "daqd.errors",
    "Finding": "daqd.diagnosis.finding",
    "Model": "daqd.models.trained",
    "Record": "daqd.training.manifest",
    "Verdict": "daqd.models.classifier",
    "component_correlation": "daqd.dsp.ssa",
    "diagnose": "daqd.diagnosis.finding",
    "evaluate": "daqd.training.evaluation",
    "load_model": "daqd.training.modelfile",
    "multidomain_features": "daqd.dsp.multidomain",
    "reconstruct": "daqd.dsp.ssa",
    "save_model": "daqd.training.modelfile",
    "singular_spectrum": "daqd.dsp.ssa",
    "train": "daqd.training.train",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'daqd' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
