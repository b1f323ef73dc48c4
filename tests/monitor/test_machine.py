import numpy as np
import pytest

from benchmarks.healthy import healthy_life
from tests.monitor.rigs import RATE_HZ, Bench, simulated


def test_a_stop_is_an_event_and_is_neither_scored_learned_nor_counted():
    life = simulated(50, incidents=[{"kind": "stop", "minute": 19.9, "minutes": 14}])
    machine = life.column("machine")
    assert machine[20] == "coasting" or machine[19:21] == ["steady", "steady"]
    assert set(machine[21:34]) == {"stopped"}
    assert machine[34:36] == ["starting", "steady"]
    assert set(life.column("stage")[21:35]) == {"unknown"}
    assert set(life.column("sensor")) == {"ok"}
    assert len(set(life.column("baseline_progress")[21:35])) == 1
    assert life.column("running_hours")[-1] == pytest.approx(37 / 60, abs=1e-3)
    assert [event.level for event in life.said("machine")] == ["warning", "info"]
    assert [event.code for event in life.events if event.level != "info"] == ["stopped"]


def test_a_machine_that_never_starts_is_one_warning_for_all_channels():
    warnings = [event for event in Bench().stand(25).events if event.level != "info"]
    assert [(event.kind, event.code, event.channel) for event in warnings] == [
        ("unscored", "not_steady", None)
    ]


def test_the_worst_stage_is_kept_through_a_stop():
    bench = Bench().run(100).run(3, hiss=0.05).run(2, gain=0.01)
    assert (bench.column("stage")[-1], bench.column("worst_stage")[-1]) == ("unknown", "degraded")


def test_a_machine_that_has_not_started_teaches_nothing():
    bench = Bench().stand(15).run(45)
    assert set(bench.column("machine")[:15]) == {"stopped"}
    assert bench.column("stage").index("normal") == 46
    assert not bench.said("stage")


def test_a_faint_machine_is_scored_like_a_loud_one():
    bench = Bench().run(100, gain=0.01).run(3, gain=0.01, hiss=0.0005).run(3, gain=0.05).run(3, gain=0.2)
    bench.run(1, gain=0.0005)
    assert [bench.column("stage")[seq] for seq in (99, 102, 105, 108)] == [
        "normal",
        "degraded",
        "failure",
        "failure",
    ]
    assert bench.column("machine")[-1] == "stopped"


@pytest.mark.parametrize(("rpm", "idle"), [([1_770], 0.3), ([], 0.03)])
def test_a_noisy_standstill_is_unlearned_when_the_machine_starts(rpm, idle):
    bench = Bench(rpm=rpm).run(15, gain=idle, rpm=0).run(45, gain=3)
    assert not bench.said("stage")
    assert "started only now" in bench.said("machine")[0].message
    assert bench.column("stage")[-1] == "normal"


def test_a_loud_first_snapshot_does_not_make_the_rest_a_stop():
    assert set(Bench().run(1, gain=20).run(20).column("machine")[9:]) == {"steady"}


def test_mains_hum_is_a_note_and_does_not_hide_a_stop():
    bench = Bench(rpm=[3000], samples=20_480).run(12, rpm=2_985).stand(3, hum_g=0.2)
    assert bench.column("machine")[-3:] == ["stopped"] * 3
    assert bench.column("sensor")[-3:] == ["ok"] * 3
    assert [(event.level, "50 Hz hum" in event.message) for event in bench.said("note")] == [
        ("info", True)
    ] * 2


