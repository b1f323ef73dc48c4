from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from daqd.errors import InputError
from daqd.models.classifier import Verdict
from daqd.models.segments import cut
from daqd.training.train import train
from tests.training.bearings import BEARINGS, ORDERS, RATE_HZ, RPM, records, vibration

UNCLEAR = Verdict("unclear", None, 0.0)
NOISE = np.random.default_rng(0).normal(size=RATE_HZ)


@pytest.fixture(scope="module", params=["chmm", "hhmm"])
def model(request):
    return train(records(), request.param)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "chmm"},
        {"method": "hhmm"},
        {"method": "chmm", "preset": "paper", "features": "SF"},
        {"method": "hhmm", "preset": "paper"},
        {"method": "hhmm", "preset": "paper", "select": "both", "states": 3},
    ],
    ids=str,
)
def test_new_records_of_known_bearings_are_named(options):
    model = train(records(), **options)
    for fault, severity, hz in BEARINGS:
        assert model.classify(vibration(fault, hz, seed=9), RATE_HZ) == Verdict(fault, severity, 1.0)


def test_the_preset_uses_the_papers_features():
    hierarchy = train(records(), "hhmm", "paper").recogniser
    assert hierarchy.faults.features == ("M1", "M2", "M4", "M6", "M8", "M9")
    assert hierarchy.severities["inner"].features == ("F2", "F3", "F9", "F12", "F13", "F16")


@pytest.mark.parametrize("gain", [0.2, 10])
def test_gain_and_offset_do_not_change_the_name(model, gain):
    assert model.classify(gain * vibration("inner", 2100, 9) + 1, RATE_HZ) == Verdict("inner", "large", 1.0)


def test_a_faster_rate_is_resampled(model):
    signal = resample_poly(vibration("outer", 1650, 9), 16, 5)
    assert model.classify(signal, 25_600) == Verdict("outer", "small", 1.0)


def test_mixed_rates_train_at_the_lowest():
    mixed = records()
    mixed[0] = replace(mixed[0], signal=resample_poly(mixed[0].signal, 4, 1), rate_hz=4 * RATE_HZ)
    model = train(mixed)
    assert model.rate_hz == RATE_HZ
    assert model.classify(vibration("none", 500, 9), RATE_HZ).fault == "none"


@pytest.mark.parametrize("fault", ["inner", "outer"])
@pytest.mark.parametrize("rpm", [RPM, 1190])
def test_an_unseen_bearing_is_named_by_its_impacts_and_given_no_severity(model, fault, rpm):
    assert model.signatures.faults[fault].rate_hz == pytest.approx(ORDERS[fault] * RPM / 60, rel=0.01)
    assert model.classify(vibration(fault, 800, 9, rpm=rpm), RATE_HZ, rpm) == Verdict(fault, None, 1.0)


@pytest.mark.parametrize(
    "signal",
    [NOISE, np.sin(np.arange(RATE_HZ)), 0 * NOISE, np.nan * NOISE, 1e-4 * vibration("inner", 1200, 9)],
    ids=["noise", "tone", "silence", "NaN", "far too quiet"],
)
def test_a_signal_unlike_the_training_data_is_unclear(model, signal):
    assert model.classify(signal, RATE_HZ) == UNCLEAR


def test_impacts_on_a_strange_machine_name_nothing_without_its_speed(model):
    humming = vibration("outer", 1650, 9, seconds=1) + 2 * np.sin(0.1 * np.arange(RATE_HZ))
    assert model.classify(humming, RATE_HZ) == UNCLEAR
    assert model.classify(humming, RATE_HZ, RPM).fault == "outer"


def test_a_signal_that_is_half_one_fault_and_half_another_is_unclear(model):
    halves = np.concatenate([vibration("inner", 1200, 9), vibration("outer", 2600, 9)])
    assert model.classify(halves, RATE_HZ) == UNCLEAR


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((NOISE[:500], RATE_HZ), "too few"),
        ((NOISE, 4000), "trained at 8000 Hz"),
        ((NOISE, np.nan), "sample rate"),
        ((NOISE[None], RATE_HZ), "one channel"),
        ((NOISE, RATE_HZ, -5), "rpm"),
    ],
)
def test_unusable_signals_are_refused(model, arguments, cause):
    with pytest.raises(InputError, match=cause):
        model.classify(*arguments)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "svm"}, "chmm or hhmm"),
        ({"features": "M13"}, "M1 to M12"),
        ({"method": "chmm", "select": "both"}, "hhmm"),
        ({"states": 0}, "states"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        train(records(), **options)


def test_a_class_with_too_few_samples_is_named():
    short = replace(records()[0], signal=NOISE[:1700], fault="cage")
    with pytest.raises(InputError, match="too few samples of the class 'cage'"):
        train([*records(), short])


@given(st.integers(1, 500), st.integers(1, 60), st.integers(1, 12))
def test_segments_share_no_sample(total, length, most):
    segments = cut(np.arange(total), length, most)
    assert 1 <= len(segments) <= most
    assert all(len(segment) == min(length, total) for segment in segments)
    assert (np.diff(np.concatenate(segments)) > 0).all()
