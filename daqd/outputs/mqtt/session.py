"""What is sent over one connection, and in which order: urgent events, retained topics, then the journal."""

import time
from collections import deque
from dataclasses import dataclass, field

from daqd.outputs.mqtt.limits import InferredSizeLimit, Pace
from daqd.outputs.mqtt.link import Link, packet_size
from daqd.outputs.mqtt.retained import Retained
from daqd.storage.batch import Message
from daqd.storage.journal import Journal

RETRY_S = 30.0
"""How long a topic is paused after the broker refused a message on it."""
CHUNK = 200
"""Messages read from the journal, or marked in it, at a time."""


@dataclass
class DeliveryState:
    """The state of delivery that carries over from one connection to the next."""

    urgent: dict[bytes, str] = field(default_factory=dict)
    """Topic by payload, of events that go ahead of the journal. Any thread may add one."""
    sent_early: deque[bytes] = field(default_factory=lambda: deque(maxlen=100))
    """Urgent events that were accepted, so that their turn in the journal does not repeat them."""
    accepted: list[int] = field(default_factory=list)
    """Numbers of messages that the journal has yet to mark as delivered."""
    channels: set[str] = field(default_factory=set)
    """The channels of which the broker may retain a result."""
    size: InferredSizeLimit = field(default_factory=InferredSizeLimit)


@dataclass
class _InFlight:
    """A message that was sent and is not yet answered. `number` is None unless it is from the journal."""

    topic: str
    payload: bytes
    size: int
    number: int | None


