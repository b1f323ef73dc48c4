"""The listening socket and the threads behind the page."""

import errno
import logging
import socket
import threading
from collections.abc import Callable
from typing import Any

import waitress
from waitress.channel import HTTPChannel
from waitress.wasyncore import close_all

from daqd.errors import UnavailableError

MOST_CONNECTIONS = 100


class WebServer:
    """Serves a WSGI application from threads of its own. Raises `UnavailableError` if it cannot listen."""

    def __init__(self, host: str, port: int, application: Callable[..., Any]) -> None:
        listener = _listen(host, port)
        address, granted = listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        self.url = f"http://[{address}]:{granted}/" if ":" in address else f"http://{address}:{granted}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Requests waiting their turn are normal.
        self._connections: dict[int, Any] = {}
        self._server = waitress.create_server(
            application,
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
        self._thread = threading.Thread(target=self._server.run, name="web", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.task_dispatcher.shutdown(timeout=0.5)
        self._server.trigger.pull_trigger(lambda: close_all(self._connections))
        self._thread.join(timeout=0.5)

    def _admit(self, server: Any, *details: Any, **options: Any) -> None:
        """Take a new connection. At the limit, the one that has been idle longest makes room for it."""
        others = server.active_channels.values()
        if len(others) >= MOST_CONNECTIONS:
            min(others, key=lambda other: (bool(other.requests), other.last_activity)).handle_close()
        HTTPChannel(server, *details, **options)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UnavailableError(
                f"port {port} is in use, perhaps by another daqd; stop that program or set another web.port"
            ) from None
        raise UnavailableError(f"cannot listen on {host}:{port} ({error}); check web.host") from None
