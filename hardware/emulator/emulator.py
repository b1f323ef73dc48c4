"""The server on loopback, and the faults that a test can inflict on it."""

import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from nidaqmx._stubs.nidaqmx_pb2_grpc import add_NiDAQmxServicer_to_server

from daqd.config.settings import Settings
from daqd.simulator.rig import Rig
from hardware.emulator.driver import Driver, Move
from hardware.emulator.servicer import Servicer


class Emulator:
    """`with Emulator() as emulator:` serves at `emulator.address`.

    `settings` gives the simulator's scenario. `speed` is times real time; at 0 the clock moves only by
    `advance`. `indexed` replaces the vibration by each sample's number, for `sample_index`. `settling` adds
    the sensors' bias, which takes some 8 s to die away after each start. Like NI's server it listens only on
    `[::1]`, unless the machine has no IPv6.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        speed: float = 1.0,
        indexed: bool = False,
        settling: bool = False,
        port: int = 0,
        credentials: grpc.ServerCredentials | None = None,
    ) -> None:
        settings = settings or Settings()
        Rig(settings, settings.rate_hz).samples(0, 1)  # Compiles now, not in the first read.
        self._driver = Driver(settings, speed, indexed, settling)
        self._servicer = Servicer(self._driver)
        self._credentials, self._server = credentials, None
        self.host, self.port = _loopback(), port

    @property
    def address(self) -> str:
        return f"localhost:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_) -> None:
        self.stop()

    def start(self) -> None:
        """After `stop`, this serves at the same address again."""
        self._workers = ThreadPoolExecutor(16)
        self._server = grpc.server(self._workers, options=[("grpc.so_reuseport", 0)])
        add_NiDAQmxServicer_to_server(self._servicer, self._server)
        if self._credentials:
            self.port = self._server.add_secure_port(f"{self.host}:{self.port}", self._credentials)
        else:
            self.port = self._server.add_insecure_port(f"{self.host}:{self.port}")
        self._server.start()

    @contextmanager
    def second_route(self) -> Iterator[str]:
        """The same rig at another address, as through a tunnel."""
        server = grpc.server(self._workers)
        add_NiDAQmxServicer_to_server(self._servicer, server)
        port = server.add_insecure_port(f"{self.host}:0")
        server.start()
        try:
            yield f"localhost:{port}"
        finally:
            server.stop(0).wait()

    def stop(self) -> None:
        """The server ends and its tasks with it. The lines keep their levels and the rig runs on."""
        server, self._server = self._server, None
        if server:
            stopped = server.stop(0)
            with self._changing() as driver:
                for task in driver.tasks.values():
                    task.running = False
                driver.tasks.clear()
                self._servicer.hung = ()
            stopped.wait()
            self._workers.shutdown()

    @property
    def sample(self) -> int:
        """The number of the sample being taken now, counted from the emulator's start."""
        with self._driver.changed:
            return self._driver.sample

    @property
    def rate_hz(self) -> float:
        return self._driver.rate_hz

    @property
    def tasks(self) -> list[str]:
        return list(self._driver.tasks)

    @property
    def reads(self) -> list[range]:
        """The samples handed out so far, settling included: one range for each task that was started."""
        return list(self._driver.reads)

    @property
    def lines(self) -> dict[str, bool]:
        return dict(self._driver.lines)

    @property
    def moves(self) -> list[Move]:
        """Each change of a digital line, with the sample at which it came."""
        return list(self._driver.moves)

    def set_speed(self, speed: float) -> None:
        with self._changing() as driver:
            driver.set_clock(speed)

    def advance(self, seconds: float) -> None:
        with self._changing() as driver:
            driver.set_clock(advance_s=seconds)

    def step_level(self, factor: float) -> int:
        """Multiply the vibration from now on. Returns the first sample affected."""
        with self._changing() as driver:
            driver.levels.append((driver.sample, factor))
            return driver.levels[-1][0]

    def heat(self, rise_c: float) -> int:
        """Raise every temperature by this much from now on. Returns the first sample affected."""
        with self._changing() as driver:
            driver.heat_c = rise_c
            return driver.sample

    def remove_module(self, device: str) -> None:
        """Pull one module out, which ends the task that reads it."""
        with self._changing() as driver:
            driver.removed.add(device)
            for task in driver.tasks.values():
                if any(physical.startswith(f"{device}/") for physical in task.inputs):
                    task.error = -201003

    def overrun(self, code: int = -200279) -> None:
        """End the running acquisition with this error."""
        with self._changing() as driver:
            for task in driver.tasks.values():
                if task.inputs:
                    task.error = code

    def lose_device(self, code: int = -201003) -> None:
        with self._changing() as driver:
            driver.absent = code
            for task in driver.tasks.values():
                task.error = code

    def stall_device(self) -> None:
        """Reads time out empty."""
        with self._changing() as driver:
            driver.stalled = True

    def hang_server(self, calls: str = "") -> None:
        """Stop answering calls: all, or those whose names begin with `calls`."""
        with self._changing():
            self._servicer.hung = (calls,)

    def remove_driver(self) -> None:
        """The server runs on a PC without NI-DAQmx."""
        self._servicer.has_driver = False

    def load_slowly(self, seconds: float) -> None:
        """The next call takes this long, as the first does while the server loads the driver."""
        self._servicer.loading_s = seconds

    def break_sensor(self, physical: str, fault: str = "open", listed: bool = True) -> None:
        """`open` or `short`. cDAQ1Mod3 and 4 raise a flag; unless `listed`, it does not say for whom."""
        with self._changing() as driver:
            driver.faults[physical], self._servicer.lists_flags = fault, listed

    def connect_teds(self, physical: str, sensitivity_mv_g: float, serial: int) -> None:
        with self._changing() as driver:
            driver.teds[physical] = sensitivity_mv_g, serial

    def put_on_calibrator(self, physical: str, sensitivity_mv_g: float, rms_m_s2: float) -> None:
        """Shake a sensor of this true sensitivity at 1,000 rad/s."""
        with self._changing() as driver:
            driver.calibrator_mv[physical] = sensitivity_mv_g * rms_m_s2 / 9.80665

    def warn(self, code: int = 200011) -> None:
        """Attach this warning to every read."""
        with self._changing() as driver:
            driver.warning = code

    def restore(self) -> None:
        """Mend the device, the server and the sensors."""
        with self._changing() as driver:
            driver.absent, driver.stalled, driver.warning, self._servicer.hung = None, False, 0, ()
            self._servicer.has_driver = True
            driver.faults.clear()
            driver.removed.clear()

    @contextmanager
    def _changing(self) -> Iterator[Driver]:
        with self._driver.changed:
            yield self._driver
            self._driver.changed.notify_all()


def _loopback() -> str:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return "127.0.0.1"
    return "[::1]"
