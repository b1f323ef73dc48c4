"""What a summary holds, and what follows from it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from daqd.payloads import Event, Result, Sensor, Stage
from daqd.storage.run import RunRecord

State: TypeAlias = Literal[
    "tripped", "failure", "degraded", "clipping", "suspect", "sensor_fault", "unjudged", "learning", "normal"
]
"""The state of a channel or a run. A stop of the machine does not change it.

`clipping` means that the signal has outgrown the sensor's range, as when a bearing collapses. `suspect` means
that a part is named although there is no warning.
"""
STATES: tuple[State, ...] = get_args(State)
"""The worst comes first."""

PLANNED_TRIPS = ("hours", "revolutions")
"""The codes of the trips that end a test at its set length."""


class Moment(NamedTuple):
    """A point in a run. Hours and revolutions are those at the end of the snapshot, or None if unknown."""

    seq: int
    time: float
    """Seconds since 1970. An undated recording begins at 0."""
    running_hours: float | None
    revolutions: int | None


class Part(NamedTuple):
    """A damaged part that a channel's results name."""

    fault: str
    snapshots: int
    """How many results name it."""
    first_seq: int


class StandingWarning(NamedTuple):
    """A warning that has been neither withdrawn nor dismissed."""

    raised: Moment
    onset: Moment
    """The first abnormal snapshot."""
    snapshots: int
    """The number of snapshots judged since it was raised."""
    event: Event | None
    failure: Moment | None
    """When it first became a failure, even if the level has fallen since."""
    failure_event: Event | None


class SensorFault(NamedTuple):
    """One unbroken stretch of time in which a sensor was faulty."""

    sensor: Sensor
    first_seq: int
    last_seq: int
    time: float
    end_time: float
    duration_s: float
    """Without any gap that lies within it."""


class Trip(NamedTuple):
    at: Moment
    channel: str | None
    code: str | None
    """Which limit was passed. Format 1 has none."""
    reason: str
    """With the level and the limit, such as "ch1 reached 12.3 g RMS, over the limit of 10 g"."""
    released: bool
    resumed: bool
    """The bearing has been judged again since the release."""
    fault: str | None
    """The part that the envelope of this channel's last judged snapshot points to, if any."""

    @property
    def is_planned(self) -> bool:
        return self.code in PLANNED_TRIPS


class Worst(NamedTuple):
    """The worst state of a run. `wording.headline` and `wording.reason` put it into words."""

    state: State
    channel: str | None
    location: str | None
    fault: str | None


@dataclass(frozen=True)
class ChannelSummary:
    latest: Result
    state: State
    stage: Stage
    """As it was last judged, or as a later dismissal or rescoring set it."""
    last_judged: Result | None
    snapshots: int
    judged: int
    warning: StandingWarning | None
    part: Part | None
    """Named since the warning or, without one, in the whole run."""
    other_parts: list[Part]
    """Other parts that the monitor announced, as when damage spreads from one race to the other."""
    sensor_faults: list[SensorFault]
    present_fault: SensorFault | None
    """The fault that the sensor has now or, in the state `clipping`, the first since it was last judged."""
    unobserved_s: float
    """The run's gaps and this sensor's faults."""
    is_removed: bool
    """The run went on without this channel."""

    @property
    def name(self) -> str:
        return self.latest.channel

    @property
    def location(self) -> str | None:
        return self.latest.location

    @property
    def fault(self) -> str | None:
        return self.part.fault if self.part else None

    @property
    def parts(self) -> list[Part]:
        return [self.part, *self.other_parts] if self.part else self.other_parts

    @property
    def first_warning(self) -> Moment | None:
        """A warning that was withdrawn or dismissed does not count, and nor does its failure."""
        return self.warning.raised if self.warning else None

    @property
    def first_failure(self) -> Moment | None:
        return self.warning.failure if self.warning else None

    @property
    def sensor_fault_s(self) -> float:
        return sum(fault.duration_s for fault in self.sensor_faults)


@dataclass(frozen=True)
class RunSummary:
    record: RunRecord
    channels: list[ChannelSummary]
    """The accelerometers, in their configured order."""
    events: list[Event]
    trips: list[Trip]
    """This run's own, oldest first."""
    inherited_trip: Trip | None
    """A trip that still held from an earlier run when this one began."""
    start: Moment | None
    end: Moment | None
    """The latest snapshot; None in a run that has none."""
    elapsed_s: float
    """From the start of the first snapshot to the end of the latest, with the gaps."""
    gap_s: float
    """Time without samples, which includes the time that the daemon was down."""
    unobserved_s: float
    """The gaps, and the time in which every sensor was faulty. Each channel has a figure of its own."""

    @property
    def unobserved_share(self) -> float:
        return self.unobserved_s / self.elapsed_s if self.elapsed_s else 0.0

    @property
    def trip(self) -> Trip | None:
        """The trip of this run after which the bearing has not been judged again, if any."""
        return self.trips[-1] if self.trips and not self.trips[-1].resumed else None

    @property
    def first_warning(self) -> Moment | None:
        return min(filter(None, (channel.first_warning for channel in self.channels)), default=None)

    @property
    def first_failure(self) -> Moment | None:
        return min(filter(None, (channel.first_failure for channel in self.channels)), default=None)

    @property
    def lead(self) -> ChannelSummary | None:
        """The sensor nearest the damage: the first to warn or to clip, else one that names a part."""
        events = [each.warning.event for each in self.channels if each.warning and each.warning.event]
        first = max(events, key=lambda event: event.seq).first_channel if events else None
        warned = [(c.name != first, c.warning.raised.seq, c) for c in self.channels if c.warning]
        clipping = [(c.present_fault.first_seq, c) for c in self.channels if _clips(c) and c.present_fault]
        if clipping:
            seq, channel = min(clipping, key=lambda each: each[0])
            if all(seq <= raised_seq for _, raised_seq, _ in warned):
                return channel
        if warned:
            return min(warned, key=lambda each: each[:2])[2]
        named = [(channel.part.snapshots, channel) for channel in self.channels if channel.part]
        return max(named, key=lambda each: each[0])[1] if named else None

    @property
    def worst_first(self) -> list[ChannelSummary]:
        """The channels, worst state first. A clipping `lead` comes before all, being nearest the damage."""
        lead = self.lead

        def rank(channel: ChannelSummary) -> tuple[bool, bool, int, bool]:
            leads = channel is lead
            is_past = channel.is_removed and not channel.warning
            return is_past, not (leads and _clips(channel)), STATES.index(channel.state), not leads

        return sorted(self.channels, key=rank)

    @property
    def worst(self) -> Worst:
        """A trip at the test's set length is no bad state, so it does not count here."""
        if (trip := self.trip) and not trip.is_planned:
            own = self.channel(trip.channel)
            location, fault = (own.location, own.fault) if own else (None, None)
            return Worst("tripped", trip.channel, location, fault or trip.fault)
        for channel in self.worst_first:
            return Worst(channel.state, channel.name, channel.location, channel.fault)
        return Worst("unjudged", None, None, None)

    def channel(self, name: str | None) -> ChannelSummary | None:
        return next((channel for channel in self.channels if channel.name == name), None)


def _clips(channel: ChannelSummary) -> bool:
    return channel.state == "clipping"
