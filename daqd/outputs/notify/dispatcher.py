"""The work of the notification thread: when to send each destination its queue, and when to try again."""

import logging
import math
import threading
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from daqd.errors import ConfigError
from daqd.outputs.notify.collector import Collector
from daqd.outputs.notify.cursor import Queue
from daqd.outputs.notify.messages import Notice, compose
from daqd.outputs.notify.sender import Reply, Sender
from daqd.outputs.notify.urls import read_urls

log = logging.getLogger(__name__)

STEP_S, IDLE_S = 0.25, 1.0
"""The length of a step while a message is being gathered or sent, and otherwise."""
QUIET_S, BURST_S = 2.0, 10.0
"""A burst is sent when nothing has been added for `QUIET_S`, and at the latest after `BURST_S`."""
FIRST_RETRY_S, LAST_RETRY_S = 5.0, 120.0
REPEAT_S = 900.0
"""The least time between two notices with the same headline, unless another message is sent anyway."""
NEVER_HELD = ("trip", "stage", "no_data", "data_again")
REREAD_S = 5.0


@dataclass
class _Destination:
    line: int
    key: str
    is_checked: bool = False
    """The latest check or delivery succeeded."""
    sending: Queue | None = None
    """The notices being sent, or None. It is an empty queue while the URL is only being checked."""
    problem: str | None = None
    retry_s: float = 0.0
    retry_at: float = 0.0
    sent_at: dict[str, float] = field(default_factory=dict)
    """By headline."""

    def is_due(self, notice: Notice, now: float) -> bool:
        return notice.kind in NEVER_HELD or now - self.sent_at.get(notice.headline, -math.inf) >= REPEAT_S


class Dispatcher:
    """`step` and `finish` are for one thread; `problem` and `is_settled` for any."""

    def __init__(self, urls_path: Path, collector: Collector) -> None:
        self.collector = collector
        self.is_settled = False
        """Set by each step after which nothing waits, except for destinations that have failed."""
        self._path, self._sender = urls_path, Sender()
        self._destinations: dict[str, _Destination] = {}
        """By URL."""
        self._file_problem: str | None = None
        self._internal_problem: str | None = None
        self._reread_at = self._quiet_at = 0.0
        self._burst_began: float | None = None
        self._is_ending = False
        self._wake = threading.Event()

    @property
    def problem(self) -> str | None:
        lines = [
            f"line {each.line} of {self._path}: {each.problem}"
            for each in self._destinations.values()
            if each.problem
        ]
        problems = (self._internal_problem, self._file_problem, *lines, *self.collector.problems)
        return "; ".join(filter(None, problems)) or None

    def flush(self) -> None:
        """Send what is queued without waiting for more events. Any thread may call this."""
        self._is_ending, self.is_settled = True, False
        self.wake()

    def wake(self) -> None:
        """For any thread: end the present step's wait."""
        self._wake.set()

    def step(self) -> bool:
        """Do one short step of work. Errors become a `problem`, since they must not stop the daemon."""
        try:
            self._work()
            self._internal_problem = None
        except Exception as error:
            if not self._internal_problem:  # The error's own text is left out, since it might quote a URL.
                log.error(
                    "Internal error in notifications:\n%s", "".join(traceback.format_tb(error.__traceback__))
                )
            self._internal_problem = f"internal error ({type(error).__name__}). Please report it with the log"
            time.sleep(STEP_S)
        return True

    def finish(self) -> None:
        """Note what has just been delivered, and wait for nothing. The next start sends the rest."""
        for reply in self._sender.replies(0):
            self._note(reply)
        self._sender.close()

    def _work(self) -> None:
        is_ending, now = self._is_ending, time.monotonic()
        if now >= self._reread_at:
            self._reread_at = now + REREAD_S
            self._read_destinations()
        if self.collector.collect():
            self._burst_began = self._burst_began or now
            self._quiet_at = min(now + QUIET_S, self._burst_began + BURST_S)
        if is_ending or now >= self._quiet_at:
            self._burst_began = None
            for url, destination in self._destinations.items():
                if destination.sending is None and now >= destination.retry_at:
                    self._begin(url, destination, now)
        if not self._sender.busy:
            self.is_settled = is_ending
            if self._wake.wait(STEP_S if self._burst_began else IDLE_S):
                self._wake.clear()
        for reply in self._sender.replies(STEP_S):
            self._note(reply)

    def _read_destinations(self) -> None:
        """Read the file of URLs again. If that fails, the known destinations stay in use."""
        try:
            urls = read_urls(self._path)
        except ConfigError as error:
            self._file_problem = str(error)
            return
        known, cursor, self._file_problem = self._destinations, self.collector.cursor, None
        self._destinations = {
            url: known.get(url) or _Destination(line, cursor.key_of(url)) for line, url in urls.items()
        }
        for line, url in urls.items():
            self._destinations[url].line = line
        if known.keys() != self._destinations.keys():
            cursor.set_destinations([each.key for each in self._destinations.values()])
            self.collector.store()
            log.info("Notifications go to the URLs in %s, of which there are %d", self._path, len(urls))

    def _begin(self, url: str, destination: _Destination, now: float) -> None:
        queue = self.collector.cursor.queues[destination.key]
        if any(self._is_ending or destination.is_due(notice, now) for notice in queue.notices):
            self._sender.submit(url, compose(queue.notices, queue.omitted, self.collector.summary()))
            destination.sending = Queue(notices=list(queue.notices), omitted=queue.omitted)
        elif not destination.is_checked:
            self._sender.submit(url, None)
            destination.sending = Queue()

    def _note(self, reply: Reply) -> None:
        destination, now = self._destinations.get(reply.url), time.monotonic()
        if destination is None or destination.sending is None:  # Its line was removed meanwhile.
            return
        sent, destination.sending, destination.problem = destination.sending, None, reply.problem
        destination.is_checked = reply.delivered or not reply.problem
        if reply.delivered:
            self.collector.cursor.queues[destination.key].remove(sent)
            self.collector.store()
            destination.sent_at |= {notice.headline: now for notice in sent.notices}
            log.info("A notification was delivered to the URL on line %d", destination.line)
        if destination.is_checked:
            destination.retry_s = 0.0
        else:
            destination.retry_s = min(2 * destination.retry_s or FIRST_RETRY_S, LAST_RETRY_S)
            destination.retry_at = now + destination.retry_s
