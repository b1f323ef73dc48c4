"""The simulator's physics, measured with NumPy and SciPy alone, and its source."""

import itertools
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from daqd.acquisition import simulated
from daqd.acquisition.simulated import SimulatedSource, snapshots
from daqd.acquisition.source import Position
from daqd.config.settings import Settings
from daqd.errors import ConfigError
from daqd.simulator.incidents import incidents
from daqd.simulator.rig import Rig
from tests.sources import blocks

RATE_HZ = 25_600


def settings(samples=20_480, interval_s=60, more=(), **simulator):
    snapshot = {"samples": samples, "interval_s": interval_s}
    return Settings.model_validate({"simulator": simulator, "snapshot": snapshot, **dict(more)})


def at(minute, **scenario):
    return next(snapshots(settings(**scenario), minute)[1])


def features(minute, seed):
    """RMS, then SF1 to SF10, of the first channel over five minutes."""
    rows = []
    for snapshot in itertools.islice(snapshots(settings(seed=seed), minute)[1], 5):
        hankel = np.lib.stride_tricks.sliding_window_view(snapshot.samples[0].astype(float), 10)
        rows.append([snapshot.samples[0].std(), *np.linalg.svd(hankel, compute_uv=False)])
    return np.mean(rows, axis=0)


def envelope(samples):
    band = signal.sosfilt(signal.butter(4, 6_000, "high", fs=RATE_HZ, output="sos"), samples)
    return signal.periodogram(np.abs(signal.hilbert(band)), RATE_HZ, "hann")


def strongest(hz, power, low, high):
    within = (hz > low) & (hz < high)
    return hz[within][power[within].argmax()], power[within].max() / np.median(power[within])


@pytest.mark.parametrize("seed", range(3))
def test_the_default_life_is_the_papers(seed):
    onset, failure, collapse = (
        features(minute, seed) / features(minute - 5, seed) for minute in (1295, 2304, 2337)
    )
    assert onset[0] < 1.1
    assert onset[1] < 1.07
    assert onset[6:].min() > 1.3
    assert failure[0] > 1.8
    assert failure[1:6].min() > 1
    assert failure[6:].max() < 0.9
    assert collapse[0] > 1.6
    assert len(list(snapshots(settings(), 2_460)[1])) == 9


@pytest.mark.parametrize(
    ("part", "hz", "sideband_hz"),
    [("outer", 153.87, None), ("inner", 246.13, 50), ("ball", 205.23, 19.23), ("cage", 19.23, None)],
)
def test_each_fault_strikes_at_its_own_rate(part, hz, sideband_hz):
    fault = {"part": part, "onset_minute": 0, "channel": "ch2"}
    samples = at(3, samples=8 * RATE_HZ, fault=fault, speed_error_percent=0).samples
    spectrum = envelope(samples[1])
    found_hz, prominence = strongest(*spectrum, 0.93 * hz, 1.07 * hz)
    assert found_hz == pytest.approx(hz, rel=0.012)
    assert prominence > 100
    if sideband_hz:
        side_hz, prominence = strongest(*spectrum, found_hz + 0.6 * sideband_hz, found_hz + 1.4 * sideband_hz)
        assert side_hz - found_hz == pytest.approx(sideband_hz, rel=0.02)
        assert prominence > 50
    assert strongest(*envelope(samples[0]), 0.93 * hz, 1.07 * hz)[1] < prominence / 3


def test_a_healthy_life_stays_healthy_but_not_constant():
    life = [at(minute, fault={"part": "none"}).samples for minute in range(0, 2_469, 100)]
    levels = np.std(life, axis=2)
    assert 1.05 < (levels.max(axis=0) / levels.min(axis=0)).min() < 1.5
    assert stats.kurtosis(life, axis=2, fisher=False).max() < 3.5


def test_the_shaft_turns_at_its_true_speed():
    samples = at(5, samples=8 * RATE_HZ, speed_error_percent=3, more={"machine": {"rpm": 1_800}}).samples
    assert strongest(*signal.periodogram(samples[0], RATE_HZ), 20, 40)[0] == pytest.approx(30.9, rel=0.01)


def test_samples_are_twelve_bit_and_clip():
    samples = at(1, incidents=[{"kind": "level", "minute": 1, "factor": 100}]).samples
    counts = samples / np.float32(50 / 2_048)
    assert (counts.min(), counts.max()) == (-2_048, 2_047)
    np.testing.assert_array_equal(counts, np.rint(counts))


def test_a_stop_has_its_ramps():
    stop = {"kind": "stop", "minute": 1, "minutes": 2}
    life = snapshots(settings(4_096, 10, minutes=4, incidents=[stop]))[1]
    levels = np.array([snapshot.samples.std() for snapshot in life])
    assert np.all(np.diff(levels[6:11]) < -0.05)
    assert levels[10:18].max() < 0.02
    assert levels[18] < levels[19] < levels[20] > 0.9 * levels[5]


def test_a_knock_reaches_the_neighbours_weakly():
    knock = {"kind": "knock", "minute": 1.005, "channel": "ch1", "factor": 30}
    samples = np.abs(at(1, incidents=[knock]).samples)
    assert samples[0].argmax() == pytest.approx(0.3 * RATE_HZ, abs=0.003 * RATE_HZ)
    assert samples[0].max() > 15 > samples[1].max() > samples[2].max()


