"""The daemon's budgets: start-up, `daqd status`, and its load and delay on the emulator in real time.

Run alone with `python -m benchmarks.speed_daemon [REAL_MINUTES]`, on a quiet machine. It takes four minutes.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil

from benchmarks.rows import Row
from daqd.config.loading import load_settings
from daqd.outputs.mqtt import Subscription
from hardware.emulator import Emulator
from tests.broker import Broker, free_port
from tests.daemons import Daemon, to
from tests.recipients import Webhook

SETTLE_S = 0.2
BASELINE_MINUTES = 6
FAST_MINUTES = 10
"""Run through as fast as they are read. They hold the baseline, a fault, its capture and its notification."""
POLL_S = 2
"""How often the page's script asks for news."""
CHANNELS = [
    *({"name": f"ch{number + 1}", "physical": f"cDAQ1Mod1/ai{number}"} for number in range(3)),
    {"name": "tach", "kind": "tacho", "physical": "cDAQ1Mod1/ai3", "pulses": 4},
    {"name": "ring", "kind": "temperature", "physical": "cDAQ1Mod4/ai0", "sensor": "K"},
    {"name": "force", "kind": "load", "physical": "cDAQ1Mod6/ai0", "sensor": "bridge", "scale": 10},
]
LINES = "line: cDAQ1Mod2/port0/line0, heartbeat_line: cDAQ1Mod2/port0/line1"
RIG = (
    f"channels={json.dumps(CHANNELS)}",
    f"ni={{excitation_ma: 2, lowpass_hz: null, settle_s: {SETTLE_S}}}",
    "machine.load=[4]",
    f"baseline.snapshots={BASELINE_MINUTES}",
    f"trip={{rms_g: 8, peak_g: 45, temperature_c: 110, {LINES}}}",
    f"simulator.fault={{onset_minute: {BASELINE_MINUTES + 1}, size: 3}}",
    "web.host=127.0.0.1",
)


def budget(work, measured, limit, unit):
    return Row(work, "", f"{limit:g} {unit}", f"{measured:.3g} {unit}", bool(measured <= limit))


def rows(real_minutes=2):
    with (
        tempfile.TemporaryDirectory() as name,
        Broker() as broker,
        Webhook() as webhook,
        Emulator(load_settings(None, RIG)) as emulator,
    ):
        Path(name, "urls").write_text(webhook.url)
        places = f"ni.server={emulator.address}", f"notify.urls_file={name}/urls", f"web.port={free_port()}"
        settings = (*RIG, *places, *to(broker))
        env = {"NUMBA_CACHE_DIR": f"{name}/kernels", "WATCHDOG_USEC": "60000000"}

        def new_daemon(folder):
            return Daemon(Path(name, folder), *settings, env=env, fresh=True)

        began = time.perf_counter()
        with new_daemon("run") as daemon, children_peak_mb(daemon) as children:
            daemon.ready()
            cold_s = time.perf_counter() - began
            with watched_page(daemon.settings.web) as shown:
                first = run_fast(daemon, emulator, shown)
                daemon.until(lambda: webhook.posts)
                load = in_real_time(daemon, emulator, first, real_minutes)
            commands = command_s("--help"), command_s("status", "-c", daemon.config)
        warm_s = statistics.median(ready_s(new_daemon("starts")) for _ in range(3))
    return [
        budget("Ready, with no kernel cache", cold_s, 15, "s"),
        budget("Ready, with a warm cache", warm_s, 3, "s"),
        budget("`daqd --help`", commands[0], 0.3, "s"),
        budget("`daqd status`", commands[1], 0.3, "s"),
        *load,
        *(Row(f"Not counted: the child that {job}", "", "", f"{mb:.3g} MB") for job, mb in children.items()),
    ]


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


