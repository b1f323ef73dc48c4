"""What the fork server of tests/processes.py loads once for all of its children. It must start no thread."""

import gc
import importlib
import threading

from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.monitor.monitor import Monitor
from daqd.monitor.warm_up import warm_up
from daqd.outcome import RunKey

MODULES = (
    "daqd.acquisition.ni_driver",
    "daqd.cli.main",
    "daqd.service.commands",
    "daqd.service.daemon",
    "daqd.service.process",
    "nidaqmx._grpc_interpreter",
    "tests.processes",
)


def load_kernels():
    warm_up()
    settings = Settings(snapshot={"samples": 20_480}, baseline={"snapshots": 3}, simulator={"minutes": 5})
    stream, life = snapshots(settings)
    monitor = Monitor(settings, RunKey("first", "rig", "simulated"), stream)
    for snapshot in life:
        monitor.step(snapshot)


for name in MODULES:
    importlib.import_module(name)
load_kernels()
assert threading.active_count() == 1, "a forked child would lack the other threads"
gc.freeze()
