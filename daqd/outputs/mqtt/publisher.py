"""The thread that keeps the daemon connected to the broker, and reports what prevents delivery."""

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
from daqd.outputs.mqtt.link import ConnectionClosedError, Link, LinkError, connect
from daqd.outputs.mqtt.retained import Retained, minimal_status
from daqd.outputs.mqtt.session import DeliveryState, Session
from daqd.payloads import Event, Result, Status
from daqd.storage.batch import topic_of
from daqd.storage.journal import Journal

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 5.0
STEADY_S = 20.0
"""A connection that lasts this long resets the count of dropped connections."""
HUNG_S = 60.0
"""The thread counts as hung if one pass of its loop takes longer than this."""
DRAIN_S, OFFLINE_S, STOP_S = 0.8, 1.4, 1.8
"""Seconds from `stop` to finish waiting messages, to publish `offline`, and to end the thread."""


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
        self._delivery = DeliveryState()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._stopping = threading.Event()
        self._stop_time = 0.0
        self._wake_socket: socket.socket | None = None
        self._last_loop: float | None = None
        """When the thread last went round its loop; None while it waits for the network."""
        self._drops = 0
        self._logged_dropping = False
        self._v5 = False
        self._may_subscribe = True

    @property
    def alive(self) -> bool:
        """False only if the thread died or hangs. An absent broker is a `problem`, not this."""
        if self._settings.mqtt.host is None:
            return True
        last_loop = self._last_loop
        return self._thread.is_alive() and (last_loop is None or time.monotonic() - last_loop < HUNG_S)

    def start(self) -> None:
        if self._settings.mqtt.host is not None:
            self._thread.start()

    def wake(self) -> None:
        """Say that the journal or the status has changed."""
        if wake_socket := self._wake_socket:
            with suppress(OSError):
                wake_socket.send(b"!")

    def urgent(self, event: Event) -> None:
        """Publish an event from memory, ahead of any backlog. Call this before committing it."""
        self._delivery.urgent[event.model_dump_json().encode()] = topic_of(Event, event.rig)
        self.wake()

    def stop(self) -> None:
        self._stop_time = time.monotonic()
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join(STOP_S)

    def _run(self) -> None:
        with suppress(InputError):  # The journal reports its own damage.
            self._delivery.channels |= recent_channels(self._journal.path.parent)
        wake_socket, wake_reader = socket.socketpair()
        with wake_socket, wake_reader:
            wake_socket.setblocking(False)
            wake_reader.setblocking(False)
            self._wake_socket, pause_s = wake_socket, FIRST_PAUSE_S
            while True:
                began = time.monotonic()
                try:
                    self._connection(wake_reader)
                except LinkError as error:
                    self._report(
                        [
                            self._dropping_problem() if isinstance(error, ConnectionClosedError) else None,
                            str(error),
                        ]
                    )
                self._last_loop = None
                if time.monotonic() - began > STEADY_S:
                    pause_s = FIRST_PAUSE_S
                if self._stopping.wait(pause_s * random.uniform(0.5, 1)):
                    return
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def _connection(self, wake_reader: socket.socket) -> None:
        """Connect, and publish until the connection ends.

        The first login only finds the protocol's version.
        """
        retained = Retained(
            self._settings, self._latest, lambda: self._journal.process, self._status, self._delivery.channels
        )
        will = minimal_status(retained.status.model_copy(update={"state": "offline"}))
        try:
            if not self._v5:
                with closing(connect(self._settings.mqtt, self._client_id)) as trial:
                    self._v5 = trial.v5
            link = Link(self._settings.mqtt, self._client_id, (retained.status_topic, will), self._v5)
        except LinkError:
            self._drops, self._v5 = 0, False
            self._delivery.size.connection_ended(None)
            raise
        self._on_connected(link, retained)
        pace = Pace(backlog_per_s(self._settings))
        session, clean = Session(link, self._journal, retained, self._delivery, pace), False
        try:
            clean = self._serve(session, wake_reader)
        except LinkError as error:
            session.process_answers()
            self._drops += 1
            self._delivery.size.connection_ended(
                session.suspect_size if isinstance(error, ConnectionClosedError) else None
            )
            # Some brokers answer a subscription that they forbid by hanging up.
            self._may_subscribe = not link.subscribing
            raise
        finally:
            link.close(clean)
            session.mark_delivered()

    def _on_connected(self, link: Link, retained: Retained) -> None:
        if not self._drops:
            address = link.settings.address
            if link.v5:
                log.info("Connected to the broker at %s", address)
            else:
                log.warning("The broker at %s speaks only MQTT 3.1.1, which cannot report refusals", address)
        if self._may_subscribe:
            link.subscribe(retained.watched, qos=0)

    def _serve(self, session: Session, wake_reader: socket.socket) -> bool:
        """Publish until a stop, or until a new run needs a new will.

        Returns True for a clean disconnection.
        """
        began, run, next_check = time.monotonic(), session.retained.status.run, 0.0
        while True:
            self._last_loop = now = time.monotonic()
            stopping = self._stopping.is_set()
            if now - began > STEADY_S:
                self._drops = 0
            with suppress(BlockingIOError):
                wake_reader.recv(4096)
                next_check = now
            duplicate = f"another daemon publishes as rig {self._settings.rig}: give each rig its own name"
            problems = session.problems or [self._dropping_problem() or ""]
            duplicate_problem = duplicate if now < session.retained.duplicate_until else None
            if self._report([*problems, duplicate_problem]) or now >= next_check:
                session.check_for_news()
                next_check = now + 1
            sleep_s = session.work()
            if stopping and (session.idle or now > self._stop_time + DRAIN_S):
                return session.publish_offline(self._stop_time + OFFLINE_S)
            if session.idle and session.retained.status.run != run and not self._stopping.is_set():
                return True
            session.link.poll(min(sleep_s, 0.02 if stopping else max(0, next_check - now)), wake_reader)

    def _dropping_problem(self) -> str | None:
        if self._drops < 3:
            return None
        return f"the connection keeps dropping: another client may be using the id {self._client_id}"

    def _report(self, problems: list[str | None]) -> bool:
        """Set `problem` and log it. Returns whether it changed."""
        problem = "; ".join(filter(None, problems)) or None
        if problem == self.problem:
            return False
        # While the connection keeps dropping, the problem changes with every attempt and is logged only once.
        is_dropping = self._dropping_problem() is not None
        if problem and not (is_dropping and self._logged_dropping):
            log.warning("MQTT: %s", problem)
        self.problem, self._logged_dropping = problem, is_dropping
        return True
