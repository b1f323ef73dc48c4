"""Rules that span several settings."""

from collections.abc import Iterator

from daqd.bearings import parse_bearing
from daqd.config.document import Key
from daqd.config.ni import line_problem
from daqd.config.settings import Settings
from daqd.errors import DaqdError

MAX_SNAPSHOT_SAMPLES = 200_000_000
"""Over all channels. A few snapshots are in memory at a time, at four bytes a sample."""


def conflicts(settings: Settings) -> Iterator[tuple[Key, str]]:
    yield from _channel_conflicts(settings)
    yield from _snapshot_conflicts(settings)
    yield from _trip_conflicts(settings)
    if settings.machine.bearing is not None:
        try:
            parse_bearing(settings.machine.bearing)
        except DaqdError as error:
            yield ("machine", "bearing"), str(error)
    if len(set(settings.machine.rpm)) < len(settings.machine.rpm):
        yield ("machine", "rpm"), "lists a speed twice. Keep one of each"


def _channel_conflicts(settings: Settings) -> Iterator[tuple[Key, str]]:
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
    narrowest = min(settings.channels, key=lambda channel: channel.range_g)
    for name, limit_g in (("rms_g", trip.rms_g), ("peak_g", trip.peak_g)):
        if limit_g is not None and limit_g >= narrowest.range_g:
            yield (
                ("trip", name),
                f"{limit_g:g} g can never be seen, since {narrowest.name} clips at {narrowest.range_g:g} g. "
                "Lower the limit or raise range_g",
            )
    for name, line in (("line", trip.line), ("heartbeat_line", trip.heartbeat_line)):
        if line is not None and (problem := line_problem(line, settings.channels)):
            yield ("trip", name), problem
    if trip.line and not trip.armed:
        yield ("trip", "line"), "nothing would ever switch it. Set trip.rms_g or trip.peak_g"
    if trip.line and trip.line.lower() == (trip.heartbeat_line or "").lower():
        yield ("trip", "heartbeat_line"), "is the same as trip.line. Give it a line of its own"
