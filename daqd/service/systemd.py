"""What systemd expects of a service: notifications, watchdog pings and log priorities."""

import logging
import os
import socket
import sys
import time

log = logging.getLogger(__name__)


class Notifier:
    """Speaks sd_notify. Does nothing unless systemd started the process."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        period_us = os.environ.get("WATCHDOG_USEC", "")
        self._ping_s = int(period_us) / 4e6 if period_us.isdecimal() else None
        self._pinged = 0.0
        self._failing = False

    def send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.warning("Cannot notify systemd: %s", error)
            self._failing = True

    def ask_for_time(self) -> None:
        """Hold off the watchdog and the time limit of a stop for some seconds more."""
        self.send("WATCHDOG=1\nEXTEND_TIMEOUT_USEC=15000000")

    def feed_watchdog(self, progressed: float) -> None:
        """Ping if it is time to, and only if the slowest thread has progressed since the last ping."""
        now = time.monotonic()
        if self._ping_s and now - self._pinged >= self._ping_s and progressed > self._pinged:
            self._pinged = now
            self.send("WATCHDOG=1")


class _JournalFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        priority = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4}.get(record.levelno, 6)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def start_logging() -> None:
    """Log to standard error: with priorities when that is systemd's journal, else with the time."""
    stream = os.fstat(sys.stderr.fileno())
    handler = logging.StreamHandler()
    if os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}":
        handler.setFormatter(_JournalFormatter())
    else:
        handler.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
    logging.raiseExceptions = False  # A full disk under the log must not make more noise.
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("daqd").setLevel(logging.INFO)
