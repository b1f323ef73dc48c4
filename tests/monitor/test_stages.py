import numpy as np
import pytest

from tests.monitor.rigs import Bench, healthy, simulated


def test_learning_shows_progress_and_scores_early():
    bench = Bench(baseline=30).run(35)
    assert bench.column("stage") == ["learning"] * 30 + ["normal"] * 5
    assert [pi is None for pi in bench.column("pi")] == [True] * 10 + [False] * 25
    assert bench.column("baseline_progress")[14] == 0.5
    assert bench.column("running_hours")[29] == 0.5
    assert not any(bench.column("baseline_late"))


def test_a_weak_step_warns_at_its_third_snapshot_and_names_its_sensor_and_band():
    bench = healthy(100).run(5, hiss=[0, 0.03])
    [event] = bench.said("stage")
    assert (event.seq, event.onset_seq, event.level, event.stage) == (102, 100, "warning", "degraded")
    assert event.channel == event.first_channel == event.strongest_channel == "ch2"
    assert (event.code, event.detector, event.unit) == ("warning", "band_step", "dB re 1 g")
    assert 8_000 <= event.band_low_hz == event.band_high_hz - 800
    assert event.reference < event.threshold < event.value
    assert f"kHz band is {event.value - event.reference:.1f} dB above its level 40 min ago" in event.message
    assert bench.column("rms_g", "ch2")[-1] < 1.1 * np.mean(bench.column("rms_g", "ch2")[:100])
    assert bench.abnormal[99:104] == [False, True, True, False, False]
    assert bench.column("stage")[-1] == "normal"


def test_first_and_strongest_sensor_can_differ():
    bench = healthy(100).run(5, hiss=[0.03, 0]).run(3, hiss=[0.03, 0.1])
    event = bench.said("stage")[-1]
    assert (event.first_channel, event.strongest_channel) == ("ch1", "ch2")


def test_knocks_drift_and_getting_quieter_raise_nothing():
    bench = Bench()
    for seq in range(300):
        samples = bench.signal(gain=(0.6 + 0.4 * np.exp(-seq / 60)) * (1 + 0.05 * np.sin(seq / 30)))
        if seq % 37 in (5, 6):
            samples[:, 4000:4200] *= 30
        bench.feed(samples)
    assert bench.column("worst_stage")[-1] == bench.column("worst_stage", "ch2")[-1] == "normal"


def test_slow_degradation_is_not_absorbed():
    bench = Bench()
    for seq in range(300):
        bench.run(1, gain=[10 ** (max(seq - 30, 0) * 0.01 / 20), 1])
    assert 200 < bench.said("stage")[0].seq < 250


@pytest.mark.parametrize(("minutes", "warnings"), [(10, []), (25, [("ch1", "impacts", 100)])])
def test_sparse_impacts_warn_when_they_last_and_a_spell_of_knocks_does_not(minutes, warnings):
    bench = healthy(100, samples=20_480)
    for _ in range(minutes):
        samples = bench.signal()
        samples[0, 500::8_000] += 20
        bench.feed(samples)
    assert [(event.channel, event.detector, event.onset_seq) for event in bench.said("stage")] == warnings


def test_failure_needs_more_than_high_frequencies():
    bench = healthy(100, samples=20_480)
    for _ in range(10):
        spectrum = np.fft.rfft(bench.signal())
        spectrum[:, 7_000:] *= 60
        bench.feed(np.fft.irfft(spectrum).astype(np.float32))
    assert bench.column("rms_g")[-1] > 3.5 * bench.column("rms_g")[0]
    assert bench.column("stage")[-1] == "degraded"


def test_failure_is_called_on_low_frequencies_alone():
    bench = healthy(100, samples=20_480)
    for _ in range(3):
        spectrum = np.fft.rfft(bench.signal())
        spectrum[:, :2_500] *= 4
        bench.feed(np.fft.irfft(spectrum).astype(np.float32))
    event = bench.said("stage")[-1]
    assert (event.stage, event.level, event.band_low_hz, event.band_high_hz) == ("failure", "alarm", 0, 3_200)


def test_health_is_tied_to_the_stages():
    bench = healthy(100).run(5, hiss=0.03).run(5, gain=4).run(5, gain=12)
    stages, health = bench.column("stage"), bench.column("health")
    assert [stages[seq] for seq in (99, 104, 109)] == ["normal", "degraded", "failure"]
    assert health[99] > 80
    assert 45 < health[104] < 70
    assert health[109] == pytest.approx(30 - 30 * (12 / 8 - 1), abs=2)
    assert health[114] == 0
    assert set(bench.column("machine")) == {"steady"}


def test_health_follows_defect_lines_that_deepen():
    def health(size):
        life = simulated(50, 30, {"bearing": "6307"}, channels=1, fault={"onset_minute": 40, "size": size})
        return life.column("health")[-1]

    assert 66 > health(0.5) > health(1) + 2 > 30


@pytest.mark.parametrize("period_s", [10, 60, 600])
def test_growth_is_measured_in_db_an_hour_and_is_null_without_a_trend(period_s):
    bench, steady = Bench(period_s=period_s, samples=2_048), max(70, 4_000 // period_s)
    bench.run(steady)
    assert set(bench.column("growth_db_per_hour")[-30:]) == {None}
    db_per_snapshot = 6 / steady
    for seq in range(steady):
        bench.run(1, gain=10 ** (seq * db_per_snapshot / 20))
    assert bench.column("growth_db_per_hour")[-1] == pytest.approx(
        db_per_snapshot * 3600 / period_s, rel=0.15
    )


@pytest.mark.parametrize("onset", [20, 70])
def test_a_fault_during_learning_warns_and_is_not_learned(onset):
    bench = Bench(baseline=200).run(onset).run(200, hiss=0.04)
    assert bench.said("stage")[0].seq == onset + 2
    assert set(bench.column("stage")[onset + 2 :]) == {"degraded"}
    pi = bench.column("pi")
    assert max(pi[onset:]) < min(pi[10:onset])


def test_a_slow_fault_during_learning_warns():
    bench = Bench(baseline=300)
    for seq in range(220):
        bench.run(1, gain=10 ** (max(seq - 80, 0) * 0.02 / 20))
    assert bench.said("stage")


@pytest.mark.parametrize("part", ["inner", "outer"])
def test_a_bearing_damaged_from_the_start_is_degraded_without_a_baseline(part):
    fault = {"part": part, "onset_minute": 0, "failure_minute": 0}
    life = simulated(80, 20, {"bearing": "6307"}, channels=1, fault=fault)
    assert set(life.column("stage")[3:]) == {"degraded"}
    assert life.said("stage")[0].detector == "plain_lines"
    assert [event.fault for event in life.said("fault")] == [part]
    assert life.column("baseline_progress")[-1] == 1


def test_the_papers_life():
    life = simulated(2469, baseline=300, machine={"bearing": None}, fault={})
    first = life.said("stage")[0]
    assert 1295 <= first.seq <= 1300
    assert first.first_channel == "ch1"
    assert 2304 <= life.column("stage").index("failure") <= 2340
    rms = life.column("rms_g")
    assert np.mean(rms[1295:1315]) < 1.1 * np.mean(rms[1275:1295])
