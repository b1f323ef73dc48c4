"""The whole analysis: a minute through the monitor, and `daqd replay` and `daqd diagnose` as processes."""

import os
import statistics
import subprocess
import sys
import time
from itertools import islice

from benchmarks.speed_daemon import budget, command_s
from benchmarks.speed_kernels import Ratio
from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.monitor.monitor import Monitor
from daqd.outcome import RunKey

GRANTED_HZ = 20e6 / 781


def minute_s(channels):
    """One true minute, with a baseline to score against and a fault to find."""
    settings = Settings(
        rate_hz=GRANTED_HZ,
        channels=[{"name": f"ch{number}"} for number in range(channels)],
        baseline={"snapshots": 4},
        simulator={"fault": {"onset_minute": 4}},
    )
    stream, life = snapshots(settings)
    monitor, times = Monitor(settings, RunKey("speed", "benchmark", "simulated"), stream), []
    for snapshot in islice(life, 11):
        began = time.perf_counter()
        monitor.step(snapshot)
        times.append(time.perf_counter() - began)
    return statistics.median(times[4:])


def process_s(module, *arguments):
    """Pools of BLAS threads only slow work on matrices this small, so the rival is spared them."""
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", module, *arguments], env=env, check=True, capture_output=True)
    return time.perf_counter() - began


def rows(data):
    three_s, many_s = minute_s(3), minute_s(32)
    yield budget("All analysis of a three-channel minute", 1e3 * three_s, 150, "ms")
    yield Ratio("The same for 32 channels", "32/3 times that", many_s, three_s * 32 / 3, 0.8)

    record = (data / "cwru/12k_DE/105.mat", "--rate", "12000", "--rpm", "1797", "--bearing", "6205")
    yield budget("`daqd diagnose` of a 10 s record", command_s("diagnose", *record), 2, "s")

    ims = data / "ims/2nd_test"
    replay = ("daqd", "replay", ims, "--rate", "20480", "--baseline", "200")
    rival = "a script of `loadtxt`, SVD and hmmlearn"
    ours_s = statistics.median(process_s(*replay) for _ in range(3))
    named_s = process_s(*replay, "--rpm", "2000", "--bearing", "ZA-2115")
    rival_s = process_s("benchmarks.rival_replay", ims)
    yield Ratio("`daqd replay` of IMS, whole process", rival, ours_s, rival_s, 4)
    yield Ratio("The same, also naming the part", "the same script", named_s, rival_s, None)