def run_fast(daemon, emulator, shown):
    """Step the rig's clock to just before the end of a minute. Returns the first sample that is scored.

    Each minute is scored and shown before the next is hurried, as it would be in real time.
    """
    daemon.until(lambda: emulator.reads and daemon.status()["no_data_since"] is None)
    first = emulator.reads[0].start + round(SETTLE_S * emulator.rate_hz)
    for minute in range(1, FAST_MINUTES + 1):
        advance_to(daemon, emulator, first + 60 * minute * emulator.rate_hz)
        daemon.until(lambda minute=minute: len(shown) >= minute)
    advance_to(daemon, emulator, first + (60 * FAST_MINUTES + 50) * emulator.rate_hz)
    return first


def advance_to(daemon, emulator, sample):
    """In steps that the device's buffer holds."""
    while (left := sample - emulator.sample) > 0:
        emulator.advance(min(left / emulator.rate_hz, 5))
        daemon.until(lambda: emulator.sample - emulator.reads[-1].stop < emulator.rate_hz)


def in_real_time(daemon, emulator, first, minutes):
    """The CPU time includes that of any child process that ends within these minutes."""
    process, minute = psutil.Process(daemon.process.pid), round(60 * emulator.rate_hz)
    delays_s = []
    with Subscription(daemon.settings) as subscription:
        began, used_s = time.perf_counter(), sum(process.cpu_times()[:4])
        while time.perf_counter() - began < 60 * minutes:
            for topic, payload in subscription.receive(0.5):
                if topic.endswith("/result"):
                    end = first + (json.loads(payload)["seq"] + 1) * minute
                    delays_s.append((emulator.sample - end) / emulator.rate_hz)
        share = (sum(process.cpu_times()[:4]) - used_s) / (time.perf_counter() - began)
    assert not daemon.events("gap"), "samples were lost, so the machine is too busy to measure on"
    work = "The daemon in real time with a tachometer, two slow channels, notifications and a watched page"
    return [
        budget(work, 100 * share, 2, "% of a core"),
        budget("Its peak memory, from a start with no kernel cache", peak_mb(process), 300, "MB"),
        budget("From a minute's end to a subscriber, at worst", max(delays_s), 0.5, "s"),
    ]


@contextmanager
def repeating(action, every_s):
    """Call `action` again and again in a thread. An error in it is raised at the end of the block."""
    done = threading.Event()

    def repeat():
        while not done.wait(every_s):
            action()

    with ThreadPoolExecutor(1) as thread:
        repeated = thread.submit(repeat)
        try:
            yield
        finally:
            done.set()
        repeated.result()


@contextmanager
def watched_page(web):
    """Make the page's requests, as if it showed both the trends and the latest snapshot.

    Gives a set that fills with the numbers of the snapshots shown.
    """
    connection, revisions, shown = HTTPConnection(web.host, web.port), [], set()

    def ask(path):
        connection.request("GET", f"/api/{path}")
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return json.load(response)

    def poll():
        if (revision := ask("now")["revision"]) not in revisions:
            revisions.append(revision)
            if ask("run")["snapshots"]:
                ask("trends?channel=ch1")
                snapshot = ask("snapshot?channel=ch1")
                assert snapshot["spectra"]["envelope"]
                shown.add(snapshot["seq"])

    with closing(connection), repeating(poll, POLL_S):
        yield shown


@contextmanager
def children_peak_mb(daemon):
    """Gives a dictionary that fills with the peak memory of the daemon's short-lived children, by job."""
    process, peaks = psutil.Process(daemon.process.pid), {}
    jobs = {"daqd.service.kernels": "compiles", "apprise_process.py": "sends notifications"}

    def look():
        for child in process.children():
            with suppress(psutil.Error, OSError, IndexError):  # It has just ended.
                if job := jobs.get(Path(child.cmdline()[-1]).name):
                    peaks[job] = max(peaks.get(job, 0), peak_mb(child))

    with repeating(look, 0.2):
        yield peaks


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


if __name__ == "__main__":
    for row in rows(*map(int, sys.argv[1:])):
        target = f", budget {row.target}{'' if row.met else ' MISSED'}" if row.target else ""
        print(f"{row.trial}: {row.measured}{target}")
