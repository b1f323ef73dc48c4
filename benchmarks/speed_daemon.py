"""The daemon's budgets: start-up, `daqd status`, and its load and delay on the emulator in real time.

Run alone with `python -m benchmarks.speed_daemon [REAL_MINUTES]`, on a quiet machine. It takes five minutes.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.rows import Row
from daqd.outputs.mqtt import Subscription
from hardware.emulator import Emulator
from tests.broker import Broker
from tests.daemons import Daemon, to

SETTLE_S = 0.2
FAST_MINUTES = 12
"""Run through at ten times real time, so that the measured minutes have a model to score with."""
RIG = (
    f"ni.settle_s={SETTLE_S}",
    f"baseline.snapshots={FAST_MINUTES + 1}",
    "trip={rms_g: 4, peak_g: 40, line: Dev1/port0/line7, heartbeat_line: Dev1/port0/line6}",
    "web={host: 127.0.0.1, port: 0}",
)


def budget(work, measured, limit, unit):
    return Row(work, "", f"{limit:g} {unit}", f"{measured:.3g} {unit}", measured <= limit)


def rows(real_minutes=3):
    with tempfile.TemporaryDirectory() as name, Broker() as broker, Emulator() as emulator:
        settings = (*RIG, f"ni.server={emulator.address}", *to(broker))
        env = {"NUMBA_CACHE_DIR": f"{name}/kernels", "WATCHDOG_USEC": "60000000"}
        starts = [ready_s(Daemon(Path(name, "starts"), *settings, env=env)) for _ in range(4)]
        table = [
            budget("Ready, with no kernel cache", starts[0], 15, "s"),
            budget("Ready, with a warm cache", statistics.median(starts[1:]), 3, "s"),
        ]
        with Daemon(Path(name, "run"), *settings, env=env) as daemon:
            daemon.ready()
            table += [
                budget("`daqd --help`", command_s("--help"), 0.3, "s"),
                budget("`daqd status`", command_s("status", "-c", daemon.config), 0.3, "s"),
                *in_real_time(daemon, emulator, real_minutes),
            ]
    return table


def ready_s(daemon):
    began = time.perf_counter()
    with daemon:
        daemon.ready()
        taken_s = time.perf_counter() - began
        daemon.stop()
    return taken_s


def command_s(*arguments):
    times = []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "daqd", *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def in_real_time(daemon, emulator, minutes):
    """The first measured minute ends the baseline, so its delay includes the training."""
    process, minute = psutil.Process(daemon.process.pid), round(60 * emulator.rate_hz)
    daemon.until(lambda: daemon.status()["no_data_since"] is None)
    first = emulator.reads[-1].start + round(SETTLE_S * emulator.rate_hz)
    emulator.set_speed(10)
    daemon.until(lambda: emulator.sample > first + (FAST_MINUTES + 0.5) * minute, patience_s=600)
    emulator.set_speed(1)
    daemon.until(lambda: daemon.snapshots() == FAST_MINUTES)
    delays_s = []
    with Subscription(daemon.settings) as subscription:
        began, used_s = time.perf_counter(), sum(process.cpu_times()[:2])
        while time.perf_counter() - began < 60 * minutes:
            for topic, payload in subscription.receive(0.5):
                if topic.endswith("/result"):
                    end = first + (json.loads(payload)["seq"] + 1) * minute
                    delays_s.append((emulator.sample - end) / emulator.rate_hz)
        share = (sum(process.cpu_times()[:2]) - used_s) / (time.perf_counter() - began)
    assert not daemon.events("gap"), "samples were lost, so the machine is too busy to measure on"
    return [
        budget("The daemon on the emulator, in real time", 100 * share, 2, "% of a core"),
        budget("Its peak memory", peak_mb(process), 300, "MB"),
        budget("From a minute's end to a subscriber, at worst", max(delays_s), 0.5, "s"),
    ]


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


if __name__ == "__main__":
    for row in rows(*map(int, sys.argv[1:])):
        print(f"{row.trial}: {row.measured}, budget {row.target}{'' if row.met else ' MISSED'}")
