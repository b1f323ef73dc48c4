"""After the warm-up, monitoring needs no further kernel. A new kernel that it misses makes these fail."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.diagnosis.envelope_spectrum import envelope_spectrum
from daqd.models.recipe import make_recipe
from daqd.models.segments import Condition, Example, observe
from daqd.models.trained import Model
from daqd.monitor.warm_up import warm_up
from tests.impacts import damaged, noise
from tests.monitor.rigs import RATE_HZ, Recorder
from tests.whole_rig import FORCE, OIL, TACH

pytestmark = pytest.mark.timeout(240)

NOT_IN_MONITORING = {
    "daqd.dsp.frequency._frequency_features",
    "daqd.dsp.waveform._time_features",
    "daqd.dsp.waveform.moments",
    "daqd.models.markov._log_recursion",
}
"""Kernels of a trained model, and those that only Python callers use."""


def signatures():
    """Those that this process has compiled or loaded, by kernel."""
    modules = [module for name, module in sys.modules.items() if name.startswith("daqd.")]
    kernels = {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    return {
        f"{kernel.__module__}.{kernel.__name__}": set(map(str, kernel.signatures))
        for kernel in kernels
        if not kernel.__module__.startswith("daqd.simulator")
    }


def is_inner(name):
    """A kernel that other kernels call is loaded with them, and so may have no signature of its own."""
    module, _, own = name.rpartition(".")
    kernels = [each for each in vars(sys.modules[module]).values() if isinstance(each, Dispatcher)]
    return any(own in kernel.py_func.__code__.co_names for kernel in kernels)


def small_model(method):
    recipe, examples = make_recipe(method), []
    for seed in range(4):
        signals = {"none": noise(2, RATE_HZ, seed), "outer": damaged("outer", seed=seed)}
        for fault, signal in signals.items():
            piece = observe(recipe, RATE_HZ, signal, RATE_HZ, 1752)
            examples.append(Example(piece, Condition(fault), f"{fault}{seed}", len(examples)))
    return Model.fit(recipe, RATE_HZ, examples)


def live(**snapshot):
    """A damaged bearing whose speed changes, first with a tachometer and then with a faulty one."""
    incidents = [
        {"kind": "speed", "minute": 3.1, "rpm": 2800},
        {"kind": "dropped", "minute": 4, "channel": "tach"},
        {"kind": "speed", "minute": 4.6, "rpm": 3000},
    ]
    settings = Settings(
        channels=[{"name": "ch1"}, {"name": "ch2", "bearing": ["6205", "6307"]}, TACH, FORCE, OIL],
        snapshot={"interval_s": 30, **snapshot},
        baseline={"snapshots": 4},
        simulator={"minutes": 6.5, "fault": {"onset_minute": 2.5, "size": 3}, "incidents": incidents},
    )
    stream, life = snapshots(settings)
    recorder = Recorder(settings, stream)
    for each in life:
        recorder.step(each)
        envelope_spectrum(each.samples[0], stream.rate_hz, 3000, "6307")  # As the page does.
    return recorder.column("fault")


def before_and_after(models):
    warm_up()
    seen = [(signatures(), live() + live(samples=20_480), signatures())]
    unused = {name for name, found in seen[0][0].items() if not (found or is_inner(name))}
    for model in models:
        warm_up(model)
        level = 10 ** (np.mean(model.familiarity.levels_db) / 20)
        before, signal = signatures(), np.float32(level * noise(10, RATE_HZ))
        seen.append((before, model.classify(signal, RATE_HZ, 1752), signatures()))
    return unused, seen


def test_no_kernel_gains_a_signature_after_the_warm_up():
    """In a new process, since other tests have loaded kernels into this one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        unused, seen = process.submit(before_and_after, [small_model("chmm"), small_model("hhmm")]).result()
    assert "inner" in seen[0][1]
    assert unused <= NOT_IN_MONITORING, "daqd/monitor/warm_up.py must call these kernels"
    for before, _, after in seen:
        assert after == before
