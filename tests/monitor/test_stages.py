import numpy as np
import pytest

from tests.monitor.rigs import Bench, simulated


def test_learning_shows_progress_and_scores_early():
    bench = Bench(baseline=30).run(35)
    assert bench.column("stage") == ["learning"] * 30 + ["normal"] * 5
    assert [pi is None for pi in bench.column("pi")] == [True] * 10 + [False] * 25
    assert bench.column("baseline_progress")[14] == 0.5
    assert bench.column("running_hours")[29] == 0.5
    assert not any(bench.column("baseline_late"))


def test_a_weak_step_warns_at_its_third_snapshot_and_names_its_sensor():
    bench = Bench().run(100).run(5, hiss=[0, 0.03])
    [event] = bench.said("stage")
    assert (event.seq, event.onset_seq, event.level, event.stage) == (102, 100, "warning", "degraded")
    assert event.channel == event.first_channel == event.strongest_channel == "ch2"
    assert "dB above its recent level" in event.message
    assert bench.column("rms_g", "ch2")[-1] < 1.1 * np.mean(bench.column("rms_g", "ch2")[:100])
    assert bench.abnormal[99:104] == [False, True, True, False, False]
    assert bench.column("stage")[-1] == "normal"


def test_first_and_strongest_sensor_can_differ():
    bench = Bench().run(100).run(5, hiss=[0.03, 0]).run(3, hiss=[0.03, 0.1])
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


def test_a_load_that_falls_and_returns_raises_nothing():
    assert not Bench().run(80).run(100, gain=0.7).run(100).said("stage")


def test_slow_degradation_is_not_absorbed():
    bench = Bench()
    for seq in range(400):
        bench.run(1, gain=[10 ** (max(seq - 30, 0) * 0.01 / 20), 1])
    assert 200 < bench.said("stage")[0].seq < 250


def test_a_bearing_whose_index_recovers_stays_degraded():
    bench = Bench().run(100).run(15, hiss=0.03).run(100)
    assert set(bench.column("stage")[102:]) == {"degraded"}
    assert max(bench.column("health")[102:]) <= 70


def test_a_brief_disturbance_is_withdrawn_and_remembered():
    bench = Bench().run(100).run(4, hiss=0.03).run(70).run(3, hiss=0.03)
    assert [e.stage for e in bench.said("stage") if e.channel == "ch1"] == ["degraded", "normal", "degraded"]
    assert (bench.column("stage")[170], bench.column("worst_stage")[170]) == ("normal", "degraded")


def test_health_is_tied_to_the_stages():
    bench = Bench().run(100).run(5, gain=2).run(5, gain=4).run(5, gain=12)
    stages, health = bench.column("stage"), bench.column("health")
    assert [stages[seq] for seq in (99, 104, 109)] == ["normal", "degraded", "failure"]
    assert health[99] > 85
    assert health[104] == pytest.approx(70 - 40 * 6 / 10, abs=2)
    assert health[109] == pytest.approx(30 - 30 * 2 / 10, abs=2)
    assert health[114] == 0
    assert bench.said("stage")[-1].level == "alarm"
    assert set(bench.column("machine")) == {"steady"}


@pytest.mark.parametrize("onset", [20, 70])
def test_a_fault_during_learning_warns_and_is_not_learned(onset):
    bench = Bench(baseline=200).run(onset).run(200, hiss=0.04)
    assert bench.said("stage")[0].seq == onset + 2
    assert "from before the warning" in bench.said("baseline")[0].message
    pi = bench.column("pi")
    assert max(pi[onset:]) < min(pi[10:onset])


def test_a_slow_fault_during_learning_warns():
    bench = Bench(baseline=300)
    for seq in range(300):
        bench.run(1, gain=10 ** (max(seq - 80, 0) * 0.02 / 20))
    assert bench.said("stage")[0].seq < 220


def test_the_papers_life():
    life = simulated(2469, baseline=300, machine={"bearing": None}, fault={})
    first = life.said("stage")[0]
    assert 1295 <= first.seq <= 1300
    assert first.first_channel == "ch1"
    assert 2304 <= life.column("stage").index("failure") <= 2340
    rms = life.column("rms_g")
    assert np.mean(rms[1295:1315]) < 1.1 * np.mean(rms[1275:1295])
