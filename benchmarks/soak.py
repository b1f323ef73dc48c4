"""The two soaks. Each checks that no sample is lost, and that memory and descriptors stay flat.

python -m benchmarks.soak life   the simulated life of 2,469 whole minutes, as fast as it is scored
python -m benchmarks.soak load   20 minutes on the emulator in real time, with every core kept busy
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from hardware.emulator import Emulator
from tests.broker import Broker
from tests.daemons import Daemon, heard_everything, to

SETTLE_S = 0.2
FLAT_MB = 20
"""About one minute of samples, which is what two looks at the same process can differ by."""


def watch(daemon, finished):
    """Resident megabytes and open descriptors, twice a second."""
    process, looks = psutil.Process(daemon.ready().process.pid), []
    while daemon.process.poll() is None and not finished():
        looks.append((process.memory_info().rss / 1e6, process.num_fds()))
        time.sleep(0.5)
    return looks


def life(folder, broker, minutes):
    settings = ("source=simulated", "simulator.speed=1000000", f"simulator.minutes={minutes}")
    with Daemon(folder, *settings, "archive.budget_gb=2", *to(broker)) as daemon:
        looks = watch(daemon, lambda: daemon.snapshots() == minutes)
        assert daemon.wait() == 0
    return daemon, looks, round(minutes * 60 * daemon.settings.rate_hz)


def load(folder, broker, minutes):
    with ExitStack() as stack:
        emulator = stack.enter_context(Emulator())
        for _ in os.sched_getaffinity(0):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinner.kill)
        settings = (f"ni.server={emulator.address}", f"ni.settle_s={SETTLE_S}", "baseline.snapshots=5")
        daemon = stack.enter_context(Daemon(folder, *settings, "trip.rms_g=4", *to(broker)))
        looks = watch(daemon, lambda: daemon.snapshots() >= minutes)
        assert daemon.stop() == 0
        taken = emulator.reads[-1].stop - emulator.reads[0].start
        return daemon, looks, taken - round(SETTLE_S * emulator.rate_hz)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("soak", choices=["life", "load"])
    parser.add_argument("--minutes", type=int, help="a shorter or longer soak")
    options = parser.parse_args()
    soak, minutes = {"life": (life, 2469), "load": (load, 20)}[options.soak]
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as name, Broker() as broker:
        listener = broker.listen()
        daemon, looks, taken = soak(Path(name), broker, options.minutes or minutes)
        heard = [result for result in heard_everything(listener, daemon) if result["channel"] == "ch1"]
        gaps = daemon.events("gap")
    scored = sum(result["samples"] for result in heard)
    # The first quarter is left out: it holds the start and the learning.
    quarter = len(looks) // 4
    (early_mb, early_fds), (late_mb, late_fds) = (
        map(statistics.median, zip(*part, strict=True))
        for part in (looks[quarter : 2 * quarter], looks[-quarter:])
    )
    print(f"{len(heard):,} snapshots at the subscriber in {time.monotonic() - began:,.0f} s")
    print(f"Samples per channel: {taken:,} taken, {scored:,} scored, {len(gaps)} gaps")
    print(f"Memory: {early_mb:.0f} MB in the second quarter, {late_mb:.0f} MB in the last")
    print(f"Most memory seen: {max(looks)[0]:.0f} MB")
    print(f"Descriptors: {early_fds:.0f} in the second quarter, {late_fds:.0f} in the last")
    passed = scored == taken and not gaps and late_mb - early_mb < FLAT_MB and late_fds <= early_fds + 1
    print("Passed" if passed else "FAILED")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
