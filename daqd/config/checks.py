"""Rules that span several settings."""

from collections.abc import Iterator

from daqd.bearings import parse_bearing
from daqd.config.channels import ChannelSettings
from daqd.config.document import Key
from daqd.config.ni import line_problem
from daqd.config.settings import Settings
from daqd.config.trip import ChannelTripSettings
from daqd.errors import DaqdError

MAX_SNAPSHOT_SAMPLES = 200_000_000
"""Over all channels. A few snapshots are in memory at a time, at four bytes a sample."""
LEAST_SAMPLES_PER_PULSE = 8
LEAST_PULSES = 4


def conflicts(settings: Settings) -> Iterator[tuple[Key, str]]:
    yield from _channel_conflicts(settings)
    yield from _snapshot_conflicts(settings)
    yield from _trip_conflicts(settings)
    yield from _criteria_conflicts(settings)
    yield from _machine_conflicts(settings)


def _machine_conflicts(settings: Settings) -> Iterator[tuple[Key, str]]:
    machine = settings.machine
    bearings: list[tuple[Key, str | None]] = [(("machine", "bearing"), machine.bearing)]
    for index, channel in enumerate(settings.channels):
        bearings += [(("channels", index, "bearing"), bearing) for bearing in channel.bearing]
    for key, bearing in bearings:
        try:
            if bearing is not None:
                parse_bearing(bearing)
        except DaqdError as error:
            yield key, str(error)
    for name, what, values in (("rpm", "speed", machine.rpm), ("load", "load", machine.load)):
        if len(set(values)) < len(values):
            yield ("machine", name), f"lists a {what} twice. Keep one of each"
    if machine.load and settings.source != "replay" and not _has(settings, "load"):
        yield (
            ("machine", "load"),
            "nothing measures the load. Add a channel of kind load, or use daqd condition",
        )


def _has(settings: Settings, kind: str) -> bool:
    return any(channel.kind == kind for channel in settings.channels)


def _channel_conflicts(settings: Settings) -> Iterator[tuple[Key, str]]:
    if not settings.accelerometers:
        yield ("channels",), "has no accelerometer. Add a channel of kind acceleration"
    for index, channel in enumerate(settings.channels):
        for key, problem in channel.problems():
            yield ("channels", index, *key), problem
        if channel.kind == "tacho" and settings.source != "replay" and settings.machine.rpm:
            yield from _tacho_conflicts(settings, ("channels", index, "pulses"), channel.pulses)
    for attribute in ("name", "physical"):
        seen = set()
        for index, channel in enumerate(settings.channels):
            value = getattr(channel, attribute)
            if value and value.lower() in seen:
                yield ("channels", index, attribute), f"{value} is used twice. Give each channel its own"
            elif value:
                seen.add(value.lower())
            elif settings.source == "ni":
                yield ("channels", index, attribute), "is required. Name the input, such as SC1Mod1/ai0"


def _tacho_conflicts(settings: Settings, key: Key, pulses: int) -> Iterator[tuple[Key, str]]:
    slowest, fastest = min(settings.machine.rpm), max(settings.machine.rpm)
    if fastest / 60 * pulses * LEAST_SAMPLES_PER_PULSE > settings.rate_hz:
        yield (
            key,
            f"at {fastest:g} rpm, pulses would come less than {LEAST_SAMPLES_PER_PULSE} samples apart. "
            "Use fewer pulses a turn, or raise rate_hz",
        )
    sampled_s = settings.snapshot.interval_s
    if settings.source == "simulated" and settings.snapshot.samples:
        sampled_s = settings.snapshot.samples / settings.rate_hz
    if slowest / 60 * pulses * sampled_s < LEAST_PULSES:
        yield (
            key,
            f"at {slowest:g} rpm, a snapshot would hold fewer than {LEAST_PULSES} pulses. "
            "Use more pulses a turn, or longer snapshots",
        )


def _snapshot_conflicts(settings: Settings) -> Iterator[tuple[Key, str]]:
    if settings.source == "replay":
        return
    count = round(settings.snapshot.interval_s * settings.rate_hz)
    if (settings.snapshot.samples or 512) > count:
        yield ("snapshot",), f"an interval holds only {count} samples. Lengthen it, or score fewer samples"
    if count * len(settings.channels) > MAX_SNAPSHOT_SAMPLES:
        yield (
            ("snapshot", "interval_s"),
            f"an interval would hold more than {MAX_SNAPSHOT_SAMPLES:,} samples in all. Shorten it",
        )


def _trip_conflicts(settings: Settings) -> Iterator[tuple[Key, str]]:
    trip = settings.trip
    for name, line in (("line", trip.line), ("heartbeat_line", trip.heartbeat_line)):
        if line is not None and (problem := line_problem(line, settings.channels)):
            yield ("trip", name), problem
    if trip.line and not settings.criteria:
        remedy = "Set trip.rms_g or trip.peak_g, or another stop criterion"
        yield ("trip", "line"), f"nothing would ever switch it. {remedy}"
    if trip.line and trip.line.lower() == (trip.heartbeat_line or "").lower():
        yield ("trip", "heartbeat_line"), "is the same as trip.line. Give it a line of its own"


def _criteria_conflicts(settings: Settings) -> Iterator[tuple[Key, str]]:
    """Criteria that could never be met, or never be kept."""
    trip, found = settings.trip, dict[Key, str]()
    for index, channel in enumerate(settings.channels):
        for name, problem in _limit_problems(channel, settings.limits_of(channel.name)):
            shared = ("trip", "temperature_c" if name == "max" else name)
            own = getattr(channel.trip, name) is not None
            found.setdefault(("channels", index, "trip", name) if own else shared, problem)
    yield from found.items()
    for name in ("temperature_c", "rise_c_per_min"):
        if name in trip.criteria and not _has(settings, "temperature"):
            yield ("trip", name), "nothing measures a temperature. Add a channel of kind temperature"
    if trip.revolutions and not (settings.machine.rpm or _has(settings, "tacho")):
        yield (
            ("trip", "revolutions"),
            "the speed is not known. Set machine.rpm, or add a channel of kind tacho",
        )


def _limit_problems(channel: ChannelSettings, limits: ChannelTripSettings) -> Iterator[tuple[str, str]]:
    if channel.kind == "acceleration":
        for name, limit_g in (("rms_g", limits.rms_g), ("peak_g", limits.peak_g)):
            if limit_g is not None and limit_g >= channel.range_g:
                clips = f"{channel.name} clips at {channel.range_g:g} g"
                yield (
                    name,
                    f"{limit_g:g} g can never be seen, since {clips}. Lower the limit or raise range_g",
                )
        return
    described = channel.as_process()
    assert described.limits
    (low, high), unit = described.limits, described.unit
    for name, limit in (("max", limits.max), ("min", limits.min)):
        if limit is not None and not low < limit < high:
            yield name, f"{channel.name} measures only {low:g} to {high:g} {unit}. Choose a limit in between"
    if limits.min is not None and limits.max is not None and limits.min >= limits.max:
        yield "min", f"is not below the upper limit of {limits.max:g} {unit}. Lower it"
