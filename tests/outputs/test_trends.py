"""Thinning for plots, against the values that were thinned."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from daqd.dsp.spectrum import spectrum
from daqd.outcome import Outcome
from daqd.outputs.buckets import BUCKETS
from daqd.outputs.process_trends import ProcessTrends
from daqd.outputs.traces import POINTS, spectrum_trace, thinned, velocity_trace
from daqd.outputs.trends import Trends
from daqd.payloads import Process, Reading, moment
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.outcomes import RUN, START, result, warning

COUNT = 5000
RMS_G = np.random.default_rng(0).lognormal(size=COUNT)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Channel y is added half-way."""
    path = tmp_path_factory.mktemp("trends") / "journal.sqlite"
    results = [
        result(seq, rms_g=RMS_G[seq], baseline_progress=min((seq + 1) / 296, 1)) for seq in range(COUNT)
    ]
    results += [result(seq, "y", baseline_progress=1) for seq in range(COUNT // 2, COUNT)]
    with Journal(path, durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        journal.commit(RUN, Outcome(results=tuple(results)))
    return Run.open(path.parent)


def trends_of(run, *ends, first=0):
    trends = Trends(run, first)
    for end in ends:
        trends.extend(end)
    return trends


@pytest.mark.parametrize("ends", [(COUNT,), (1, 1023, 1025, 2049, 100, 4999, COUNT)])
def test_each_bucket_keeps_its_extremes_however_the_run_arrives(run, ends):
    trends = trends_of(run, *ends)
    buckets, points = RMS_G.reshape(-1, 8), trends.line("x", "rms_g").reshape(-1, 2)
    assert len(points) <= BUCKETS
    assert np.array_equal(np.sort(points), np.column_stack([buckets.min(axis=1), buckets.max(axis=1)]))
    assert trends.axis()[[0, -1]].tolist() == [START, START + 60 * (COUNT - 1)]
    assert np.array_equal(np.isnan(trends.line("y", "rms_g")), trends.axis("seq") < COUNT // 2 - 4)


def test_a_zoom_shows_every_result(run):
    assert np.array_equal(trends_of(run, 3500, first=3000).line("x", "rms_g"), RMS_G[3000:3500])


def test_each_point_names_the_snapshot_whose_value_it_shows(run):
    seqs, times, values = trends_of(run, 100, COUNT).points("x", "rms_g")
    assert np.array_equal(values, RMS_G[seqs.astype(int)])
    assert np.array_equal(times, START + 60 * seqs)


@pytest.mark.parametrize("count", [16, 1024])
def test_lines_break_at_a_gap_and_each_value_stays_on_its_own_side(tmp_path, count):
    """A day is lost before snapshot 101, a fifth of a second before 50, and the results of 160 to 175."""
    with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        for seq in (*range(160), *range(176, 200)):
            time, lost_s = START + 60 * seq + 86_400 * (seq > 100), {50: 0.2, 101: 86_400}.get(seq)
            gaps = (
                [RUN.event(seq, time - lost_s, "gap", "warning", "Lost.", duration_s=lost_s)]
                if lost_s
                else []
            )
            place = {"seq": seq, "time": moment(time)}
            scored = result(seq, rms_g=RMS_G[seq]).model_copy(update=place)
            oil = {"oil": Reading(kind="temperature", unit="°C", sensor="ok", value=RMS_G[seq])}
            process = Process(rig=RUN.rig, run=RUN.name, source=RUN.source, readings=oil, **place)
            journal.commit(RUN, Outcome(results=(scored,), events=tuple(gaps), process=process))
    stored = Run.open(tmp_path)
    trends, process = Trends(stored, bucket_count=count), ProcessTrends(stored, bucket_count=count)
    for end in (60, 102, 170, 200):
        trends.extend(end)
        process.extend(end)
    line, seqs = trends.line("x", "rms_g"), trends.axis("seq")
    assert seqs[np.isnan(line)].tolist() == [100.5, 159.5]
    assert np.all(np.diff(trends.axis()) > 0)
    assert set(line[seqs <= 100]) <= set(RMS_G[:101]) and not set(line[seqs > 101]) & set(RMS_G[:101])
    assert np.array_equal(process.plots(seqs)["Temperature", "°C"]["oil"], line, equal_nan=True)


def test_marks(run):
    gap = RUN.event(9, START + 5, "gap", "warning", "Lost.", duration_s=30)
    events = [gap, warning(10, level="info"), warning(20, level="alarm")]
    assert trends_of(run, COUNT).marks(events) == [
        ("baseline", START, START + 60 * 295),
        ("gap", START + 5, START + 35),
        ("alarm", START + 1200, START + 1200),
    ]


@given(st.integers(1, 50_000), st.integers(0, 1000))
def test_a_thinned_series_is_made_of_its_own_points_with_both_extremes(length, seed):
    values = np.random.default_rng(seed).standard_cauchy(length)
    x, y = thinned(values, 0.5)
    assert len(x) <= POINTS and np.all(np.diff(x) > 0)
    assert np.array_equal(y, values[(2 * x).astype(int)])
    assert (y.min(), y.max()) == (values.min(), values.max())


def test_the_spectrum_agrees_with_welch():
    noise = signal.lfilter([1, 0.5], 1, np.random.default_rng(0).normal(size=1_000_000))
    hz, level_db = spectrum_trace(spectrum(noise, 25_600))
    reference = np.interp(hz, *signal.welch(noise, 25_600, nperseg=1024))
    assert np.abs(level_db - 10 * np.log10(reference))[2:-2].max() < 0.6


@given(st.floats(100, 12_000), st.floats(20, 700))
def test_a_zoomed_spectrum_keeps_a_tone_s_power_and_place(tone_hz, reach_hz):
    tone = np.sqrt(2) * np.sin(2 * np.pi * tone_hz * np.arange(51_200) / 25_600)
    hz, level_db = spectrum_trace(spectrum(tone, 25_600), limits=(tone_hz - reach_hz, tone_hz + reach_hz))
    assert hz[level_db.argmax()] == pytest.approx(tone_hz, abs=hz[1] - hz[0])
    assert (10 ** (level_db / 10)).sum() * (hz[1] - hz[0]) == pytest.approx(1, rel=0.01)


def test_the_velocity_spectrum_agrees_with_a_periodogram():
    seconds = np.arange(25_600) / 25_600
    noisy = np.sin(2 * np.pi * 100 * seconds) + np.random.default_rng(0).normal(0, 0.01, len(seconds))
    hz, mm_s = velocity_trace(spectrum(noisy, 25_600), 10)
    _, power = signal.periodogram(noisy, 25_600, "hann", scaling="spectrum")
    assert (hz[0], mm_s.max()) == (10, pytest.approx(11.04, abs=0.02))  # 1 g at its peak, at 100 Hz.
    assert mm_s == pytest.approx(9806.65 * np.sqrt(power[hz.astype(int)]) / (2 * np.pi * hz), abs=0.01)
