"""The commands' side of the control socket: one line of JSON each way. Kept light, for `daqd status`."""

import getpass
import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from daqd.config.places import STAND_INS
from daqd.errors import DaqdError, UnavailableError

SOCKET_NAME = "control.sock"
_LONGEST_ADDRESS = 100


class NotRunningError(UnavailableError):
    """No daemon listens in the state folder."""


@contextmanager
def socket_address(folder: Path) -> Iterator[str]:
    """A socket's address is limited in length, so a deep folder is reached through a descriptor."""
    if len(bytes(folder / SOCKET_NAME)) <= _LONGEST_ADDRESS:
        yield str(folder / SOCKET_NAME)
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)


def ask(folder: Path, command: str, timeout_s: float = 20.0, **arguments: Any) -> Any:
    try:
        with socket.socket(socket.AF_UNIX) as link, socket_address(folder) as address:
            link.settimeout(timeout_s)
            link.connect(address)
            link.sendall(json.dumps({"command": command, **arguments}).encode() + b"\n")
            with link.makefile("rb") as stream:
                reply = json.load(stream)
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        raise NotRunningError(_not_running(folder)) from None
    except PermissionError:
        raise UnavailableError(
            f"no permission to open {folder / SOCKET_NAME}. Use the daemon's user, or join its group"
        ) from None
    except (OSError, ValueError):
        raise UnavailableError(f"the daemon on {folder} does not answer: it is stopping or hung") from None
    if "error" in reply:
        error = DaqdError(reply["error"])
        error.exit_code = reply["exit_code"]
        raise error
    return reply["result"]


def user_name() -> str:
    """Who is giving a command, also through sudo."""
    with suppress(KeyError, OSError):
        return os.environ.get("SUDO_USER") or getpass.getuser()
    return f"user {os.getuid()}"


def _not_running(folder: Path) -> str:
    message = f"the daemon is not running on {folder}, so nothing is being watched"
    for source, option in zip(STAND_INS, ("--simulate", "--set source=replay"), strict=True):
        with suppress(OSError):
            (folder / source / SOCKET_NAME).stat()
            message += f". For the {source} one, add {option}"
    return message
