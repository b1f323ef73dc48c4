"""The thread that keeps the daemon connected to the broker and says what stands in the way."""

import logging
import random
import socket
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import closing, suppress

from daqd.config.settings import Settings
from daqd.errors import InputError
from daqd.outputs.latest import recent_channels
from daqd.outputs.mqtt.limits import Pace, backlog_per_s
from daqd.outputs.mqtt.link import HungUp, Link, LinkError, connect
from daqd.outputs.mqtt.retained import Retained, brief
from daqd.outputs.mqtt.session import Ledger, Session
from daqd.payloads import Event, Result, Status
from daqd.storage.batch import topic_of
from daqd.storage.journal import Journal

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 5.0
STEADY_S = 20.0
"""A connection that lasts this long wipes out the count of dropped ones."""
HUNG_S = 60.0
DRAIN_S, GOODBYE_S, STOP_S = 0.8, 1.4, 1.8
"""Deadlines from `stop`: for what waits, for the `offline` status, and for the thread."""


class Publisher:
    """Delivers the journal at least once, each topic in order. No method waits for the broker but `stop`."""

    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        status: Callable[[], Status],
        latest: Callable[[], dict[str, Result]] | None = None,
    ) -> None:
        self._settings, self._journal, self._status = settings, journal, status
        self._latest = latest or (lambda: journal.latest)
        place = zlib.crc32(f"{socket.gethostname()}:{journal.path.absolute()}".encode(errors="replace"))
        self._client_id = settings.mqtt.client_id or f"daqd-{settings.rig}-{place:08x}"
        self.problem: str | None = None
        """What keeps messages from the broker now."""
        self._ledger = Ledger()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._stopping = threading.Event()
        self._stop_time = 0.0
        self._bell: socket.socket | None = None
        self._beat: float | None = None
        """When the thread last went round its loop; None while it waits for the network."""
        self._drops = 0
        self._v5 = False
        self._may_subscribe = True

    @property
    def alive(self) -> bool:
        """False only if the thread died or hangs. An absent broker is a `problem`, not this."""
        if self._settings.mqtt.host is None:
            return True
        beat = self._beat
        return self._thread.is_alive() and (beat is None or time.monotonic() - beat < HUNG_S)

    def start(self) -> None:
        if self._settings.mqtt.host is not None:
            self._thread.start()

    def wake(self) -> None:
        """Say that the journal or the status has changed."""
        if bell := self._bell:
            with suppress(OSError):
                bell.send(b"!")

    def urgent(self, event: Event) -> None:
        """Publish an event from memory, ahead of any backlog. Call this before committing it."""
        self._ledger.urgent[event.model_dump_json().encode()] = topic_of(Event, event.rig)
        self.wake()

    def stop(self) -> None:
        self._stop_time = time.monotonic()
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join(STOP_S)

    def _run(self) -> None:
        with suppress(InputError):  # The journal reports its own damage.
            self._ledger.channels |= recent_channels(self._journal.path.parent)
        bell, ear = socket.socketpair()
        with bell, ear:
            bell.setblocking(False)
            ear.setblocking(False)
            self._bell, pause_s = bell, FIRST_PAUSE_S
            while True:
                began = time.monotonic()
                try:
                    self._connection(ear)
                except LinkError as error:
                    self._report([self._unsteady() if isinstance(error, HungUp) else None, str(error)])
                self._beat = None
                if time.monotonic() - began > STEADY_S:
                    pause_s = FIRST_PAUSE_S
                if self._stopping.wait(pause_s * random.uniform(0.5, 1)):
                    return
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def _connection(self, ear: socket.socket) -> None:
        retained = Retained(
            self._settings, self._latest, lambda: self._journal.process, self._status, self._ledger.channels
        )
        will = brief(retained.status.model_copy(update={"state": "offline"}))
        try:
            if not self._v5:
                with closing(connect(self._settings.mqtt, self._client_id)) as trial:
                    self._v5 = trial.v5
            link = Link(self._settings.mqtt, self._client_id, (retained.status_topic, will), self._v5)
        except LinkError:
            self._drops, self._v5 = 0, False
            self._ledger.size.connection_ended(None)
            raise
        self._greet(link, retained)
        pace = Pace(backlog_per_s(self._settings))
        session, polite = Session(link, self._journal, retained, self._ledger, pace), False
        try:
            polite = self._serve(session, ear)
        except LinkError as error:
            session.settle()
            self._drops += 1
            self._ledger.size.connection_ended(session.fatal_size if isinstance(error, HungUp) else None)
            # Some brokers answer a subscription that they forbid by hanging up.
            self._may_subscribe = not link.subscribing
            raise
        finally:
            link.close(polite)
            session.mark()

    def _greet(self, link: Link, retained: Retained) -> None:
        if not self._drops:
            address = link.settings.address
            if link.v5:
                log.info("Connected to the broker at %s", address)
            else:
                log.warning("The broker at %s speaks only MQTT 3.1.1, which cannot report refusals", address)
        if self._may_subscribe:
            link.subscribe(retained.watched, qos=0)

    def _serve(self, session: Session, ear: socket.socket) -> bool:
        """Work until a stop, or until a new run needs a new will. True if the will is not needed."""
        began, run, next_look = time.monotonic(), session.retained.status.run, 0.0
        while True:
            self._beat = now = time.monotonic()
            stopping = self._stopping.is_set()
            if now - began > STEADY_S:
                self._drops = 0
            with suppress(BlockingIOError):
                ear.recv(4096)
                next_look = now
            rival = f"another daemon publishes as rig {self._settings.rig}: give each rig its own name"
            problems = session.problems or [self._unsteady() or ""]
            rivalry = rival if now < session.retained.rival_until else None
            if self._report([*problems, rivalry]) or now >= next_look:
                session.look()
                next_look = now + 1
            sleep_s = session.work()
            if stopping and (session.idle or now > self._stop_time + DRAIN_S):
                return session.sign_off(self._stop_time + GOODBYE_S)
            if session.idle and session.retained.status.run != run and not self._stopping.is_set():
                return True
            session.link.poll(min(sleep_s, 0.02 if stopping else max(0, next_look - now)), ear)

    def _unsteady(self) -> str | None:
        if self._drops < 3:
            return None
        return f"the connection keeps dropping: another client may be using the id {self._client_id}"

    def _report(self, problems: list[str | None]) -> bool:
        """Set `problem`, and log it if it is news."""
        problem = "; ".join(filter(None, problems)) or None
        if problem == self.problem:
            return False
        if problem and not (self._unsteady() and "keeps dropping" in (self.problem or "")):
            log.warning("MQTT: %s", problem)
        self.problem = problem
        return True
