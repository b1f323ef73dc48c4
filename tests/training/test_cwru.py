"""A model of the CWRU rig, on that rig's other bearings and on other rigs."""

import pytest

from benchmarks.classifiers import trial_set
from daqd.recordings.reader import read_recording
from daqd.training.evaluation import evaluate_model
from daqd.training.train import train


@pytest.mark.parametrize("method", ["chmm", "hhmm"])
def test_unseen_bearings_are_seldom_misnamed(data, method):
    records, _ = trial_set(data)
    model = train([record for record in records if record.severity != "L1"], method)
    score = evaluate_model(model, records).faults.score()
    assert score.wrong <= 0.1
    assert score.right >= 0.8
    for name in ("Normal_600", "Normal_900", "Normal_1200"):
        healthy = read_recording(data / "harbin" / f"{name}.mat", 51_200)
        assert model.classify(healthy.samples[0], healthy.rate_hz).fault in ("none", "unclear")
