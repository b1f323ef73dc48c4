"""Folders and long files as lives, and the replay source."""

import shutil
import threading
import time
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.acquisition.replay import ReplaySource
from daqd.acquisition.source import Position
from daqd.config.settings import Settings
from daqd.errors import ConfigError, InputError
from daqd.recordings.contents import Piece
from daqd.recordings.cutting import count_cuts, cut
from daqd.recordings.life import open_life

NOISE = np.random.default_rng(3).normal(0, 0.01, (200, 2))


def series(folder, names):
    """The mean of each file is its place in `names`."""
    for place, name in enumerate(names):
        np.savetxt(folder / name, NOISE + place, "%.4f", ",", header="h,v", comments="")
    return folder


def places(snapshots):
    return [round(float(snapshot.samples.mean())) for snapshot in snapshots if snapshot.samples.size]


def test_natural_order_and_stray_files(tmp_path):
    series(tmp_path, [f"{n}.csv" for n in range(1, 13)])
    for stray in ("readme.txt", "log.txt", ".DS_Store", "summary.csv"):
        (tmp_path / stray).write_text("1,2\n3,4\n")
    life = open_life(tmp_path, 25_600)
    snapshots = list(life.snapshots())
    assert places(snapshots) == list(range(12))
    assert [(s.time, s.period_s, s.gaps) for s in snapshots] == [(60.0 * n, 60.0, ()) for n in range(12)]
    assert (life.count, life.stream.channels) == (12, ("h", "v"))
    assert "log.txt and 1 more (not named like 1.csv); readme.txt (no recording" in life.notes[0]


@pytest.mark.parametrize("bad", [0, 3, 6])
@pytest.mark.parametrize("content", ["", "h,v\n0.1,0.2\n0.3,oops\n", "0.1\n-0.2\n0.3\n"])
def test_a_bad_file_is_a_gap(tmp_path, bad, content):
    series(tmp_path, [f"{n}.csv" for n in range(7)])
    (tmp_path / f"{bad}.csv").write_text(content)
    life = open_life(tmp_path, 25_600, interval_s=10)
    snapshots = list(life.snapshots())
    assert places(snapshots) == [n for n in range(7) if n != bad]
    assert all(s.time == 10 * places([s])[0] for s in snapshots if s.samples.size)
    ((number, gap),) = [(n, gap) for n, s in enumerate(snapshots) for gap in s.gaps]
    assert (number, gap.start, gap.duration_s) == (bad, 10 * bad, 10)
    assert f"skipped {bad}.csv" in gap.cause
    for again in (life, open_life(tmp_path, 25_600, interval_s=10)):
        assert [(s.time, s.gaps) for s in again.snapshots(3)] == [(s.time, s.gaps) for s in snapshots[3:]]


def test_a_hole_in_the_numbering_or_in_the_dates_is_a_gap(tmp_path):
    for name, form in (("numbers", "acc_{:05d}.csv"), ("dates", "2004.02.12.1{}.32.39")):
        (tmp_path / name).mkdir()
        series(tmp_path / name, [form.format(n) for n in (0, 1, 2, 3, 4, 7, 8)])
    for name, start, step in (("numbers", 0, 60), ("dates", 1_076_581_959, 3_600)):
        snapshots = list(open_life(tmp_path / name, 25_600).snapshots())
        assert [(s.time - start) / step for s in snapshots] == [0, 1, 2, 3, 4, 7, 8]
        assert [gap.duration_s for s in snapshots for gap in s.gaps] == [2 * step]


def test_time_never_goes_backwards(tmp_path):
    for n, start in enumerate([0, 10, 20, 30, -500, 50]):
        rows = np.column_stack([1.7e9 + start + np.arange(200) / 2_000, NOISE])
        np.savetxt(tmp_path / f"{n}.txt", rows, "%.6f")
    assert [s.time - 1.7e9 for s in open_life(tmp_path).snapshots()] == [0, 10, 20, 30, 40, 50]


def test_a_folder_that_is_no_life_says_why(tmp_path):
    (tmp_path / "2nd_test").mkdir()
    with pytest.raises(InputError, match="2nd_test"):
        open_life(tmp_path)
    series(tmp_path, [f"a{n}.csv" for n in range(4)])
    with pytest.raises(InputError, match="Add --rate"):
        open_life(tmp_path)
    series(tmp_path, [f"b{n}.csv" for n in range(4)])
    with pytest.raises(InputError, match="more than one series"):
        open_life(tmp_path, 1_000)


