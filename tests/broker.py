"""A real Mosquitto on a free loopback port, and a real subscriber: `mosquitto_sub`."""

import getpass
import json
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.needs import program
from tests.outcomes import until

READY_TOPIC = "tests/ready"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Listener:
    """Records what a subscriber gets. With `client_id` it outlasts the restart of a persistent broker."""

    def __init__(self, broker, topic, client_id):
        self._path = Path(tempfile.mkdtemp(dir=broker.folder), "heard")
        self._heard, self._offset = [], 0
        session = ["-c", "-i", client_id] if client_id else []
        command = [*broker.client("sub"), "-q", "1", "-v", "-t", topic, "-t", READY_TOPIC, *session]
        with self._path.open("wb") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        until(lambda: broker.publish(READY_TOPIC, "1") or self._path.stat().st_size)

    def messages(self):
        """Topic and parsed payload of everything so far."""
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                topic, payload = line.decode().split(" ", 1)
                if topic != READY_TOPIC:
                    self._heard.append((topic, json.loads(payload.replace("(null)", "null"))))
        return list(self._heard)

    def payloads(self, suffix):
        return [payload for topic, payload in self.messages() if topic.endswith(suffix)]

    def close(self):
        self._process.kill()
        self._process.wait()


class Broker:
    """Use in `with`. Arguments are extra lines for mosquitto.conf; `running=False` only reserves the port.

    `port` is the one under test. Listeners use `open_port`, which has no TLS, password or access rules.
    """

    def __init__(self, *config, running=True):
        self._program = program("mosquitto", "mosquitto")
        self.config, self._running = list(config), running
        self.port, self.open_port = free_port(), free_port()
        while self.open_port == self.port:
            self.open_port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="broker"))
        self._process, self._listeners = None, []

    def __enter__(self):
        if self._running:
            self.start()
        return self

    def __exit__(self, *_):
        for listener in self._listeners:
            listener.close()
        self.stop(signal.SIGKILL)
        shutil.rmtree(self.folder)

    def start(self):
        lines = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            "max_queued_messages 1000000",
            "set_tcp_nodelay true",
            f"persistence_location {self.folder}/",
            f"listener {self.port} 127.0.0.1",
            *["allow_anonymous true"] * (not any("password_file" in line for line in self.config)),
            *self.config,
            f"listener {self.open_port} 127.0.0.1",
            "allow_anonymous true",
        ]
        path = self.folder / "mosquitto.conf"
        path.write_text("\n".join(lines) + "\n")
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen([self._program, "-c", path], stdout=log, stderr=log)
        until(lambda: " running" in self.log() or self._process.poll() is not None)
        assert self._process.poll() is None, self.log()

    def stop(self, how=signal.SIGTERM):
        if self._process:
            self._process.send_signal(how)
            self.thaw()
            self._process.wait()
            self._process = None

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def reload(self):
        self._process.send_signal(signal.SIGHUP)

    def log(self):
        return (self.folder / "log").read_text()

    def client(self, kind):
        return [
            program(f"mosquitto_{kind}", "mosquitto-clients"),
            "-h",
            "127.0.0.1",
            "-p",
            str(self.open_port),
        ]

    def listen(self, topic="daqd/#", client_id=None):
        """A subscriber that is already listening."""
        self._listeners.append(Listener(self, topic, client_id))
        return self._listeners[-1]

    def publish(self, topic, payload, *options):
        subprocess.run([*self.client("pub"), "-t", topic, "-m", payload, *options], check=True)

    def retained(self, topic):
        """What a new subscriber gets on that topic, parsed; None if nothing."""
        self.publish(READY_TOPIC + "/end", "null", "-r", "-q", "1")
        command = [*self.client("sub"), "-t", topic, "-t", READY_TOPIC + "/end", "-C", "1", "-W", "20"]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
