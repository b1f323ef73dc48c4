"""One process at a time may use a physical rig, whatever its user or its state folder."""

import errno
import hashlib
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from daqd.config.settings import Settings
from daqd.errors import UnavailableError


def input_devices(settings: Settings) -> list[str]:
    return sorted({(channel.physical or "").partition("/")[0] for channel in settings.channels})


def digital_lines(settings: Settings) -> list[str]:
    return [line for line in (settings.trip.line, settings.trip.heartbeat_line) if line]


def task_name(settings: Settings, resource: str) -> str:
    """The name of our task on a device or a line.

    Only a process on this host that holds the same lock arrives at the same name. So a task of this name is
    one that we left behind, and clearing it never evicts a running daemon.
    """
    return "daqd-" + _digest(socket.gethostname(), _lock_name(settings, resource))


@contextmanager
def hold_rig(settings: Settings) -> Iterator[None]:
    """Hold the rig's input devices and digital lines. Simulation and replay need none.

    A lock is a name in Linux's abstract socket space: it needs no writable folder, is seen through a
    service's private /tmp, and is freed the moment that its holder dies.
    """
    with ExitStack() as locks:
        for resource in input_devices(settings) + digital_lines(settings) if settings.source == "ni" else ():
            try:
                lock = locks.enter_context(socket.socket(socket.AF_UNIX))
                lock.bind("\0" + _lock_name(settings, resource))
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise UnavailableError(f"cannot lock {resource}: {error}") from None
                raise UnavailableError(
                    f"another daqd process holds {resource}, so it was left alone. "
                    "See `daqd status`, or stop the daemon first (`systemctl stop daqd`)"
                ) from None
        yield


def _lock_name(settings: Settings, resource: str) -> str:
    server = (settings.ni.server or "").replace("localhost:", "127.0.0.1:")
    return "daqd-rig-" + _digest(server, resource.lower())


def _digest(*parts: str) -> str:
    return hashlib.blake2b(" ".join(parts).encode(), digest_size=8).hexdigest()
