"""Changing speed, slip, rates near a shaft harmonic, bursts, and what is normal in a sound bearing."""

import numpy as np
import pytest

import daqd
from daqd.bearings import CATALOGUE, parse_bearing
from daqd.errors import InputError
from tests.impacts import ORDERS_6205, damaged, harmonics, impacts, noise, swept, tones

RATE_HZ, SHAFT_HZ, RPM = 12_000, 29.2, 1752


def slipped(bearing, slip):
    orders = bearing.orders._asdict()
    return orders | {"outer": orders["outer"] * (1 + slip), "inner": orders["inner"] - orders["outer"] * slip}


@pytest.mark.parametrize("part", ["outer", "inner", "ball", "none"])
def test_a_sweep_is_tracked_with_a_tachometer_and_without(part):
    steady = damaged(part, 5, RATE_HZ)
    signal, times_s = swept(steady, RATE_HZ, 0.4, SHAFT_HZ, per_turn=4)
    finding = daqd.diagnose(signal, RATE_HZ, bearing="6205", pulse_times_s=times_s, pulses=4)
    assert (finding.fault, finding.rpm) == (part, pytest.approx(RPM, rel=0.002))
    assert finding.speed_variation == pytest.approx(0.4, abs=0.02)
    assert daqd.diagnose(swept(steady, RATE_HZ, 0.1, SHAFT_HZ)[0], RATE_HZ, RPM, "6205").fault == part


@pytest.mark.parametrize(
    ("tachometer", "cause"),
    [
        ({"pulse_times_s": [0.1, 0.2]}, "less than two turns"),
        ({"pulse_times_s": [0.3, 0.2, 0.1]}, "rising"),
        ({"pulse_times_s": np.arange(0, 2, 0.5 / SHAFT_HZ)}, "3504 rpm, not the stated 1752"),
        ({"pulse_times_s": np.arange(50) / 30, "pulses": 0}, "whole number"),
    ],
)
def test_a_bad_tachometer_is_named(tachometer, cause):
    with pytest.raises(InputError, match=cause):
        daqd.diagnose(damaged("outer", 2, RATE_HZ), RATE_HZ, RPM, "6205", **tachometer)


@pytest.mark.parametrize("part", ["outer", "inner"])
@pytest.mark.parametrize("slip", [-0.05, -0.018, 0.028])
@pytest.mark.parametrize("name", ["6205", "6307"])
def test_real_slip_is_named_with_the_rate_that_was_found(part, slip, name):
    orders = slipped(CATALOGUE[name], slip)
    finding = daqd.diagnose(damaged(part, 4, RATE_HZ, orders=orders), RATE_HZ, RPM, name)
    assert finding.fault == part
    assert finding.family.hz == pytest.approx(orders[part] * SHAFT_HZ, rel=0.001)


def test_cursors_stand_at_the_rates_that_the_diagnosis_used():
    orders = slipped(CATALOGUE["6205"], 0.02)
    signal = damaged("outer", 2, RATE_HZ, orders=orders)
    finding, plot = (f(signal, RATE_HZ, 1.03 * RPM, "6205") for f in (daqd.diagnose, daqd.envelope_spectrum))
    assert (plot.band, plot.rates_hz["outer"]) == (finding.family.band, finding.family.hz)
    assert plot.rates_hz["ball"] == pytest.approx(ORDERS_6205["ball"] * SHAFT_HZ, rel=0.002)
    assert plot.orders[plot.depth[plot.orders < 5].argmax()] == pytest.approx(orders["outer"], abs=0.02)


def test_a_rotating_outer_ring_moves_the_sidebands_and_the_cage():
    bearing = parse_bearing("6205 rotating=outer")
    sound = damaged("none", 2, RATE_HZ)
    outer = daqd.diagnose(sound + impacts(2, RATE_HZ, 3.5848 * SHAFT_HZ, SHAFT_HZ), RATE_HZ, RPM, bearing)
    cage = daqd.diagnose(sound + impacts(2, RATE_HZ, (1 - 0.39828) * SHAFT_HZ), RATE_HZ, RPM, bearing)
    assert (outer.fault, cage.fault) == ("outer", "cage")
    assert outer.family.sidebands >= 8