@pytest.mark.parametrize(
    ("length", "interval_s", "lengths"),
    [(500, None, [500]), (20_500, None, [10_000, 10_500]), (50_000, 2, [20_000, 20_000, 10_000])],
)
def test_one_file_is_cut(tmp_path, length, interval_s, lengths):
    signal = np.random.default_rng(4).normal(size=length).astype(np.float32)
    np.save(tmp_path / "long.npy", signal)
    life = open_life(tmp_path / "long.npy", 10_000, interval_s=interval_s)
    snapshots = list(life.snapshots())
    assert [s.samples.shape[1] for s in snapshots] == lengths
    assert [s.time for s in snapshots] == [n * (interval_s or 1) for n in range(life.count)]
    np.testing.assert_array_equal(np.hstack([s.samples[0] for s in snapshots]), signal)


@pytest.mark.parametrize(("interval_s", "gaps"), [(1, [59.9, 59.9]), (60, [])])
def test_no_snapshot_spans_a_jump_in_the_time_column(tmp_path, interval_s, gaps):
    times = np.add.outer([0, 60, 120], np.arange(200) / 2_000).ravel()
    np.savetxt(tmp_path / "a.txt", np.column_stack([times, np.tile(NOISE, (3, 1))]), "%.6f")
    snapshots = list(open_life(tmp_path / "a.txt", interval_s=interval_s).snapshots())
    assert [(round(s.time, 6), s.samples.shape) for s in snapshots] == [(t, (2, 200)) for t in (0, 60, 120)]
    assert [gap.duration_s for s in snapshots for gap in s.gaps] == pytest.approx(gaps)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=9), st.integers(1, 60))
def test_cutting_loses_and_repeats_nothing(lengths, size):
    whole = np.arange(sum(lengths), dtype=np.float32)[None]
    cuts = list(cut(map(Piece, np.hsplit(whole, np.cumsum(lengths)[:-1])), size))
    assert len(cuts) == count_cuts(whole.size, size)
    np.testing.assert_array_equal(np.hstack([piece.samples for piece in cuts]), whole)


def test_closing_early_leaves_no_thread(tmp_path):
    snapshots = open_life(series(tmp_path, [f"{n}.csv" for n in range(80)]), 1_000).snapshots()
    next(snapshots)
    snapshots.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("read-ahead")]


def test_ims_agrees_with_numpy(data):
    life = open_life(data / "ims/2nd_test", 20_480)
    (first,) = islice(life.snapshots(), 1)
    assert (life.count, first.time, first.period_s) == (984, 1_076_581_959, 600)
    expected = np.loadtxt(data / "ims/2nd_test/2004.02.12.10.32.39", np.float32).T
    np.testing.assert_array_equal(first.samples, expected)


@pytest.mark.parametrize(("bearing", "first", "delimiter"), [("1_1", 2_119, ","), ("1_4", 1, ";")])
def test_an_untouched_femto_folder_needs_no_options(data, tmp_path, bearing, first, delimiter):
    names = [f"acc_{n:05d}.csv" for n in range(first - 3 * (first > 1), first + 8)]
    for name in names:
        shutil.copy(data / f"femto/Bearing{bearing}" / name, tmp_path)
        (tmp_path / name.replace("acc", "temp")).write_text("9,39,39,5,70.1\n9,39,39,6,70.2\n")
    life = open_life(tmp_path)
    assert (life.stream.rate_hz, life.stream.channels) == (25_600, ("ch5", "ch6"))
    for n, (name, snapshot) in enumerate(zip(names, life.snapshots(), strict=True)):
        assert (snapshot.time, snapshot.gaps) == (10 * n, ())
        expected = np.loadtxt(tmp_path / name, np.float32, delimiter=delimiter).T[4:]
        np.testing.assert_array_equal(snapshot.samples, expected)


def blocks(position, **replay):
    source = ReplaySource(Settings(source="replay", replay=replay))
    source.open(position)
    taken = []
    with pytest.raises(EOFError):
        while True:
            taken += filter(None, [source.read()])
    source.close()
    return taken


def test_the_source_resumes_and_keeps_its_pace(tmp_path):
    series(tmp_path, [f"{n}.csv" for n in range(7)])
    for bad in (3, 4):
        (tmp_path / f"{bad}.csv").write_text("")
    began = time.monotonic()
    taken = blocks(Position(2, 120.0), path=tmp_path, rate_hz=1_000, channels=[2], speed=1_200)
    assert time.monotonic() - began >= 0.2
    assert places(taken) == [2, 5, 6]
    assert [(b.samples.shape, b.ends_snapshot, b.period_s) for b in taken] == [((1, 200), True, 60)] * 3
    assert (taken[1].gap.start, taken[1].gap.duration_s) == (180, 120)


def test_the_source_names_the_setting_to_add(tmp_path):
    with pytest.raises(ConfigError, match=r"replay\.path"):
        blocks(Position())
    with pytest.raises(ConfigError, match=r"Add --rate HZ\n.*--rate is replay\.rate_hz"):
        blocks(Position(), path=series(tmp_path, ["1.csv"]))
