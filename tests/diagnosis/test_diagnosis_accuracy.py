"""The envelope's rows of the diagnosis table."""

import pytest

from benchmarks import envelope
from daqd.bearings import PART_NAMES


def test_cwru(data):
    outcomes = envelope.cwru_outcomes(data)
    assert outcomes["yes"].total() == 44
    assert outcomes["yes"]["right"] >= 42
    assert outcomes["yes"]["wrong"] <= 1
    assert outcomes["no"]["wrong"] <= 3
    assert list(envelope.cwru_answers(data, "")) == [("none", "none")]


def test_harbin(data):
    for name, answer in envelope.harbin_answers(data).items():
        truth = envelope.HARBIN[name]
        assert answer in (("none", "unclear") if truth == "none" else (truth,)), name


@pytest.mark.timeout(300)
def test_ims(data):
    answers = envelope.ims_answers(data)
    first, share = envelope.ims_outer(answers)
    assert 520 <= first <= 536
    assert share >= 0.95
    assert not {fault for faults in answers[:500] for fault in faults} & set(PART_NAMES)


@pytest.mark.parametrize("part", [*PART_NAMES, "none"])
def test_the_simulated_6307_with_strong_harmonics_and_a_wrong_speed(part):
    assert envelope.simulated_answers(part, 10, [3], seeds=[0]) == {part: 2}


def test_noise_shows_no_comb_and_no_shaft():
    assert +envelope.noise_alarms(400) == {"records": 400}