def bursts(hz, seed):
    """Four impacts at a time, once per turn of the cage, at a random phase and an unsteady interval."""
    rng, strikes = np.random.default_rng(seed), np.zeros(8 * RATE_HZ)
    for start_s in np.arange(0, 7.8, 1 / (ORDERS_6205["cage"] * SHAFT_HZ)):
        times_s = start_s + (rng.random() + np.arange(4) * rng.normal(1, 0.05)) / hz
        strikes[np.rint(times_s * RATE_HZ).astype(int)] = rng.exponential(8)
    return np.convolve(strikes, np.exp(-np.arange(40) / 8) * np.sin(1.3 * np.arange(40)))[: len(strikes)]


def test_a_ball_is_named_from_bursts_that_make_no_lines_but_other_bursts_are_not():
    sound = damaged("none", 8, RATE_HZ)
    balls, others = (
        [daqd.diagnose(sound + bursts(order * SHAFT_HZ, seed), RATE_HZ, RPM, "6205") for seed in range(6)]
        for order in (4.7, 6.6)
    )
    assert ({each.fault for each in balls}, {each.fault for each in others}) == ({"ball"}, {"unclear"})
    assert any("bursts" in each.evidence for each in balls)


def test_a_faint_inner_race_is_named_when_its_pattern_is_complete_and_alone():
    flaw = impacts(20, RATE_HZ, ORDERS_6205["inner"] * SHAFT_HZ) * (
        harmonics(20, RATE_HZ, SHAFT_HZ, [1]) > 0.3
    )
    faint = damaged("none", 20, RATE_HZ) + 0.34 * flaw / flaw.std()
    finding = daqd.diagnose(faint, RATE_HZ, RPM, "6205")
    assert (finding.fault, finding.family.strength < 1) == ("inner", True)
    rough = faint + 0.2 * impacts(20, RATE_HZ, ORDERS_6205["outer"] * SHAFT_HZ, seed=1)
    assert daqd.diagnose(rough, RATE_HZ, RPM, "6205").fault == "unclear"


def test_shaft_gear_and_mains_lines_and_faint_ball_passing_are_normal():
    swell = (
        1 + harmonics(5, RATE_HZ, SHAFT_HZ, [0.3, 0.2]) + tones(5, RATE_HZ, {100: 0.3, 23 * SHAFT_HZ: 0.3})
    )
    mesh = tones(5, RATE_HZ, {(92 + side) * SHAFT_HZ: 1 for side in range(-2, 3)})
    finding = daqd.diagnose(damaged("outer", 5, RATE_HZ, size=0.19) * swell + mesh, RATE_HZ, RPM, "6205")
    assert finding.fault == "none"
    assert "outer race" in finding.evidence


@pytest.mark.parametrize(
    ("sizes_g", "words"),
    [([0.2], "unbalance"), ([0.1, 0.3], "misalignment"), ([0.1] * 8, "looseness"), ([0.01, 0.01], None)],
)
def test_a_strong_shaft_vibration_is_an_observation_and_no_fault(sizes_g, words):
    signal = 0.05 * noise(2, RATE_HZ) + harmonics(2, RATE_HZ, SHAFT_HZ, sizes_g)
    finding = daqd.diagnose(signal, RATE_HZ, RPM, "6205")
    assert finding.fault == "none"
    assert words in finding.observation if words else finding.observation is None
    if len(sizes_g) == 1:
        stated_mm_s = float(finding.observation.split("reaches ")[1].split()[0])
        assert stated_mm_s == pytest.approx(9806.65 * 0.2 / 2**0.5 / (2 * np.pi * SHAFT_HZ), rel=0.05)
