"""Speed from pulses that owe nothing to the simulator."""

from itertools import pairwise

import numpy as np
import pytest

from daqd.dsp.tacho import rising_edges
from daqd.monitor.readings import spread, take_reading
from daqd.signals import ProcessChannel

RATE_HZ = 25_600
SECONDS = np.arange(8 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).normal(0, 0.05, len(SECONDS))


def reading(signal, pulses=1, limits=(-5, 5)):
    return take_reading(ProcessChannel("tach", "tacho", "V", limits, pulses), np.float32(signal), RATE_HZ)


def train(count, duty=0.1):
    return 4.0 * ((count + 0.5) % 1 < duty) + NOISE


@pytest.mark.parametrize(("rpm", "pulses"), [(60, 1), (1_773.3, 1), (12_000, 1), (61, 360), (3_001, 60)])
@pytest.mark.parametrize("shape", ["pulse", "inverted", "sine"])
def test_any_pulse_shape_gives_the_speed(rpm, pulses, shape):
    count = SECONDS * rpm / 60 * pulses
    signal = {
        "pulse": train(count, 0.3),
        "inverted": -train(count, 0.3),
        "sine": np.sin(2 * np.pi * count) + NOISE,
    }
    found = reading(signal[shape], pulses)
    assert (found.sensor, found.value) == ("ok", pytest.approx(rpm, rel=1e-3))
    assert spread(found) < 0.06 * rpm


@pytest.mark.parametrize(("where", "volts"), [(30_000, 12), (slice(100_000, 100_900), 0)])
def test_one_spike_or_one_lost_pulse_changes_nothing(where, volts):
    signal = train(SECONDS * 30)
    signal[where] = volts
    found = reading(signal)
    assert (found.sensor, found.value) == ("ok", pytest.approx(1_800, rel=1e-3))


@pytest.mark.parametrize("fault", ["dropped", "doubled", "bouncing"])
def test_lost_and_extra_pulses_are_a_fault(fault):
    count = SECONDS * 30
    spoiled = (count + 0.5) // 1 % 20 == 3
    signal = {
        "dropped": train(count) * ~spoiled,
        "doubled": train(count) + spoiled * train(count + 0.5),
        "bouncing": train(count) + train(count + 0.7),
    }
    assert (reading(signal[fault]).sensor, reading(signal[fault]).value) == ("erratic", None)


@pytest.mark.parametrize(
    ("rpm", "sign"), [([0, 0, 3_000, 3_000], 1), ([3_000, 3_000, 0, 0], -1), ([3_000, 0, 0, 2_000], -1)]
)
def test_ramps_and_stops_are_no_fault_and_count_their_turns(rpm, sign):
    turns = np.cumsum(np.interp(SECONDS, [0, 3, 5, 8], rpm)) / 60 / RATE_HZ
    found = reading(train(turns))
    assert (found.sensor, np.sign(found.change)) == ("ok", sign)
    assert found.value / 60 * 8 == pytest.approx(turns[-1], abs=3)
    assert spread(found) > found.value


def test_hum_on_a_loose_cable_is_no_speed():
    assert reading(0.2 * np.sin(2 * np.pi * 50 * SECONDS)).value == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_edges_are_those_of_a_plain_search(seed):
    """Every part of the signal spans 0 to 1, so the trigger's levels are 0.35, 0.5 and 0.65."""
    signal = np.random.default_rng(seed).choice(np.float32([0, 0.2, 0.4, 0.5, 0.6, 0.8, 1]), 3_200)
    decided = np.flatnonzero((signal < 0.35) | (signal > 0.65))
    passages = [(low, high) for low, high in pairwise(decided) if signal[low] < 0.5 < signal[high]]
    assert rising_edges(signal).tolist() == [low + sum(signal[low:high] <= 0.5) for low, high in passages]
