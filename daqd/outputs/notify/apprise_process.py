"""The child process that runs Apprise. It is started as a script and imports nothing of daqd.

Its standard input is a connection to the parent. It receives `(number, url, message)`, works on each in a
thread, and answers `(number, delivered, problem)`. With no message it only checks the URL. Apprise's log and
exceptions quote URLs and servers' replies, so a problem is always one of the sentences written here.
"""

import logging
import os
import re
import smtplib
import socket
import ssl
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import apprise

_CAUSES: tuple[tuple[type[OSError], str], ...] = (
    (ssl.SSLCertVerificationError, "the server's certificate is not trusted"),
    (ssl.SSLError, "the TLS handshake failed"),
    (socket.gaierror, "the server's name cannot be resolved"),
    (ConnectionRefusedError, "the connection was refused"),
    (TimeoutError, "the server did not answer in time"),
    (smtplib.SMTPAuthenticationError, "the mail server refused the user or the password"),
    (smtplib.SMTPNotSupportedError, "the mail server does not offer the encryption or login asked for"),
    (smtplib.SMTPRecipientsRefused, "the mail server refused a recipient"),
    (smtplib.SMTPResponseException, "the mail server refused the message"),
    (OSError, "the connection failed"),
)
"""The more specific causes come first."""


class _CauseHandler(logging.Handler):
    """Notes why each thread's delivery failed. Apprise returns only False, but logs while it handles that."""

    def __init__(self) -> None:
        super().__init__()
        self.thread = threading.local()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING and (
            status := re.search(r"error=(\d{3})\b", record.getMessage())
        ):
            self.thread.cause = f"the server answered with HTTP status {status[1]}"
            return
        errors, error = [], sys.exception()
        while error:
            errors.append(error)
            error = error.__context__
        if causes := [text for kind, text in _CAUSES for error in errors if isinstance(error, kind)]:
            self.thread.cause = causes[0]


def _load(url: str) -> Any:
    """Apprise's plugin for the URL. Raises `ValueError` with the problem if there is none."""
    if "\ufffd" in url or "\0" in url:
        raise ValueError("it is not UTF-8 text. Save the file as UTF-8")
    if re.search(r"\s\w+://", url):
        raise ValueError("it holds more than a URL. Give each URL a line of its own")
    asset = apprise.AppriseAsset(app_id="daqd", app_desc="daqd", image_url_mask="", image_url_logo="")
    with suppress(Exception):
        if (plugin := apprise.Apprise.instantiate(url, asset)) is not None:
            return plugin
    hint = ". For a webhook, write json:// for http:// and jsons:// for https://" * url.startswith("http")
    raise ValueError(f"it is not a URL that Apprise can use{hint}")


def _deliver(
    plugin: Any, title: str, body: str, level: str, causes: _CauseHandler
) -> tuple[bool, str | None]:
    reached: list[object] = []
    if "mailto" in (plugin.protocol or ()):
        plugin.mark_delivered = lambda recipient, **_: reached.append(recipient)
    # A service that refuses a message for its length would refuse every retry too.
    overflow = "truncate" if plugin.overflow_mode == "upstream" else plugin.overflow_mode
    causes.thread.cause = "the service did not accept the message"
    with suppress(Exception):
        if plugin.notify(
            title=title,
            body=body,
            notify_type=apprise.NotifyType("failure" if level == "alarm" else level),
            body_format=apprise.NotifyFormat.TEXT,
            overflow=apprise.OverflowMode(overflow),
        ):
            return True, None
    if reached:  # A retry would repeat the message to the others for as long as one address is wrong.
        return True, f"only some of its recipients got the last message: {causes.thread.cause}"
    return False, causes.thread.cause


def main() -> None:
    parent: Connection[Any, Any] = Connection(sys.stdin.fileno())
    causes, answering = _CauseHandler(), threading.Lock()
    log = logging.getLogger("apprise")
    log.addHandler(causes)
    log.setLevel(logging.DEBUG)

    def answer(number: int, delivered: bool, problem: str | None) -> None:
        with answering:
            parent.send((number, delivered, problem))

    def deliver(number: int, plugin: Any, message: tuple[str, str, str]) -> None:
        answer(number, *_deliver(plugin, *message, causes))

    with suppress(EOFError, OSError):
        while True:
            number, url, message = parent.recv()
            try:
                plugin = _load(url)
            except ValueError as error:
                answer(number, False, str(error))
                continue
            if message:
                threading.Thread(target=deliver, args=(number, plugin, message)).start()
            else:
                answer(number, False, None)
    os._exit(0)  # The parent is gone, and threads that wait for a server must not outlive it.


if __name__ == "__main__":
    main()
