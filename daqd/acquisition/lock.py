"""One process at a time may use a physical rig, whatever its user, its state folder or its route to the rig.

A lock is a name in Linux's abstract socket space: it needs no writable folder, is seen through a service's
private /tmp, and is freed the moment that its holder dies.
"""

import errno
import hashlib
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from daqd.config.channels import ChannelSettings
from daqd.config.settings import Settings
from daqd.errors import UnavailableError

_LOOPBACK = {"::1", "::", "0.0.0.0"}
"""Other ways to reach 127.0.0.1. The rest of 127.0.0.0/8 may be tunnels to other rigs."""

_held_by_serial: dict[str, socket.socket] = {}
"""Locks by serial number. They are taken when a task is first built, and held until `hold_rig` ends."""


class RigHeldError(UnavailableError):
    """Another daqd process has the rig. It is not retried, as that could take the rig from that process."""


def input_devices(channels: Iterable[ChannelSettings]) -> list[str]:
    return sorted({channel.device for channel in channels})


def digital_lines(settings: Settings) -> list[str]:
    return [line for line in (settings.trip.line, settings.trip.heartbeat_line) if line]


def task_name(settings: Settings, resource: str) -> str:
    """The name of our task on a device or a line.

    Only a process on this host that holds the same lock arrives at the same name. So a task of this name is
    one that we left behind, and clearing it never evicts a running daemon.
    """
    return "daqd-" + _digest(socket.gethostname(), _lock_name(_server(settings), resource))


@contextmanager
def hold_rig(settings: Settings) -> Iterator[None]:
    """Hold the rig's input devices and digital lines, by every address of their server.

    Simulation and replay need none.
    """
    with ExitStack() as locks:
        if settings.source == "ni":
            for server in _addresses(_server(settings)):
                for resource in input_devices(settings.channels) + digital_lines(settings):
                    locks.enter_context(_lock(_lock_name(server, resource), resource))
            locks.callback(_release_serials)
        yield


def hold_serial(serial: int, resource: str) -> None:
    """Hold a device or a line by the device's serial number, which is the same through any tunnel."""
    name = _lock_name(f"serial {serial}", resource.partition("/")[2])
    if name not in _held_by_serial:
        _held_by_serial[name] = _lock(name, resource)


def _release_serials() -> None:
    while _held_by_serial:
        _held_by_serial.popitem()[1].close()


def _lock(name: str, resource: str) -> socket.socket:
    try:
        with ExitStack() as on_failure:
            lock = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            lock.bind("\0" + name)
            on_failure.pop_all()
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise UnavailableError(f"cannot lock {resource}: {error}") from None
        raise RigHeldError(
            f"another daqd process holds {resource}, so it was left alone. "
            "See `daqd status`, or stop the daemon first (`systemctl stop daqd`)"
        ) from None
    return lock


def _server(settings: Settings) -> str:
    return (settings.ni.server or "").replace("localhost:", "127.0.0.1:")


def _addresses(server: str) -> list[str]:
    """The server as it is written, and each address that it resolves to."""
    host, _, port = server.rpartition(":")
    found = {server}
    with suppress(OSError, UnicodeError):
        for *_, place in socket.getaddrinfo(host.strip("[]"), None) if host else ():
            address = str(place[0]).removeprefix("::ffff:")
            found.add(f"{'127.0.0.1' if address in _LOOPBACK else address}:{port}")
    return sorted(found)


def _lock_name(place: str, resource: str) -> str:
    return "daqd-rig-" + _digest(place, resource.lower())


def _digest(*parts: str) -> str:
    return hashlib.blake2b(" ".join(parts).encode(), digest_size=8).hexdigest()
