"""`daqd run` as a real process, with a stand-in for systemd's notify socket."""

import json
import os
import signal
import socket
import threading
import time
import uuid

from daqd.config.loading import journal_path, load_settings
from daqd.service.client import NotRunningError, ask
from daqd.storage.run import Run
from tests.outcomes import until
from tests.processes import PATIENCE_S, run_daqd, start_daqd

SIMULATED = ("source=simulated", "simulator.speed=1000000", "snapshot.samples=20480", "baseline.snapshots=20")
"""The simulated life as fast as it can be scored."""


def on(emulator):
    """Settings for the emulated rig, with snapshots of half a second."""
    return f"ni.server={emulator.address}", "ni.settle_s=0.2", "snapshot.interval_s=0.5"


def to(broker):
    return "mqtt.host=127.0.0.1", f"mqtt.port={broker.port}"


class Daemon:
    """Use in `with`. It has no broker and no page unless the settings name them.

    `fault` is Python code that runs in the process before daqd, to break something from within.
    `fresh` starts it in a new interpreter, as tests/processes.py explains.
    """

    def __init__(self, folder, *overrides, fault="", env=None, fresh=False):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.overrides, self.fault, self.env = folder, list(overrides), fault, env or {}
        self.config, self.log_path = folder / "config.yaml", folder / "daemon.log"
        self.config.write_text("state_dir: state\nmqtt: {host: null}\nweb: {host: null}\n")
        self.settings = load_settings(self.config, overrides)
        self.journal_path = journal_path(self.settings)
        self.notices = []
        self.process, self.fresh = None, fresh

    def __enter__(self):
        self._address = f"daqd-test-{uuid.uuid4().hex}"
        self._systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._systemd.bind("\0" + self._address)
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()
        return self.start()

    def __exit__(self, error, *_):
        self.kill()
        self._systemd.sendto(b"", "\0" + self._address)
        self._listener.join()
        self._systemd.close()
        if error:
            print(self.log()[-5000:])

    def _listen(self):
        while notice := self._systemd.recv(4096):
            self.notices.append(notice.decode())

    def _arguments(self, *words):
        return [*words, "-c", self.config, *(f"--set={override}" for override in self.overrides)]

    def start(self):
        self.notices.clear()
        env = {"NOTIFY_SOCKET": "@" + self._address, "WATCHDOG_USEC": "1000000"} | self.env
        self.process = start_daqd(
            self._arguments("run"), os.devnull, self.log_path, env=env, fault=self.fault, fresh=self.fresh
        )
        return self

    def until(self, condition, patience_s=PATIENCE_S):
        """The first true value of `condition()`. Fails at once if the daemon has ended."""
        deadline = time.monotonic() + patience_s
        while True:
            ended = self.process.poll() is not None
            if value := condition():
                return value
            assert not ended, f"the daemon ended with code {self.process.returncode}"
            assert time.monotonic() < deadline, f"the condition never came true: {self.status()}"
            time.sleep(0.02)

    def ready(self):
        self.until(lambda: "READY=1" in self.notices)
        return self

    def scored(self, count):
        """Wait until this many more snapshots are scored."""
        goal = self.ready().snapshots() + count
        self.until(lambda: self.snapshots() >= goal)
        return self

    def pinged(self, count):
        """Wait for this many more watchdog pings."""
        goal = self.notices.count("WATCHDOG=1") + count
        self.until(lambda: self.notices.count("WATCHDOG=1") >= goal)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.wait()

    def wait(self, patience_s=PATIENCE_S):
        return self.process.wait(patience_s)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def cli(self, *words):
        return run_daqd(*self._arguments(*words), fresh=self.fresh)

    def ask(self, command, **arguments):
        return ask(self.settings.state_dir, command, **arguments)

    def status(self):
        """Empty while the daemon does not listen."""
        try:
            return self.ask("status")
        except NotRunningError:
            return {}

    def snapshots(self):
        return max((result["seq"] + 1 for result in self.status().get("channels", ())), default=0)

    def log(self):
        return self.log_path.read_text()

    def stored(self, run=None):
        return Run.open(self.settings.state_dir, run)

    def run(self):
        return self.stored().name

    def results(self, channel=None, run=None):
        """As the journal holds them."""
        return [json.loads(text) for text in self.stored(run).results(channel=channel)]

    def events(self, kind):
        return [event for event in self.stored().events() if event.kind == kind]

    def waveforms(self):
        return self.stored().waveforms()


def heard_everything(listener, daemon):
    """Wait until a subscriber has all of the journal's results, and check that it has nothing else.

    Without its duplicates, which must be identical, each channel's stream equals the journal's, in order.
    """
    journal = {result["id"]: result for result in daemon.results()}

    def heard():
        results = listener.payloads("/result")
        return [result for result in results if result["rig"] == daemon.settings.rig]

    until(lambda: time.sleep(0.05) or {result["id"] for result in heard()} >= journal.keys(), PATIENCE_S)
    assert all(result == journal[result["id"]] for result in heard())
    once = {result["id"]: result for result in heard()}.values()
    for channel in {result["channel"] for result in once}:
        seqs = [result["seq"] for result in once if result["channel"] == channel]
        assert seqs == list(range(daemon.stored().record.snapshots))
    return list(once)