class Session:
    """Sends messages over one connection, and records the broker's answers."""

    def __init__(
        self, link: Link, journal: Journal, retained: Retained, delivery: DeliveryState, pace: Pace
    ) -> None:
        self.link, self.retained = link, retained
        self._journal, self._delivery = journal, delivery
        self._prefix = f"{link.settings.prefix}/"
        self._pace = pace
        self._in_flight: dict[int, _InFlight] = {}
        self._queue: deque[Message] = deque()
        self._after = 0
        """Number of the last message read from the journal."""
        self._more = True
        self._largest_answered = 0
        """Size of the largest message that the broker has answered."""
        self._limit = self._size_limit()
        self._oversize: dict[str, int] = {}
        self._refusals: dict[str, str] = {}
        self._paused_topics: set[str] = set()
        self._retry_at = 0.0

    @property
    def problems(self) -> list[str]:
        found = []
        if refusals := self._refusals:
            topic = min(refusals)
            others = f" and {len(refusals) - 1} more topics" * (len(refusals) > 1)
            found.append(f"the broker refuses {topic}{others} ({refusals[topic]}): check its access rules")
        if oversize := self._oversize:
            topic = min(oversize)
            found.append(
                f"messages too large for the broker are held back, such as {oversize[topic]} bytes "
                f"on {topic}: raise its size limit"
            )
        return found

    @property
    def idle(self) -> bool:
        return not (self._in_flight or self._queue or self._more or self.retained.due)

    @property
    def suspect_size(self) -> int | None:
        """The size of the message that would be the likely cause if the connection closed now, or None."""
        sizes = [sent.size for sent in self._in_flight.values()]
        answered = self._largest_answered or not self.link.subscribing
        return sizes[0] if answered and len(sizes) == 1 and sizes[0] > self._largest_answered else None

    def check_for_news(self) -> None:
        """Notice what is new in memory and in the journal."""
        self.retained.refresh()
        if not (self._in_flight or self._queue or self._paused_topics or self._oversize):
            self._after = 0
        self._more = True

    def work(self) -> float:
        """Take in the broker's answers and send what may go. Returns how long the caller may sleep."""
        self.process_answers()
        if (self._paused_topics and time.monotonic() >= self._retry_at) or self._size_limit() != self._limit:
            if self._in_flight:
                return 1.0
            self._start_over()
        if not (self._send_urgent() and self._send_retained()):
            return 1.0
        return self._send_journal()

    def process_answers(self) -> None:
        """Take in the broker's answers."""
        delivery = self._delivery
        for packet_id, refusal in self.link.answers:
            sent = self._in_flight.pop(packet_id)
            self._largest_answered = max(self._largest_answered, sent.size)
            if refusal:
                self._refusals[sent.topic] = refusal
                if not self._paused_topics:
                    self._retry_at = time.monotonic() + RETRY_S
                self._paused_topics.add(sent.topic)
                continue
            self._refusals.pop(sent.topic, None)
            if not sent.payload:
                self.retained.cleared(sent.topic)
            if sent.number is not None:
                delivery.accepted.append(sent.number)
            if delivery.urgent.pop(sent.payload, None) and sent.number is None:
                delivery.sent_early.append(sent.payload)
        for message in self.link.received:
            self.retained.on_message(message)
        self.link.answers.clear()
        self.link.received.clear()
        if (
            len(delivery.accepted) >= CHUNK
            or not (self._in_flight or self._queue)
            or self._pace.wait_s() > 0.01
        ):
            self.mark_delivered()

    def mark_delivered(self) -> None:
        if self._delivery.accepted and self._journal.delivered(self._delivery.accepted):
            self._delivery.accepted = []

    def publish_offline(self, deadline: float) -> bool:
        """Publish `offline`, since a clean disconnection sends no will. True if it was answered in time."""
        self.retained.set_offline()
        while time.monotonic() < deadline:
            self.process_answers()
            if self._send_retained() and not self._in_flight:
                return True
            self.link.poll(0.02)
        return False

    def _size_limit(self) -> float:
        return min(self.link.max_packet, self._delivery.size.limit)

    def _start_over(self) -> None:
        self._paused_topics.clear()
        self._queue.clear()
        self._after, self._limit, self._oversize = 0, self._size_limit(), {}
        self.retained.resend_all()
        self.check_for_news()

    def _send_urgent(self) -> bool:
        for payload, topic in self._delivery.urgent.copy().items():
            if not self._find_in_flight(payload) and not self._try_send(self._prefix + topic, payload):
                return False
        return True

    def _send_retained(self) -> bool:
        for topic in list(self.retained.due):
            payload = self.retained.take(topic, self._limit - packet_size(topic, b""))
            if not self._try_send(topic, payload, retain=True):
                self.retained.due = {topic: payload} | self.retained.due
                return False
        return True

    def _send_journal(self) -> float:
        if not self._queue and self._more:
            # Mark accepted messages first, or reading from the start of the queue would return them again.
            if not self._after:
                self.mark_delivered()
            paused = [topic.removeprefix(self._prefix) for topic in self._paused_topics]
            busy = not self._after and self._delivery.accepted
            messages = None if busy else self._journal.unsent(self._after, CHUNK, paused)
            if messages is None:
                return 0.0
            self._queue.extend(messages)
            self._more = len(messages) == CHUNK
            self._after = messages[-1].number if messages else self._after
        while self._queue:
            number, topic, payload = self._queue[0]
            if payload in self._delivery.sent_early:
                self._delivery.sent_early.remove(payload)
                self._delivery.accepted.append(number)
            elif (
                payload in self._delivery.urgent
                and (sent := self._find_in_flight(payload))
                and not sent.number
            ):
                sent.number = number
            elif wait_s := self._pace.wait_s():
                return max(wait_s, 0.005)
            elif not self._try_send(self._prefix + topic, payload, number=number):
                return 1.0
            self._queue.popleft()
        return 0.0 if self._more or (self._delivery.accepted and not self._in_flight) else 1.0

    def _find_in_flight(self, payload: bytes) -> _InFlight | None:
        return next((sent for sent in self._in_flight.values() if sent.payload == payload), None)

    def _try_send(self, topic: str, payload: bytes, retain: bool = False, number: int | None = None) -> bool:
        """Send a message, or skip one that the broker will not take.

        Returns False if it must be tried later.
        """
        size = packet_size(topic, payload)
        if topic in self._paused_topics:
            return True
        if size > self._limit:
            self._oversize.setdefault(topic, size)
            return True
        if self._in_flight:
            is_untested_size = max(size, next(iter(self._in_flight.values())).size) > self._largest_answered
            if is_untested_size or len(self._in_flight) >= self.link.window:
                return False
            # A refused topic is tried one message at a time, so that a later one cannot get in first.
            if topic in self._refusals and any(sent.topic == topic for sent in self._in_flight.values()):
                return False
        if retain:
            self._oversize.pop(topic, None)
        if number is not None:
            self._pace.count_message()
        self._in_flight[self.link.publish(topic, payload, retain)] = _InFlight(topic, payload, size, number)
        return True
