import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.acquisition.cutter import Cutter
from daqd.signals import Block, Gap, Stream

STREAM = Stream("ni", 100.0, ("a",), (50.0,))


def block(first, count, **details):
    return Block(np.arange(first, first + count, dtype=np.float32)[None], first / 100, **details)


@given(st.lists(st.tuples(st.sampled_from(["block", "block", "gap", "starve"]), st.integers(1, 250))))
def test_snapshots_and_gaps_tile_the_time(steps):
    cutter = Cutter(STREAM, interval_s=1.0, live=True)
    sent, snapshots = 0, []
    for kind, count in steps:
        if kind == "starve":
            snapshots += cutter.starve(sent / 100)
            continue
        snapshots += cutter.feed(
            block(sent, count) if kind == "block" else Gap(sent / 100, count / 100, "x", count)
        )
        sent += count
    seen = 0
    for snapshot in snapshots + cutter.flush():
        seen += sum(gap.samples for gap in snapshot.gaps)
        count = snapshot.samples.shape[1]
        assert count <= 100
        assert (snapshot.time, snapshot.period_s) == pytest.approx((seen / 100, count / 100))
        np.testing.assert_array_equal(snapshot.samples[0], np.arange(seen, seen + count))
        seen += count
    assert seen == sent


def test_a_gap_closes_the_snapshot_at_once_and_goes_with_the_next():
    cutter = Cutter(STREAM, 1.0, live=True)
    gap = Gap(0.3, 0.2, "overrun", 20)
    assert cutter.feed(block(0, 30, flags={"a": "open"})) == []
    (before,) = cutter.feed(gap)
    (after,) = cutter.feed(block(50, 100))
    assert (before.samples.shape, before.gaps, before.flags) == ((1, 30), (), {"a": "open"})
    assert (after.samples.shape, after.gaps, after.flags) == ((1, 100), (gap,), {})


def test_starvation_hands_over_the_rest_and_then_one_empty_snapshot():
    cutter = Cutter(STREAM, 1.0, live=True)
    cutter.feed(block(0, 30))
    assert [snapshot.samples.shape[1] for snapshot in cutter.starve(9.0)] == [30, 0]
    assert cutter.starve(10.0) == []


def test_a_source_of_separate_snapshots_sets_their_length_and_period():
    cutter = Cutter(STREAM, 1.0, live=False, end_time=-5.0)
    (short,) = cutter.feed(block(0, 20, ends_snapshot=True))
    assert (short.samples.shape[1], short.period_s) == (20, 1.0)
    assert cutter.feed(block(100, 150, period_s=600.0)) == []
    (long,) = cutter.feed(block(250, 50, period_s=600.0, ends_snapshot=True))
    assert (long.time, long.samples.shape[1], long.period_s, long.gaps) == (1.0, 200, 600.0, ())
