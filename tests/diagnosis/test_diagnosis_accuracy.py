"""The envelope's rows of the diagnosis table."""

import pytest

from benchmarks import envelope, other_rigs
from daqd.bearings import PART_NAMES


def test_cwru(data):
    outcomes = envelope.cwru_outcomes(data)
    assert outcomes["yes"].total() == 44
    assert outcomes["yes"]["right"] >= 42
    assert outcomes["yes"]["wrong"] + outcomes["yes"]["none"] <= 1
    assert outcomes["no"]["wrong"] <= 3
    assert outcomes["no"]["none"] <= 8
    assert [row.trial for row in envelope.sweep_rows(data, outcomes["yes"]["right"]) if not row.met] == []


def test_other_rigs_and_healthy_records(data):
    assert [row for row in other_rigs.rows(data) if not row.met] == []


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
