import numpy as np
import pytest

from daqd.acquisition import reader as module
from daqd.acquisition.reader import Reader
from daqd.acquisition.source import Position
from daqd.errors import UnavailableError
from daqd.signals import Block, Stream

CAPACITY = 600
STREAM = Stream("ni", CAPACITY / module.RING_S, ("a",), (50.0,))


class Scripted:
    problem = None

    def __init__(self, live, counts, refusals=0):
        self.live, self.counts, self.refusals = live, list(counts), refusals

    def open(self, position):
        self.refusals -= 1
        if self.refusals >= 0:
            raise UnavailableError("plug it in")
        return STREAM

    def read(self):
        if not self.counts:
            raise EOFError
        return Block(np.zeros((1, self.counts.pop(0)), np.float32), 0.0, ends_snapshot=not self.live)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    for name in ("PAUSE_S", "FIRST_RETRY_S"):
        monkeypatch.setattr(module, name, 0)


def reader_of(source, checked):
    return Reader(source, Position(), lambda _, block: checked.append(block.samples.shape[1]))


def test_an_absent_device_is_a_problem_and_is_tried_again():
    reader = reader_of(Scripted(True, [], refusals=2), [])
    assert (reader.step(), reader.step(), reader.problem) == (True, True, "plug it in")
    assert (reader.step(), reader.problem, reader.opened[0]) == (True, None, STREAM)


def test_live_samples_are_all_checked_although_nobody_consumes_them():
    checked = []
    reader = reader_of(Scripted(True, [100] * 50), checked)
    while reader.step():
        pass
    assert (sum(checked), reader.opened[1].read(0).samples) == (5000, 5000 - CAPACITY)


def test_another_source_waits_for_the_consumer_even_with_snapshots_larger_than_the_ring():
    source = Scripted(False, [10, 10, 10, 10, 1500])
    reader, taken = reader_of(source, []), []
    for _ in range(20):
        reader.step()
    assert source.counts == [10, 1500]
    while reader.step() | bool(block := reader.opened[1].read(0)):
        taken += [(block.samples.shape[1], block.ends_snapshot)] if block else []
    assert taken == [(10, True)] * 4 + [(600, False), (600, False), (300, True)]
