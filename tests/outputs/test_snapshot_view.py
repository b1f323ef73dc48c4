"""What the page is given of a past snapshot and of the spectrogram, against what was stored."""

import base64
import io
import wave
from contextlib import closing

import numpy as np
import pytest

from daqd.diagnosis.envelope_spectrum import envelope_spectrum
from daqd.dsp.tacho import pulse_times
from daqd.errors import InputError
from daqd.outcome import Outcome
from daqd.outputs.buckets import Buckets
from daqd.outputs.spectrogram import Spectrogram
from daqd.outputs.web.baseline import baseline_snapshots
from daqd.outputs.web.views import Views
from daqd.outputs.web.waveforms import ArchivedWaveforms
from daqd.recordings.archivefile import ArchiveEntry, Label, write_waveform
from daqd.signals import ProcessChannel, Snapshot, Stream
from daqd.storage.channel_samples import read_channel
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.outcomes import RUN, START, result
from tests.short_life import ShortLife


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    life = ShortLife(tmp_path_factory.mktemp("life")).archive([3, 9, 50, 60])
    with closing(Views(life.settings.state_dir, ArchivedWaveforms())) as life.views:
        yield life


def test_the_envelope_and_its_cursors_are_those_of_the_diagnosis(life):
    answer, scored = life.views.snapshot(None, "ch1", 50, None, {}), life.stored.result("ch1", 50)
    expected = envelope_spectrum(life.snapshots[50].samples[0], life.stream.rate_hz, scored.point_rpm, "6307")
    (hz, depth), (_, baseline) = answer["spectra"]["envelope"], answer["baseline"]["envelope"]
    assert depth == pytest.approx(100 * expected.depth[: len(depth)], rel=1e-3, abs=1e-3)
    assert answer["rates_hz"] == {"shaft": expected.shaft_hz} | expected.rates_hz
    assert hz[np.argmax(depth)] == pytest.approx(answer["rates_hz"]["outer"], rel=0.02)
    assert answer["baseline_seq"] == 9 and max(baseline) < max(depth) / 3


@pytest.mark.parametrize("is_connected", [True, False])
def test_a_changing_speed_is_shown_in_orders_by_its_tachometer(tmp_path, is_connected):
    """The speed swings by a quarter. Without the tachometer's pulses there is still a plot."""
    seconds = np.arange(51_200) / 25_600
    turns = 35 * seconds + np.sin(2 * np.pi * 1.5 * seconds)
    noise = np.random.default_rng(0).standard_normal(len(seconds)) * (1 + 4 * (3.077 * turns % 1 < 0.1))
    stream = Stream("ni", 25_600, ("x",), (None,), process=(ProcessChannel("t", "tacho", "V", pulses=2),))
    snapshot = Snapshot(np.float32([noise, is_connected * (2 * turns % 1 < 0.5)]), START, 2)
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, '{"machine": {"bearing": "6307"}}', START)
        journal.commit(RUN, Outcome((result(0, samples=len(seconds), rpm=2100),)))
    answer = Views(tmp_path, ArchivedWaveforms(lambda: (stream, snapshot))).snapshot(None, "x", 0, None, {})
    hz, depth = answer["spectra"]["envelope"]
    assert (max(depth) > 50) == is_connected
    if is_connected:
        assert hz[np.argmax(depth)] / answer["rates_hz"]["shaft"] == pytest.approx(3.077, abs=0.05)


def test_the_sound_is_the_channel_s_samples(life):
    with wave.open(io.BytesIO(life.views.sound(None, "ch2", 60))) as sound:
        assert (sound.getnchannels(), sound.getframerate()) == (1, 25_600)
        heard = np.frombuffer(sound.readframes(10**6), np.int16)
    assert np.corrcoef(heard, life.snapshots[60].samples[1])[0, 1] > 0.9999
    assert 29_000 < np.abs(heard).max() <= 30_000


def test_the_bands_add_up_to_the_rms_and_the_spectrogram_is_level_in_the_baseline(life):
    answer = life.views.trends(None, "ch2", None)
    plots = {plot["id"]: np.array([line["values"] for line in plot["lines"]]) for plot in answer["plots"]}
    assert np.linalg.norm(plots["bands"], axis=0) == pytest.approx(plots["rms_g"][1], rel=0.08, nan_ok=True)
    rises_db = np.frombuffer(base64.b64decode(answer["spectrogram"]["half_db"]), np.int8).reshape(-1, 128) / 2
    assert np.abs(np.median(rises_db[:20], axis=0)).max() <= 0.5 < rises_db[-1].max()


def test_the_spectrogram_keeps_each_bucket_s_greatest_level_as_the_run_grows(life):
    spectrogram = Spectrogram(life.stored, "ch1", 12_800)
    for end in (5, 9, 24):
        spectrogram.extend(end, Buckets(0, end, (), count=4))
    stored = life.stored.spectra("ch1", 0, 23).bands_db
    assert np.array_equal(spectrogram.levels_db, stored.reshape(3, 8, -1).max(axis=1))


def test_the_baseline_is_that_of_the_same_operating_point_and_the_same_learning(tmp_path):
    steps = [("slow", n / 4) for n in range(1, 5)] + [("fast", n / 4) for n in range(1, 5)]
    steps += [("slow", 1)] * 2 + [("slow", n / 4) for n in range(1, 5)] + [("slow", 1)]
    results = [result(seq, condition=at, baseline_progress=done) for seq, (at, done) in enumerate(steps)]
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        journal.commit(RUN, Outcome(tuple(results)))
    found = [
        [each.seq for each in baseline_snapshots(Run.open(tmp_path), results[seq])] for seq in (4, 9, 14)
    ]
    assert found == [[5, 4, 6, 7], [1, 0, 2, 3], [11, 10, 12, 13]]


def test_one_channel_of_a_packed_file_is_read_exactly_and_damage_anywhere_is_found(tmp_path):
    samples = np.float32(np.random.default_rng(0).integers(-999, 999, (3, 30_000)) / 64)
    stream = Stream(
        "ni", 25_600, ("a", "b"), (50, 50), process=(ProcessChannel("t", "tacho", "V", pulses=1),)
    )
    label = Label(rig="r", run="r", seq=1, stream=stream, time=0, period_s=1, gaps=(), flags={}, settings={})
    entry = ArchiveEntry(1, 0, "whole", tmp_path)
    with entry.path.open("wb") as file:
        write_waveform(file, label, samples)
    read = read_channel(entry, "b")
    assert np.array_equal(read.tacho[1], pulse_times(samples[2], 25_600, 1))
    assert np.array_equal(read.signal, samples[1]) and read_channel(entry, "t") is None
    stored = bytearray(entry.path.read_bytes())
    stored[-150_000] ^= 1
    entry.path.write_bytes(stored)
    with pytest.raises(InputError, match="checksum"):
        read_channel(entry, "b")