@pytest.mark.parametrize(
    ("kind", "shows"),
    [
        ("flat", lambda x: not x.any()),
        ("open", lambda x: x[0] > 49 and np.diff(x).std() < 0.05),
        ("short", lambda x: x[0] == -50 and np.diff(x).std() < 0.05),
        ("clipping", lambda x: np.mean(np.abs(x) > 49.9) > 0.01),
        ("settling", lambda x: x[:1_000].mean() > x[-1_000:].mean() + 0.5 > 10),
        ("nonfinite", lambda x: np.isnan(x).any()),
    ],
)
def test_a_sensor_fault_spoils_its_own_channel_and_minutes(kind, shows):
    incident = {"kind": kind, "minute": 2, "channel": "ch2"}
    spoiled = at(2, incidents=[incident])
    assert shows(spoiled.samples[1])
    assert spoiled.flags == ({"ch2": kind} if kind in ("open", "short") else {})
    np.testing.assert_array_equal(spoiled.samples[[0, 2]], at(2).samples[[0, 2]])
    np.testing.assert_array_equal(at(3, incidents=[incident]).samples, at(3).samples)


def test_an_eventful_life_is_seeded_and_keeps_to_the_configured_speeds():
    lives = [
        incidents(settings(eventful=True, seed=n, more={"machine": {"rpm": [3e3, 2e3]}})) for n in (1, 1, 2)
    ]
    assert lives[0] == lives[1] != lives[2]
    assert {incident.kind for incident in lives[0]} == {"stop", "speed", "knock"}
    assert {incident.rpm for incident in lives[0]} == {None, 3_000, 2_000}


def test_an_unknown_channel_is_refused():
    with pytest.raises(ConfigError, match="no channel ch9; the accelerometers are ch1"):
        snapshots(settings(incidents=[{"kind": "flat", "minute": 1, "channel": "ch9"}]))


@given(st.integers(1, 12), st.floats(1_000, 204_800), st.integers(0, 2**35), st.integers(1, 5_000))
def test_a_sample_does_not_depend_on_where_the_stretch_began(channels, rate_hz, first, cut):
    more = {"channels": [{"name": f"c{n}"} for n in range(channels)]}
    rig = Rig(settings(more=more, eventful=True, minutes=300, fault={"part": "none"}), rate_hz)
    whole = rig.samples(first, 6_000)
    assert whole.shape == (channels, 6_000)
    np.testing.assert_allclose(rig.samples(first + cut, 6_000 - cut), whole[:, cut:], atol=0.05)


GAPS = st.lists(st.tuples(st.floats(0, 0.2), st.floats(0.001, 0.05)), max_size=4)


@given(GAPS, st.integers(0, 8))
def test_gaps_and_snapshots_tile_the_life_from_any_start(gaps, start):
    script = [{"kind": "gap", "minute": minute, "minutes": minutes} for minute, minutes in gaps]
    scenario = settings(None, 1, {"rate_hz": 1_000}, minutes=0.3, incidents=script)
    life, now = list(snapshots(scenario)[1]), 0
    for snapshot in life:
        for gap in snapshot.gaps:
            assert gap.start == pytest.approx(now / 1_000)
            now += gap.samples
        assert snapshot.time == pytest.approx(now / 1_000)
        now += snapshot.samples.shape[1]
    assert now == 18_000
    resumed = snapshots(scenario, start)[1]
    assert [(each.time, each.gaps) for each in resumed] == [(each.time, each.gaps) for each in life[start:]]


@pytest.mark.parametrize("speed", [20, 1e9])
def test_the_source_resumes_exactly_at_any_pace(speed):
    scenario = settings(None, 3, speed=speed, minutes=0.2)
    source = SimulatedSource(scenario)
    assert source.open(Position(2, 5_000.0)).source == "simulated"
    read = list(blocks(source))
    expected = np.hstack([snapshot.samples for snapshot in snapshots(scenario, 2)[1]])
    np.testing.assert_array_equal(np.hstack([block.samples for block in read]), expected)
    assert read[0].time == 5_000
    ends = [block.time + block.samples.shape[1] / RATE_HZ for block in read if block.ends_snapshot]
    assert ends == pytest.approx([5_003, 5_006])


def test_real_time_comes_in_tenths_of_a_second_and_waits_in_short_steps(monkeypatch):
    class Clock:
        now, time = 0.0, time.time

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            assert seconds <= 1
            self.now += seconds

    monkeypatch.setattr(simulated, "time", clock := Clock())
    source = SimulatedSource(settings(minutes=2))
    source.open(Position())
    arrivals = [clock.now for _ in blocks(source)]
    assert arrivals == pytest.approx([minute * 60 + n / 10 for minute in (0, 1) for n in range(1, 9)])


KINDS = ["stop", "knock", "level", "flat", "open", "short", "clipping", "settling"]
WHEN = {"minute": st.floats(0, 0.2), "minutes": st.floats(0.0001, 100_000)}
INCIDENTS = st.one_of(
    st.fixed_dictionaries({"kind": st.sampled_from(KINDS), **WHEN}),
    st.fixed_dictionaries({"kind": st.just("speed"), "rpm": st.floats(0.001, 100_000), **WHEN}),
)


@given(st.lists(INCIDENTS, max_size=6), st.floats(1, 100_000), st.sampled_from(["inner", "ball", "cage"]))
def test_any_scenario_gives_samples_within_the_range(script, rpm, part):
    fault = {"part": part, "onset_minute": 0.05, "failure_minute": 0.1, "collapse_minute": 0}
    more = {"rate_hz": 2_000, "machine": {"rpm": rpm}}
    for snapshot in snapshots(settings(None, 5, more, minutes=0.25, fault=fault, incidents=script))[1]:
        assert np.abs(snapshot.samples).max() <= 50
