"""The listening socket and the threads behind the page."""

import errno
import logging
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from daqd.config.settings import Settings
from daqd.payloads import Status

if TYPE_CHECKING:
    from daqd.signals import Snapshot, Stream


class WebServer:
    """Serves the page from threads of its own. Nothing that goes wrong here stops the daemon."""

    def __init__(
        self,
        settings: Settings,
        status: Callable[[], Status],
        latest: "Callable[[], tuple[Stream, Snapshot] | None]",
        metrics: Callable[[], bytes],
    ) -> None:
        self.url: str | None = None
        """Where the page is, once started; null when it is not served."""
        self.problem: str | None = None
        self._settings = settings
        self._views = (status, latest, metrics)
        self._connections: dict[int, Any] = {}
        self._server: Any = None
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        host, port = self._settings.web.host, self._settings.web.port
        if host is None:
            return
        import waitress

        from daqd.outputs.web.routes import application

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
        self._server = waitress.create_server(
            application(self._settings, *self._views),
            map=self._connections,
            sockets=[listener],
            threads=3,
            ident="daqd",
            max_request_header_size=65_536,
            max_request_body_size=1024,
            outbuf_overflow=16_000_000,  # Answers stay in memory, so a full disk does not stop the page.
            asyncore_use_poll=True,
        )
        self._thread = threading.Thread(target=self._server.run, name="web", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if self._thread is None:
            return
        from waitress.wasyncore import close_all

        self._server.task_dispatcher.shutdown(timeout=1)
        self._server.trigger.pull_trigger(lambda: close_all(self._connections))
        self._thread.join(timeout=1)
        self._thread = None


def _listen(host: str, port: int) -> socket.socket:
    """Listen on `port`, or on a free one if another process, such as a second daemon, has it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return socket.create_server((host, 0), family=family)
