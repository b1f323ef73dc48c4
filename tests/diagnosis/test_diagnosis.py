import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daqd
from daqd.bearings import CATALOGUE, PART_NAMES, Bearing
from daqd.diagnosis.finding import combine, diagnose
from daqd.errors import InputError
from daqd.models.classifier import Verdict
from tests.impacts import damaged, harmonics, impacts, noise, tones

RATE_HZ = 25_600


@pytest.mark.parametrize("part", [*PART_NAMES, "none"])
@pytest.mark.parametrize("bearing", ["6205", "6307", "6203", "ZA-2115"])
@pytest.mark.parametrize("jitter", [0, 0.01])
def test_each_part_is_named_though_the_speed_is_stated_3_percent_off(part, bearing, jitter):
    signal = damaged(part, shaft_hz=31.3, orders=CATALOGUE[bearing].orders._asdict(), jitter=jitter)
    finding = daqd.diagnose(signal, RATE_HZ, 1.03 * 60 * 31.3, bearing)
    assert finding.fault == part
    assert finding.rpm == pytest.approx(60 * 31.3, rel=0.002)


@given(st.sampled_from(list(PART_NAMES)), st.floats(10, 60), st.floats(0.1, 3), st.floats(0.1, 5))
def test_a_wrong_part_is_never_named(part, shaft_hz, seconds, size):
    signal = damaged(part, seconds, 12_000, shaft_hz, size)
    assert diagnose(signal, 12_000, 60 * shaft_hz, "6205").fault in (part, "none", "unclear")


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_gain_and_offset_change_nothing(gain):
    signal = damaged("inner")
    plain, scaled = (diagnose(each, RATE_HZ, 1752, "6205") for each in (signal, gain * (signal + 1e4)))
    assert scaled.evidence == plain.evidence
    assert scaled.rms_g == pytest.approx(gain * signal.std())


def test_impacts_are_found_under_strong_tones():
    signal = damaged("outer") + tones(2, RATE_HZ, dict.fromkeys(range(700, 12000, 1130), 10))
    assert diagnose(signal, RATE_HZ, 1752, "6205").fault == "outer"


@pytest.mark.parametrize("per_turn", [1, 3, 5])
@pytest.mark.parametrize(("seconds", "wander"), [(0.8, 0), (10, 0), (20, 0.006)])
def test_knocks_in_step_with_the_shaft_are_no_fault_of_a_6307(per_turn, seconds, wander):
    t = np.arange(int(seconds * RATE_HZ)) / RATE_HZ
    turns = np.cumsum(48.6 * (1 + wander * np.sin(t / 2))) / RATE_HZ
    signal = noise(seconds, RATE_HZ) * (1 + 3 * (per_turn * turns % 1 < 0.1))
    signal += sum(np.sin(2 * np.pi * h * turns + h) for h in range(1, 9))
    assert diagnose(signal, RATE_HZ, 3000, "6307").fault in ("none", "unclear")


def test_mains_spikes_at_the_outer_rate_are_unclear():
    shaft_hz = 100 / 3.5848
    signal = damaged("none", shaft_hz=shaft_hz) + impacts(2, RATE_HZ, 100, jitter=0)
    finding = diagnose(signal, RATE_HZ, 60 * shaft_hz, "6205")
    assert finding.fault == "unclear"
    assert "mains" in finding.evidence


def test_stray_knocks_are_not_named():
    for seed in range(150):
        signal = noise(0.1, RATE_HZ, seed)
        signal[np.random.default_rng(seed).integers(len(signal), size=3)] = 40
        assert diagnose(signal, RATE_HZ, 2400, "6205").fault == "unclear"


def test_two_damaged_parts_are_both_told():
    finding = diagnose(damaged("outer") + impacts(2, RATE_HZ, 5.4152 * 29.2), RATE_HZ, 1752, "6205")
    assert finding.fault == "unclear"
    assert "outer race" in finding.evidence
    assert "inner race" in finding.evidence


@pytest.mark.parametrize(
    ("signal", "rate_hz", "cause"),
    [
        (np.ones(5_000), RATE_HZ, "flat"),
        (noise(0.05, RATE_HZ), RATE_HZ, "too short"),
        (noise(1, 10), RATE_HZ, "too short"),
        (noise(5, 1_000), 1_000, "rate is too low"),
        (damaged("none") + impacts(2, RATE_HZ, 79), RATE_HZ, "fits no part"),
    ],
)
def test_what_cannot_be_judged_is_never_called_sound(signal, rate_hz, cause):
    finding = diagnose(signal, rate_hz, 1752, "6205")
    assert finding.fault == "unclear"
    assert cause in finding.evidence


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rpm": None}, "shaft speed"),
        ({"rpm": float("nan")}, "shaft speed"),
        ({"bearing": None}, "bearing"),
        ({"rate_hz": 0}, "rate"),
        ({"signal": np.ones((2, 999))}, "one channel"),
        ({"signal": []}, "one channel"),
        ({"signal": [0, np.nan] * 999}, "NaN"),
    ],
)
def test_bad_input_names_the_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        diagnose(**{"signal": noise(1, 5_000), "rate_hz": 5_000, "rpm": 900, "bearing": "6205"} | change)


@given(st.integers(1, 30_000), st.floats(1, 1e6), st.floats(0, 6), st.integers(3, 200), st.floats(0.01, 0.99))
def test_any_record_and_geometry_get_an_answer(count, rate_hz, decades, balls, ratio):
    signal = noise(count, 1) + harmonics(count, 1, 0.01, [1, 1])
    finding = diagnose(signal, rate_hz, 10**decades, Bearing(balls, ratio, 1))
    assert finding.fault in (*PART_NAMES, "none", "unclear")


@pytest.mark.parametrize(
    ("envelope", "model", "fault", "severity", "words"),
    [
        ("outer", "outer", "outer", "L2", "agrees"),
        ("outer", "inner", "outer", None, "it says inner (L2)"),
        ("outer", "unclear", "outer", None, "does not recognise"),
        ("outer", "fluting", "fluting", "L2", "says fluting"),
        ("unclear", "ball", "ball", "L2", "says ball"),
    ],
)
def test_the_user_sees_both_the_envelope_and_the_model(envelope, model, fault, severity, words):
    answer = combine(envelope, "Lines.", Verdict(model, "L2", 1.0))
    assert answer[:2] == (fault, severity)
    assert "Lines." in answer[2]
    assert words in answer[2]
