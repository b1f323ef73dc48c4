import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from daqd.monitor.monitor import Monitor
from daqd.service import replay_pool
from daqd.service.process_pool import ProcessPool
from daqd.service.replay import Replay, ReplayOptions
from tests.impacts import damaged

MODULE = "daqd.service.file_extraction"
OPTIONS = ReplayOptions(rate=12_000, rpm=1752, bearing="6205", baseline=8, interval=60)


@dataclass
class SlowInParent:
    """Until a child has left its mark, the parent dawdles, so that the child is sure to get some tasks."""

    function: object
    parent: int
    mark: object
    fails: bool = False

    def __call__(self, task):
        if os.getpid() != self.parent:
            self.mark.touch()
            assert not self.fails
        deadline = time.monotonic() + 30
        while not self.mark.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        return self.function(task)


class SharingPool(ProcessPool):
    def map(self, function, tasks):
        return super().map(SlowInParent(function, os.getpid(), self.mark, self.fails), tasks)


def sharing_pool(tmp_path, monkeypatch, fails=False):
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    pool = SharingPool(1, MODULE)
    pool.mark, pool.fails = tmp_path / "mark", fails
    return pool


def on_one_core(replay):
    monitor = Monitor(replay.settings, replay.run, replay.life.stream)
    return published(monitor.step(snapshot) for snapshot in replay.life.snapshots())


def published(outcomes):
    return [entry.model_dump_json() for outcome in outcomes for entry in (*outcome.results, *outcome.events)]


def test_children_give_the_results_of_one_core_with_bad_and_missing_files(tmp_path, monkeypatch):
    (life := tmp_path / "life").mkdir()
    for number in set(range(60)) - {33}:
        signals = [
            damaged(part, 1, 12_000, seed=number) for part in ("none", "outer" if number > 40 else "none")
        ]
        np.save(life / f"{number}.npy", np.column_stack(signals).astype(np.float32))
    for number in 25, 59:
        (life / f"{number}.npy").write_bytes(b"\x93NUMPY broken")
    pool = sharing_pool(tmp_path, monkeypatch)
    shared = published(Replay(life, OPTIONS).outcomes(pool))
    assert pool.mark.exists()
    assert shared == on_one_core(Replay(life, OPTIONS))
    assert '"fault":"outer"' in "".join(shared) and "skipped 59.npy" in "".join(shared)


def test_threads_give_the_results_of_one_core(tmp_path):
    signals = [damaged(part, 30, 12_000, seed=seed) for seed, part in enumerate(["inner", "none", "ball"])]
    np.save(tmp_path / "long.npy", np.column_stack(signals).astype(np.float32))
    options = ReplayOptions(rate=12_000, rpm=1752, bearing="6205", interval=10)
    assert published(Replay(tmp_path / "long.npy", options).outcomes()) == on_one_core(
        Replay(tmp_path / "long.npy", options)
    )


def test_the_parent_does_the_tasks_of_a_child_that_fails(tmp_path, monkeypatch):
    with sharing_pool(tmp_path, monkeypatch, fails=True) as pool:
        assert list(pool.map(abs, range(-100, 0))) == list(range(100, 0, -1))
    assert pool.mark.exists()


@pytest.mark.parametrize(("files", "cores", "children"), [(20, 8, 0), (250, 8, 2), (250, 2, 1), (250, 1, 0)])
def test_only_a_long_series_is_worth_children(tmp_path, monkeypatch, files, cores, children):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    monkeypatch.setattr(replay_pool, "ProcessPool", lambda count, _: count)
    for number in range(files):
        (tmp_path / f"{number}.csv").touch()
    assert replay_pool.pool_for(tmp_path) == children
    assert replay_pool.pool_for(tmp_path / "0.csv") == 0
