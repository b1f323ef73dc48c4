"""The waveform archive: what it keeps, what gives way, and what it does when the disk refuses."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nptdms import TdmsFile

from daqd.acquisition import simulated
from daqd.config.settings import Settings
from daqd.errors import DaqdError, InputError
from daqd.monitor.monitor import Monitor
from daqd.outcome import Outcome, RunKey
from daqd.recordings import archivefile
from daqd.recordings.archived import ArchivedRun
from daqd.recordings.life import open_life
from daqd.recordings.quantised import as_codes
from daqd.signals import Gap, Snapshot, Stream
from daqd.storage.archive import Archive
from tests.disks import full_disk, public_folder, read_only
from tests.outcomes import RUN, START, result

STREAM = Stream("simulated", 25_608.19, ("x", "y"), (50.0, None), {"sensitivity": 100.0})
WHOLE, ROUTINE = 60_000, 20_480
ROUTINE_GB = 166_000e-9
QUIET, ABNORMAL = Outcome(), Outcome(abnormal=True)


def snapshot(seq):
    return Snapshot(
        np.random.default_rng(seq).normal(size=(2, WHOLE)).astype(np.float32), START + 60 * seq, 60
    )


def warning(seq, onset):
    return Outcome(events=(RUN.event(seq, START, "stage", "warning", "Vibration rose.", onset_seq=onset),))


def archive_in(folder, run=RUN, **settings):
    return Archive(folder, Settings(archive=settings), run, STREAM)


def feed(archive, seqs, outcomes=None):
    for seq in seqs:
        archive.keep(seq, snapshot(seq))
        archive.judged(seq, (outcomes or {}).get(seq, QUIET))
    return archive.drain_events()


def seqs(folder, *kinds, run=RUN):
    """Those kept as these kinds, each checked against what was fed."""
    archived = ArchivedRun(folder / run.name)
    found = [kept for kept in archived.entries() if kept.kind in kinds]
    for kept in found:
        expected = snapshot(kept.seq).samples[:, : ROUTINE if kept.kind == "routine" else WHOLE]
        np.testing.assert_array_equal(archived.read(kept.seq)[1].samples, expected)
    return [kept.seq for kept in found]


def used_gb(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.tdms")) / 1e9


def test_a_waveform_is_on_disk_before_it_is_judged_and_opens_in_nptdms(tmp_path):
    gaps = (Gap(START - 2, 2.0, "overrun", np.int64(51_216)),)
    archive_in(tmp_path).keep(0, replace(snapshot(0), gaps=gaps, flags={"y": "open"}))
    (path,) = (tmp_path / RUN.name).iterdir()
    channel = TdmsFile.read(path)["vibration"]["y"]
    np.testing.assert_array_equal(channel[:], snapshot(0).samples[1, :ROUTINE])
    assert (channel.properties["unit_string"], channel.properties["wf_increment"]) == ("g", 1 / 25_608.19)
    assert channel.properties["wf_start_time"] == np.datetime64(int(START), "s")
    stream, kept = ArchivedRun(path.parent).read(0)
    assert (stream, kept.time, kept.period_s, kept.gaps, kept.flags) == (
        STREAM,
        START,
        60,
        gaps,
        {"y": "open"},
    )


def test_a_packed_file_has_the_properties_that_labview_needs(tmp_path):
    counts = np.rint(100 * snapshot(0).samples) / 64
    archive_in(tmp_path, continuous=True).keep(0, replace(snapshot(0), samples=counts))
    (path,) = (tmp_path / RUN.name).iterdir()
    channel = TdmsFile.read(path)["vibration"]["x"]
    assert (channel.properties["wf_xname"], channel.properties["wf_xunit_string"]) == ("Time", "s")
    unsigned_32_bits = (7).to_bytes(4, "little")
    assert b"NI_Scale[0]_Linear_Input_Source" + unsigned_32_bits + b"\xff" * 4 in path.read_bytes()
    np.testing.assert_allclose(channel[:], counts[0], atol=1e-6)


def test_a_warning_keeps_whole_intervals_from_before_its_onset_to_after_it(tmp_path):
    feed(archive_in(tmp_path), range(12), {2: ABNORMAL, 6: ABNORMAL, 7: ABNORMAL, 8: warning(8, onset=6)})
    assert seqs(tmp_path, "capture") == [5, 6, 7, 8, 9]
    assert seqs(tmp_path, "whole") == [1, 2]
    assert seqs(tmp_path, "routine") == [0, 3, 4, 10, 11]
    assert len(list(tmp_path.rglob("*.tdms"))) == 12
    between = ArchivedRun(tmp_path / RUN.name).between(START + 60, START + 180)
    assert [kept.time - START for _, kept in between] == [60, 120, 180]


def test_a_capture_survives_a_restart(tmp_path):
    archive = archive_in(tmp_path)
    feed(archive, range(3))
    with archive.capturing("a noise", 3):
        archive.keep_unfinished(3, replace(snapshot(3), samples=snapshot(3).samples[:, :100]))
    (event,) = archive.drain_events()
    lengths = [kept.samples.shape[1] for _, kept in ArchivedRun(tmp_path / RUN.name).between(None, None)]
    assert (event.kind, lengths) == ("capture", [ROUTINE, ROUTINE, WHOLE, 100])
    feed(archive_in(tmp_path), range(3, 7))
    assert seqs(tmp_path, "capture") == [2, 3, 4]


def test_a_capture_reaches_a_trip_that_is_ahead_of_the_scoring(tmp_path):
    archive = archive_in(tmp_path)
    feed(archive, range(2))
    with archive.capturing("trip", 2):
        feed(archive, range(2, 4))
        archive.keep_unfinished(4, replace(snapshot(4), samples=snapshot(4).samples[:, :100]))
    feed(archive, range(4, 8))
    assert seqs(tmp_path, "capture") == [1, 2, 3, 4, 5]
    assert len(list(tmp_path.rglob("*.tdms"))) == 8


def test_a_capture_that_the_disk_refuses_is_not_confirmed(tmp_path):
    archive = archive_in(tmp_path)
    feed(archive, range(2))
    with full_disk(), pytest.raises(DaqdError, match="could not be written"), archive.capturing("a noise", 2):
        archive.keep_unfinished(2, snapshot(2))
    assert [event.level for event in archive.drain_events() if event.kind == "capture"] == ["warning"]


def test_a_few_whole_intervals_of_the_baseline_are_kept(tmp_path):
    archive = Archive(tmp_path, Settings(baseline={"snapshots": 10}), RUN, STREAM)
    learning = {n: Outcome(results=(result(n, baseline_progress=min((n + 1) / 10, 1)),)) for n in range(14)}
    feed(archive, range(14), learning)
    assert seqs(tmp_path, "baseline") == [0, 4, 8]


def test_a_seq_written_again_keeps_the_earlier_samples(tmp_path):
    for attempt in (5, 6):
        archive_in(tmp_path).keep(0, replace(snapshot(attempt), time=START))
    feed(archive_in(tmp_path), [0])
    assert seqs(tmp_path, "routine") == [0]
    for path, attempt in zip(sorted(tmp_path.rglob("*.unscored-*.tdms")), (5, 6), strict=True):
        np.testing.assert_array_equal(
            archivefile.read_waveform(path)[1], snapshot(attempt).samples[:, :ROUTINE]
        )


def test_the_budget_spans_runs_and_thins_the_old_but_never_a_capture(tmp_path):
    earlier = RunKey("earlier", "rig", "simulated")
    feed(archive_in(tmp_path, earlier), range(8), {3: warning(3, onset=3)})
    archive = archive_in(tmp_path, budget_gb=34 * ROUTINE_GB)
    (event,) = feed(archive, range(70))
    assert "thinned" in event.message
    assert (archive.problem, archive.losses) == (None, {})
    assert 32 * ROUTINE_GB < used_gb(tmp_path) <= 34 * ROUTINE_GB
    assert seqs(tmp_path, "capture", run=earlier) == [2, 3, 4]
    assert {0, 16, 32, *range(62, 70)} <= set(seqs(tmp_path, "routine"))
    assert not {1, 7} & {*seqs(tmp_path, "routine"), *seqs(tmp_path, "routine", run=earlier)}


def test_old_continuous_intervals_are_shortened_before_any_is_lost(tmp_path):
    feed(archive_in(tmp_path, continuous=True, budget_gb=24 * ROUTINE_GB), range(12))
    assert used_gb(tmp_path) <= 24 * ROUTINE_GB
    assert seqs(tmp_path, "routine") + seqs(tmp_path, "whole") == list(range(12))
    assert len(seqs(tmp_path, "whole")) >= 5


def test_a_budget_full_of_captures_is_reported_until_they_are_moved(tmp_path):
    earlier = RunKey("earlier", "rig", "simulated")
    feed(archive_in(tmp_path, earlier), range(3), {1: warning(1, onset=1)})
    archive = archive_in(tmp_path, budget_gb=9 * ROUTINE_GB)
    (event,) = feed(archive, range(2))
    assert (event.level, archive.losses) == ("warning", {"waveforms": 2})
    assert "archive.budget_gb" in archive.problem
    shutil.rmtree(tmp_path / "earlier")
    feed(archive, [2])
    assert (archive.problem, seqs(tmp_path, "routine")) == (None, [2])


def test_a_disk_that_something_else_fills_is_warned_of_early_and_costs_no_file(tmp_path, monkeypatch):
    disk = SimpleNamespace(total=100e9, free=10e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    earlier = RunKey("earlier", "rig", "simulated")
    feed(archive_in(tmp_path, earlier), range(5))
    archive, warned_gb = archive_in(tmp_path), []
    for seq, free_gb in enumerate([10, 5, 2.9, 2.8, 1.9, 1.8, 1.1, 0.9, 0.8, 0.7]):
        disk.free = free_gb * 1e9
        warnings = [event.message for event in feed(archive, [seq]) if event.level == "warning"]
        warned_gb += [free_gb for message in warnings if "is filling up" in message]
    assert warned_gb == [2.9, 1.9, 1.1]
    assert "nearly full" in archive.problem
    assert seqs(tmp_path, "routine", run=earlier) == list(range(5))
    assert seqs(tmp_path, "routine") == list(range(7))
    with archive.capturing("a capture may use the reserve", 10):
        pass
    assert seqs(tmp_path, "capture") == [9]


def test_the_warning_counts_what_the_journal_will_need(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=100e9, free=5e9))
    settings = Settings(snapshot={"interval_s": 0.1}, archive={"budget_gb": 0.1})
    (event,) = feed(Archive(tmp_path, settings, RUN, STREAM), [0])
    assert "need 15.7 GB in the next 3 days" in event.message


def test_a_file_of_the_user_in_the_archive_does_not_use_its_budget(tmp_path):
    (tmp_path / RUN.name).mkdir()
    (tmp_path / RUN.name / "video.mp4").write_bytes(bytes(2_000_000))
    assert feed(archive_in(tmp_path, budget_gb=6 * ROUTINE_GB), range(5)) == []
    assert seqs(tmp_path, "routine") == list(range(5))


@pytest.mark.parametrize("refusing", [lambda _: full_disk(), read_only], ids=["full", "read-only"])
def test_losses_are_counted_and_recording_resumes(refusing):
    with public_folder() as folder:
        archive = archive_in(folder)
        feed(archive, range(2))
        with refusing(folder / RUN.name):
            (event,) = feed(archive, range(2, 5))
        assert (event.kind, event.level, event.message) == ("storage", "warning", archive.problem)
        assert archive.losses == {"waveforms": 3}
        (event,) = feed(archive, range(5, 7))
        assert archive.problem is None
        assert "3 waveforms" in event.message
        assert seqs(folder, "routine") == [0, 1, 5, 6]
        assert len(list((folder / RUN.name).iterdir())) == 4


@pytest.mark.parametrize(
    "harm", [lambda b: b[:-9], lambda b: b[:-9] + b"x" + b[-8:], lambda b: b""], ids=["cut", "byte", "empty"]
)
def test_a_damaged_file_is_a_gap_in_replay_and_is_set_aside_by_the_daemon(tmp_path, harm):
    feed(archive_in(tmp_path), range(7))
    path = ArchivedRun(tmp_path / RUN.name).entries()[1].path
    path.write_bytes(damaged := harm(path.read_bytes()))
    (gap,) = [gap for kept in open_life(path.parent).snapshots() for gap in kept.gaps]
    assert (gap.start, gap.duration_s, path.name in gap.cause) == (START + 60, 60, True)
    archive = archive_in(tmp_path)
    (event,) = feed(archive, range(7, 10))
    assert "set aside" in event.message
    assert archive.losses == {"damaged_waveforms": 1}
    assert Path(f"{path}.damaged-1").read_bytes() == damaged


def test_a_newer_format_is_refused_and_left_alone(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(archivefile, "VIBRATION_ONLY_VERSION", 3)
        feed(archive_in(tmp_path), [0])
    with pytest.raises(InputError, match="format 3 is newer"):
        open_life(tmp_path / RUN.name)
    assert feed(archive_in(tmp_path), [1]) == []


def test_the_stored_sample_of_format_1_opens():
    life = open_life(Path(__file__).parents[1] / "formats/archive-1")
    (kept,) = life.snapshots()
    assert (life.stream.rate_hz, life.stream.channels, kept.samples.shape) == (25_600, ("ch1",), (1, 25_600))
    assert kept.samples.std() == pytest.approx(0.7, abs=0.3)


def test_a_fully_recorded_run_replays_to_the_live_numbers(tmp_path):
    settings = Settings(snapshot={"interval_s": 1}, baseline={"snapshots": 5}, archive={"continuous": True})
    stream, snapshots = simulated.snapshots(settings)
    archive, live = Archive(tmp_path, settings, RUN, stream), Monitor(settings, RUN, stream)
    outcomes = []
    for seq in range(12):
        archive.keep(seq, taken := next(snapshots))
        outcomes.append(live.step(taken))
        archive.judged(seq, outcomes[-1])
    assert used_gb(tmp_path) * 1e9 < 12 * taken.samples.nbytes * 0.52
    life = open_life(tmp_path / RUN.name)
    again = Monitor(Settings(**life.settings), RUN, life.stream)
    assert outcomes[-1].results[0].pi is not None
    for outcome, kept in zip(outcomes, life.snapshots(), strict=True):
        for first, second in zip(outcome.results, again.step(kept).results, strict=True):
            assert first.model_dump(exclude={"id"}) == second.model_dump(exclude={"id"})


@given(st.floats(1e-5, 1), st.sampled_from([0, 0.37, -12.5]), st.sampled_from([30, 500, 20_000]))
def test_any_linear_converter_packs_without_loss(slope, offset, spread):
    codes = np.random.default_rng(5).normal(0, spread, 30_000).round().clip(-32_768, 32_767)
    signal = ((codes + offset) * slope).astype(np.float32)
    packed = as_codes(signal)
    np.testing.assert_array_equal((packed.codes * packed.slope + packed.intercept).astype(np.float32), signal)


@pytest.mark.parametrize(
    "signal", [snapshot(0).samples[0], np.float32([0, 1, np.nan]), np.float32([0, 1, 1e6])]
)
def test_other_signals_are_not_packed(signal):
    assert as_codes(signal) is None
