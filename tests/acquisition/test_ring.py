import threading

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.acquisition.ring import OVERFLOW, Ring
from daqd.signals import Block, Gap

RATE_HZ = 1000.0


def numbered(first, count, gap=None):
    """Each sample holds its own count, with the other sign on the second channel."""
    counts = np.arange(first, first + count, dtype=np.float32)
    return Block(np.stack([counts, -counts]), first / RATE_HZ, gap)


def follow(item, expected):
    """Check that the item begins at sample `expected`, and return where the next must begin."""
    if isinstance(item, Gap):
        assert item.start == pytest.approx(expected / RATE_HZ)
        assert item.duration_s == pytest.approx(item.samples / RATE_HZ)
        return expected + item.samples
    assert (item.gap, item.time) == (None, expected / RATE_HZ)
    np.testing.assert_array_equal(item.samples, numbered(expected, item.samples.shape[1]).samples)
    return expected + item.samples.shape[1]


@given(
    steps=st.lists(
        st.tuples(st.integers(0, 50), st.sampled_from([0, 0, 0, 7]), st.integers(0, 2)), max_size=60
    ),
)
def test_every_sample_is_read_or_counted_as_missed(steps):
    ring = Ring(2, 50, RATE_HZ)
    sent = seen = 0
    for count, lost, reads in steps:
        gap = Gap(sent / RATE_HZ, lost / RATE_HZ, "device", lost) if lost else None
        ring.write(numbered(sent + lost, count, gap))
        sent += lost + count
        for _ in range(reads):
            if item := ring.read(0):
                seen = follow(item, seen)
    while item := ring.read(0):
        seen = follow(item, seen)
    assert seen == sent
    assert ring.written == sum(count for count, _, _ in steps)


def test_an_overflow_is_one_gap_and_spares_the_newest_samples():
    ring = Ring(2, 100, RATE_HZ)
    for first in range(0, 1000, 10):
        ring.write(numbered(first, 10))
    assert ring.read(0) == Gap(0.0, 0.9, OVERFLOW, 900)
    assert ring.read(0).samples[0, 0] == 900


def test_a_read_is_never_torn_by_a_writer_that_laps_it():
    ring = Ring(2, 3000, RATE_HZ)
    blocks = [numbered(first, 1400) for first in range(0, 1400 * 2000, 1400)]
    writer = threading.Thread(target=lambda: [ring.write(block) for block in blocks])
    writer.start()
    seen = 0
    while seen < 1400 * 2000:
        seen = follow(ring.read(20), seen)
    writer.join()
    assert ring.read(0) is None


def test_room_comes_when_the_consumer_reads():
    ring = Ring(2, 100, RATE_HZ)
    ring.write(numbered(0, 80))
    assert ring.wait_for_room(20, 0)
    assert not ring.wait_for_room(21, 0)
    ring.read(0)
    assert ring.wait_for_room(100, 0)


def test_the_memory_of_a_backlog_is_given_back():
    def resident_mb():
        return psutil.Process().memory_info().rss / 1e6

    ring, block = Ring(2, 8_000_000, RATE_HZ), numbered(0, 100_000)
    for _ in range(80):
        ring.write(block)
    assert sum(1 for _ in ring.drain()) == 80
    full_mb = resident_mb()
    ring.write(block)
    assert resident_mb() < full_mb - 50
    follow(ring.read(0), 0)