@pytest.mark.parametrize("ran_before", [0, 12])
def test_hum_and_knocks_on_a_standing_machine_are_not_taken_for_another_speed(ran_before):
    bench = Bench(baseline=5, rpm=[1_770, 3_000], samples=51_200).run(ran_before)
    seconds = np.arange(51_200) / RATE_HZ
    hum = sum(0.004 / h * np.sin(2 * np.pi * 50 * h * seconds) for h in (1, 2, 3))
    knock = 3 * np.exp(-np.abs(seconds - 1) * 300) * np.sin(2 * np.pi * 3_000 * seconds)
    for _ in range(8):
        bench.feed((bench.random.normal(0, 0.005, (2, 51_200)) + hum + knock).astype(np.float32))
    assert bench.column("machine")[ran_before:] == ["stopped"] * 8
    assert not bench.run(10, rpm=2_985).said("stage")


def test_the_speed_is_refined_from_the_signal():
    bench = Bench(rpm=[1_850], samples=20_480).run(5, rpm=1_770)
    assert bench.column("rpm") == pytest.approx([1_770] * 5, rel=0.005)


@pytest.mark.parametrize("listed", [[1_770, 2_580], [1_770]])
def test_a_change_of_speed_is_no_fault_and_a_late_baseline_is_flagged(listed):
    bench = Bench(rpm=listed, samples=20_480).run(100).run(50, gain=2, rpm=2_580).run(10)
    assert not bench.said("stage")
    assert [bench.column("point_rpm")[seq] for seq in (99, 149, 159)] == [1_770, 2_580, 1_770]
    assert [bench.column("baseline_late")[seq] for seq in (99, 149, 159)] == [False, True, False]
    assert [bench.column("stage")[seq] for seq in (110, 149, 159)] == ["learning", "normal", "normal"]
    assert [event.level for event in bench.said("baseline")].count("warning") == 1


def speeds(first_minute, rpms):
    return [{"kind": "speed", "minute": first_minute + index, "rpm": rpm} for index, rpm in enumerate(rpms)]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("listed", "rpms"),
    [
        ([1_800], [2_400]),
        ([2_400], [1_800]),
        ([1_800, 2_400], range(1_860, 2_401, 60)),
        ([1_800, 2_400], range(1_815, 2_401, 15)),
    ],
    ids=["to a faster unlisted speed", "to a slower one", "a ramp of 10 minutes", "a ramp of 40"],
)
def test_a_healthy_change_of_speed_raises_no_warning(listed, rpms, seed):
    life = simulated(150, 60, {"rpm": listed}, channels=2, seed=seed, incidents=speeds(80, rpms))
    assert not life.said("stage")
    assert life.column("machine")[130:].count("steady") >= 15


def test_damage_that_begins_at_a_step_to_another_speed_is_not_learned_as_normal():
    fault = {"part": "outer", "onset_minute": 80}
    life = simulated(150, 60, {"rpm": [1_800, 2_400]}, channels=2, fault=fault, incidents=speeds(80, [2_400]))
    assert set(life.column("stage")[85:]) == {"degraded"}
    assert (life.column("fault")[-1], life.column("condition")[-1]) == ("outer", "2400rpm")
    assert max(life.column("health")[85:]) < 60


def test_the_stage_carries_across_operating_points():
    bench = (
        Bench(rpm=[1_770, 2_580], samples=20_480).run(100).run(12, hiss=0.05).run(90, hiss=0.05, rpm=2_580)
    )
    assert set(bench.column("stage")[114:]) == {"degraded"}


def test_a_failure_that_buries_the_shaft_or_brings_its_own_lines_is_scored():
    bench = Bench(rpm=[1_770], samples=20_480).run(100).run(3, gain=6, rpm=1_100)
    assert bench.column("stage")[-1] == "failure"


def test_a_dip_in_a_failing_bearings_level_is_scored():
    bench = Bench(rpm=[1_770], samples=20_480).run(40).run(8, gain=8, rpm=0).run(3, gain=6, rpm=0)
    assert set(bench.column("machine")) == {"steady"}


def test_an_eventful_healthy_life_gives_no_warning():
    warnings, _, judged = healthy_life(seed=1, samples=20_480, minutes=900)
    assert not warnings
    assert judged > 0.9
