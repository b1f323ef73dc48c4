"""Matches measured channels to the run's known ones, through renaming and changes of setup."""

from collections.abc import Sequence

from daqd.monitor.events import EventLog
from daqd.monitor.measurement import ChannelMeasurement
from daqd.monitor.state import Channel


def identify(known: list[Channel], measured: Sequence[ChannelMeasurement], log: EventLog) -> list[Channel]:
    """The channel of each measurement, by its name or else by its input. New ones are added to `known`."""
    by_name = {channel.name: channel for channel in known}
    channels = []
    for each in measured:
        channel = by_name.get(each.name) or _renamed(known, each, measured, log)
        if channel is None:
            channel = Channel(len(known), each.name, [])
            known.append(channel)
        if each.features and not channel.setups:
            channel.setups.append(each.setup)
        elif each.features and channel.setups[channel.setup] != each.setup:
            _change_setup(channel, each, log)
        channels.append(channel)
    return channels


def _renamed(
    known: list[Channel], new: ChannelMeasurement, measured: Sequence[ChannelMeasurement], log: EventLog
) -> Channel | None:
    """The channel that was on the same input, if its name is no longer in use."""
    names = {each.name for each in measured}
    for channel in known:
        was_on = channel.setups[channel.setup].input if channel.setups else None
        if was_on and was_on == new.setup.input and channel.name not in names:
            log.add("renamed", {"old": channel.name, "physical": new.setup.input}, channel=new.name)
            channel.name = new.name
            return channel
    return None


def _change_setup(channel: Channel, now: ChannelMeasurement, log: EventLog) -> None:
    setups = channel.setups
    index = next((i for i, setup in enumerate(setups) if not setup.changes_to(now.setup)), len(setups))
    if index == channel.setup:
        return
    sequel = (
        "a new one is learned" if index == len(setups) else "the one learned this way before applies again"
    )
    changes = ", ".join(setups[channel.setup].changes_to(now.setup))
    log.add("setup_changed", {"changes": changes, "sequel": sequel}, channel=channel.name)
    if index == len(setups):
        setups.append(now.setup)
    channel.setup = index
