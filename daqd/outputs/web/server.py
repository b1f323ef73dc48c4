"""The listening socket and the threads behind the page."""

import errno
import logging
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from daqd.config.settings import Settings
from daqd.payloads import Status

if TYPE_CHECKING:
    from daqd.signals import Snapshot, Stream
    from daqd.storage.journal import Journal

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 100


class WebServer:
    """Serves the page from threads of its own. Nothing that goes wrong here stops the daemon."""

    def __init__(
        self,
        settings: Settings,
        status: Callable[[], Status],
        latest: "Callable[[], tuple[Stream, Snapshot] | None]",
        metrics: Callable[[], bytes],
        journal: "Journal",
    ) -> None:
        self.url: str | None = None
        """Where the page is, once started; null when it is not served."""
        self.problem: str | None = None
        self._settings, self._journal = settings, journal
        self._status, self._latest, self._metrics = status, latest, metrics
        self._connections: dict[int, Any] = {}
        self._server: Any = None
        self._threads: list[threading.Thread] = []
        self._stopping = threading.Event()
        self._plotter = ThreadPoolExecutor(1, "web-plots")
        """One thread, since the C library keeps the memory that each thread has used."""

    def start(self) -> None:
        host, port = self._settings.web.host, self._settings.web.port
        if host is None:
            return
        import waitress

        from daqd.outputs.web.glance import Glance
        from daqd.outputs.web.routes import application
        from daqd.outputs.web.views import Views

        try:
            listener = _listen(host, port)
        except (OSError, UnicodeError) as error:
            self.problem = f"no page or metrics: cannot listen on {host}:{port} ({error}); check web.host"
            return
        address, granted = listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        self.url = f"http://[{address}]:{granted}/" if ":" in address else f"http://{address}:{granted}/"
        if port and granted != port:
            self.problem = f"port {port} is in use, so the page is at {self.url}; set another web.port"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Requests waiting their turn are normal.
        glance = Glance(self._settings, self._status, self._journal)
        views = Views(self._settings, self._journal, self._latest)
        app = application(
            self._settings.web,
            lambda: glance.now(self._result_every_s()),
            views,
            self._plotter,
            self._metrics,
        )
        self._server = waitress.create_server(
            app,
            map=self._connections,
            sockets=[listener],
            threads=8,
            connection_limit=2 * MOST_CONNECTIONS,  # Never reached, since it would shut everyone out.
            ident="daqd",
            max_request_header_size=65_536,
            max_request_body_size=1024,
            outbuf_overflow=16_000_000,  # Answers stay in memory, so a full disk does not stop the page.
            asyncore_use_poll=True,
        )
        self._server.channel_class = self._admit
        self._threads = [
            threading.Thread(target=self._server.run, name="web", daemon=True),
            threading.Thread(target=self._each_second, args=[glance.look], name="web-ages", daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        if not self._threads:
            return
        from waitress.wasyncore import close_all

        self._stopping.set()
        self._server.task_dispatcher.shutdown(timeout=0.5)
        self._plotter.shutdown(wait=False, cancel_futures=True)
        self._server.trigger.pull_trigger(lambda: close_all(self._connections))
        while self._threads:
            self._threads.pop().join(timeout=0.5)

    def _admit(self, server: Any, *details: Any, **options: Any) -> None:
        """Take a new connection. At the limit, the one that has been idle longest makes room for it."""
        from waitress.channel import HTTPChannel

        others = server.active_channels.values()
        if len(others) >= MOST_CONNECTIONS:
            min(others, key=lambda other: (bool(other.requests), other.last_activity)).handle_close()
        HTTPChannel(server, *details, **options)

    def _each_second(self, look: Callable[[], object]) -> None:
        while not self._stopping.wait(1):
            try:
                look()
            except Exception:
                log.debug("The page could not read the daemon's status", exc_info=True)

    def _result_every_s(self) -> float:
        """How often a result is due, by the clock on the wall."""
        settings, latest = self._settings, self._latest()
        speeds = {"simulated": settings.simulator.speed, "replay": settings.replay.speed}
        speed = speeds.get(settings.source, 1)
        period_s = max(settings.snapshot.interval_s, latest[1].period_s if latest else 0)
        return period_s / speed if speed else 0


def _listen(host: str, port: int) -> socket.socket:
    """Listen on `port`, or on a free one if another process, such as a second daemon, has it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return socket.create_server((host, 0), family=family)
