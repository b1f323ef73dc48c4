"""Hardware in the loop: what daqd relies on, asked of the device itself. Run it with the machine turning."""

import itertools
import time
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pytest

from daqd.acquisition import ni_driver
from daqd.acquisition.ni import NiSource
from daqd.dsp.levels import levels
from daqd.monitor.readings import take_reading
from daqd.monitor.sensors import sensor_state
from daqd.signals import Block, Stream
from tests.sources import blocks, opened

pytestmark = pytest.mark.timeout(300)


@dataclass
class Take:
    stream: Stream
    blocks: list[Block]
    delays_s: list[float]
    """From the stamped end of each block to its arrival."""

    @property
    def samples(self):
        return np.hstack([block.samples for block in self.blocks])


@pytest.fixture(scope="module")
def take(rig, request):
    with closing(NiSource(rig)) as source:
        take = Take(opened(source), [], [])
        for block in itertools.islice(blocks(source), 600 if request.config.getoption("rig", None) else 10):
            take.blocks.append(block)
            take.delays_s.append(time.time() - block.time - block.samples.shape[1] / take.stream.rate_hz)
    return take


def test_the_device_grants_about_what_was_asked(rig, take):
    assert take.stream.rate_hz == pytest.approx(rig.rate_hz, rel=0.01)
    for channel, range_g in zip(rig.accelerometers, take.stream.range_g, strict=True):
        assert range_g >= 0.99 * channel.range_g
    assert take.stream.conditioning.get("lowpass_hz") == rig.ni.lowpass_hz


def test_nothing_is_lost(take):
    assert [block.gap for block in take.blocks if block.gap] == []
    for block, following in itertools.pairwise(take.blocks):
        span_s = block.samples.shape[1] / take.stream.rate_hz
        assert following.time - block.time == pytest.approx(span_s, rel=0.01)


def test_samples_come_at_the_granted_rate(take):
    half = len(take.delays_s) // 2
    assert abs(min(take.delays_s[:half])) < 0.25
    assert abs(min(take.delays_s[half:])) < 0.25


def test_every_sensor_is_settled_and_alive(take):
    flags = {name: flag for block in take.blocks for name, flag in block.flags.items()}
    stream = take.stream
    for name, signal, range_g in zip(
        stream.channels, stream.split(take.samples)[0], stream.range_g, strict=True
    ):
        assert sensor_state(signal, levels(signal, stream.rate_hz), range_g, flags.get(name)) == "ok", name


@pytest.mark.parametrize("kind", ["tacho", "temperature", "load", "voltage"])
def test_every_process_channel_reads_a_plausible_value(rig, take, kind):
    """The first tachometer and the first load must be within 10% of one that `machine` lists."""
    stream = take.stream
    rows = zip(stream.process, stream.split(take.samples)[1], strict=True)
    readings = [take_reading(channel, row, stream.rate_hz) for channel, row in rows if channel.kind == kind]
    assert [reading.sensor for reading in readings] == ["ok" for each in rig.channels if each.kind == kind]
    values = [reading.value for reading in readings]
    if kind == "temperature":
        assert all(0 < value < 200 for value in values)
    if values and (listed := {"tacho": rig.machine.rpm, "load": rig.machine.load}.get(kind)):
        assert any(values[0] == pytest.approx(nominal, rel=0.1) for nominal in listed)


def test_no_two_channels_carry_the_same_signal(take):
    correlation = np.atleast_2d(np.corrcoef(np.diff(take.stream.split(take.samples)[0])))
    assert np.abs(np.triu(correlation, 1)).max() < 0.99


def test_an_overrun_is_reported_and_survived(rig, monkeypatch):
    monkeypatch.setattr(ni_driver, "BUFFER_S", 0.5)
    with closing(NiSource(rig)) as source:
        opened(source)
        next(blocks(source))
        time.sleep(1)  # The device needs this long to fill the buffer.
        gap = next(block.gap for block in itertools.islice(blocks(source), 20) if block.gap)
    assert gap.duration_s > 0.9
    assert "overr" in gap.cause or "overfl" in gap.cause


def test_the_device_is_free_after_closing(rig):
    for _ in range(2):
        with closing(NiSource(rig)) as source:
            assert opened(source).rows == len(rig.channels)
