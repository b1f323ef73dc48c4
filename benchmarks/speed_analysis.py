"""The whole analysis: a minute through the monitor, and `daqd replay` and `daqd diagnose` as processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import interpolate, ndimage

from benchmarks.speed_daemon import budget, command_s
from benchmarks.speed_kernels import Ratio
from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.dsp.orders import angle_from_speeds, resample_by_angle
from daqd.monitor.monitor import Monitor
from daqd.outcome import RunKey

GRANTED_HZ = 20e6 / 781
RELEASED = "7ec2804"
ROOT = Path(__file__).parents[1]
TACHOMETER = {"name": "tach", "kind": "tacho"}
LIVES = {
    "IMS": ("ims/2nd_test", "--rate=20480", "--baseline=200", "--rpm=2000", "--bearing=ZA-2115"),
    "FEMTO Bearing1_1": ("femto/Bearing1_1", "--baseline=90", "--rpm=1800", "--bearing=13,3.5,25.6,0"),
    "XJTU-SY Bearing1_1": (
        "xjtu/Bearing1_1",
        "--rate=25600",
        "--baseline=25",
        "--rpm=2100",
        "--bearing=UER204",
    ),
}


def minute_s(channels, tachometer=False, sweep=0.0):
    """One true minute, with a baseline to score against and a fault to find."""
    settings = Settings(
        rate_hz=GRANTED_HZ,
        channels=[*({"name": f"ch{number}"} for number in range(channels)), *[TACHOMETER] * tachometer],
        baseline={"snapshots": 4},
        simulator={"fault": {"onset_minute": 4}},
    )
    stream, life = snapshots(settings)
    monitor, times = Monitor(settings, RunKey("speed", "benchmark", "simulated"), stream), []
    for snapshot in islice(life, 11):
        if sweep:
            snapshot = replace(
                snapshot, samples=resample_by_angle(snapshot.samples, GRANTED_HZ, swept(sweep))
            )
        began = time.perf_counter()
        monitor.step(snapshot)
        times.append(time.perf_counter() - began)
    return statistics.median(times[4:])


def swept(sweep):
    times_s = np.linspace(0, 60, 600)
    return angle_from_speeds(times_s, 50 * (1 + sweep * (times_s / 60 - 0.5)), 0, 60)


def order_tracking():
    """The rival is SciPy's fastest spline, a cubic one, although daqd's error on a tone is smaller."""
    angle, places = swept(0.1), np.arange(round(60 * GRANTED_HZ))
    signals = np.sin(np.outer([0.3, 0.8, 1.5], places)).astype(np.float32)
    times = {"ours": [], "map_coordinates": [], "CubicSpline": []}

    def old_places():
        return np.interp(places[:-2] / GRANTED_HZ * angle.mean_hz, angle.turns, angle.times_s * GRANTED_HZ)

    def with_ndimage():
        at = old_places()[None]
        return np.array([ndimage.map_coordinates(signal, at, order=3, mode="mirror") for signal in signals])

    methods = {
        "ours": lambda: resample_by_angle(signals, GRANTED_HZ, angle),
        "map_coordinates": with_ndimage,
        "CubicSpline": lambda: interpolate.CubicSpline(places, signals, axis=1)(old_places()),
    }
    truth, errors = np.sin(np.outer([0.3, 0.8, 1.5], old_places()))[:, 50:-50], {}
    for name, method in list(methods.items()) * 3:
        began = time.process_time()
        resampled = method()
        times[name].append(time.process_time() - began)
        errors[name] = np.abs(resampled[:, 50 : 50 + truth.shape[1]] - truth).max()
    assert errors["ours"] == min(errors.values())
    ours_s, *rivals_s = (min(each) for each in times.values())
    return Ratio(
        "Order tracking of a three-channel minute", "SciPy's cubic splines", ours_s, min(rivals_s), 3
    )


def process_s(module, *arguments, source=ROOT):
    """Pools of BLAS threads only slow work on matrices this small, so the rivals are spared them."""
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", module, *arguments], env=env, cwd=source, check=True, capture_output=True
    )
    return time.perf_counter() - began


def replay_s(data, folder, *options, source=ROOT):
    """The median of three runs, after one that fills the caches."""
    times = [process_s("daqd", "replay", data / folder, *options, source=source) for _ in range(4)]
    return statistics.median(times[1:])


def replay_rows(data):
    script = "a script of `loadtxt`, SVD and hmmlearn"
    named_s = {name: replay_s(data, *arguments) for name, arguments in LIVES.items()}
    script_s = process_s("benchmarks.rival_replay", data / LIVES["IMS"][0])
    yield Ratio(
        "`daqd replay` of IMS with the part named, whole process", script, named_s["IMS"], script_s, 5
    )
    yield Ratio("The same without naming", "the same script", replay_s(data, *LIVES["IMS"][:3]), script_s, 8)
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", RELEASED, "src"], cwd=ROOT, check=True, capture_output=True
        )
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        for name, arguments in LIVES.items():
            released_s = replay_s(data, *arguments, source=Path(folder, "src"))
            yield Ratio(f"{name} with the part named", f"daqd at {RELEASED}", named_s[name], released_s, 2.5)


def rows(data):
    three_s, many_s = minute_s(3), minute_s(32)
    yield budget("All analysis of a three-channel minute", 1e3 * three_s, 150, "ms")
    yield budget("The same with a tachometer", 1e3 * minute_s(3, True), 100, "ms")
    yield budget("The same with a speed that drifts by 1%", 1e3 * minute_s(3, True, 0.01), 100, "ms")
    yield Ratio("A minute of 32 channels", "32/3 times three", many_s, three_s * 32 / 3, 0.8)
    yield order_tracking()

    record = (data / "cwru/12k_DE/105.mat", "--rate", "12000", "--rpm", "1797", "--bearing", "6205")
    yield budget("`daqd diagnose` of a 10 s record", command_s("diagnose", *record), 2, "s")
    yield from replay_rows(data)
