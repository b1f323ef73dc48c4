"""The daemon's side of the control socket, which only its user and group can open."""

import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from daqd.errors import DaqdError, InputError
from daqd.service.client import SOCKET_NAME, socket_address

MAX_REQUEST_BYTES = 16_384
MAX_CLIENTS = 16
MAX_TEXT = 1000

Line: TypeAlias = Annotated[str, Field(max_length=MAX_TEXT, pattern=r"^\P{C}*$")]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    command: Literal[
        "status", "ack", "new-run", "capture", "dismiss", "condition", "note", "rescore", "details"
    ]
    trip: bool = False
    text: Line | None = None
    """A name, a reason or a remark."""
    channel: Line | None = None
    user: Line | None = None
    settings: dict[str, dict[str, float | int]] | None = None
    """For `rescore`, the scoring settings to go on with."""
    details: dict[str, str | float | None] | None = None
    """For `details`, what to change in those of the run that `text` names."""


def parse_request(request: bytes | dict[str, Any]) -> Request:
    try:
        return Request(**request) if isinstance(request, dict) else Request.model_validate_json(request)
    except ValidationError:
        raise InputError(f"bad request: text must be one line of up to {MAX_TEXT:,} characters") from None


def answer(line: bytes, handle: Callable[[Request], Any]) -> bytes:
    try:
        return json.dumps({"result": handle(parse_request(line))}).encode()
    except DaqdError as error:
        return json.dumps({"error": str(error), "exit_code": error.exit_code}).encode()


class ControlServer:
    """`step` accepts one client, which gets a thread of its own, so a slow one holds up nobody."""

    def __init__(self, folder: Path, handle: Callable[[Request], Any]) -> None:
        self.problem: str | None = None
        self._folder = folder
        self._handle = handle
        self._clients = threading.BoundedSemaphore(MAX_CLIENTS)
        self._closing = threading.Event()
        self._listener = self._listen()

    def step(self) -> bool:
        if self._listener is None:
            self._closing.wait(0.5)
            self._listener = self._listen()
        elif self._clients.acquire(timeout=0.5):
            try:
                link, _ = self._listener.accept()
            except OSError:
                self._clients.release()
            else:
                threading.Thread(target=self._serve, args=(link,), name="control client", daemon=True).start()
        return not self._closing.is_set()

    def interrupt(self) -> None:
        self._closing.set()
        if self._listener:
            with suppress(OSError):
                self._listener.shutdown(socket.SHUT_RDWR)

    def finish(self) -> None:
        if self._listener:
            self._listener.close()
            with suppress(OSError):
                (self._folder / SOCKET_NAME).unlink()

    def _listen(self) -> socket.socket | None:
        path = self._folder / SOCKET_NAME
        listener = socket.socket(socket.AF_UNIX)
        try:
            path.unlink(missing_ok=True)  # Left by a crash: this process holds the folder.
            with socket_address(self._folder) as address:
                listener.bind(address)
            path.chmod(0o660)  # Nobody can connect before `listen`.
            listener.listen(64)
        except OSError as error:
            listener.close()
            self.problem = f"cannot create {path} ({error.strerror}), so `daqd status` and `ack` cannot work"
            return None
        listener.settimeout(0.5)
        self.problem = None
        return listener

    def _serve(self, link: socket.socket) -> None:
        try:
            with link, link.makefile("rb") as stream, suppress(OSError):
                link.settimeout(5)
                link.sendall(answer(stream.readline(MAX_REQUEST_BYTES), self._handle))
        finally:
            self._clients.release()
