"""A baseline belongs to one channel and what it measures."""

import numpy as np

from daqd.config.settings import Settings
from daqd.signals import Snapshot, Stream
from tests.monitor.rigs import RATE_HZ, Bench, Recorder


class Wired(Recorder):
    """Inputs ai0 to ai2 of a card, of which ai0 hears a worn bearing from snapshot 60 on."""

    def __init__(self):
        self.bench = Bench(samples=20_480)
        super().__init__(*self._wiring({"a": 0, "b": 1}))
        self.run(70)
        self.events = []

    def _wiring(self, inputs, sensitivities=None, bearing="6205"):
        self.inputs = list(inputs.values())
        settings = Settings(
            channels=[{"name": name, "physical": f"Dev1/ai{number}"} for name, number in inputs.items()],
            snapshot={"samples": 20_480},
            baseline={"snapshots": 30},
            machine={"rpm": 1_770, "bearing": bearing},
        )
        conditioning = {f"{name}.sensitivity_mv_g": (sensitivities or {}).get(name, 100.0) for name in inputs}
        return settings, Stream("ni", RATE_HZ, tuple(inputs), (50.0,) * len(inputs), conditioning)

    def rewire(self, inputs, **options):
        self.settings, self.stream = self._wiring(inputs, **options)
        self.restart()
        return self.run(1)

    def run(self, count):
        for _ in range(count):
            seq = self.monitor.position[0]
            signals = np.vstack((self.bench.signal(hiss=[0.05 * (seq >= 60), 0]), self.bench.signal()))
            outcome = self.step(Snapshot(signals[self.inputs], 60.0 * seq, 60.0))
        return {r.channel: (r.stage, r.baseline_progress == 1, r.baseline_late) for r in outcome.results}

    def codes(self):
        return [(event.code, event.channel) for event in self.said("baseline")]


WORN, SOUND, LATE = ("degraded", True, False), ("normal", True, False), ("learning", False, True)


def test_removing_a_channel_leaves_the_others_baselines_alone():
    rig = Wired()
    assert (rig.rewire({"a": 0}), rig.codes()) == ({"a": WORN}, [])
    assert rig.rewire({"b": 1, "a": 0}) == {"a": WORN, "b": SOUND}


def test_an_added_channel_alone_learns_and_is_flagged_as_late():
    assert Wired().rewire({"a": 0, "b": 1, "c": 2}) == {"a": WORN, "b": SOUND, "c": LATE}


def test_a_renamed_channel_keeps_its_baseline_and_stage():
    rig = Wired()
    assert rig.rewire({"drive-end": 0, "b": 1}) == {"drive-end": WORN, "b": SOUND}
    assert rig.codes() == [("renamed", "drive-end")]


def test_swapped_inputs_are_noticed_and_not_scored_against_each_others_baseline():
    rig = Wired()
    assert rig.rewire({"a": 1, "b": 0}) == {"a": ("degraded", False, True), "b": LATE}
    assert rig.codes() == [("setup_changed", "a"), ("setup_changed", "b"), ("late", None)]
    assert "physical from dev1/ai0 to dev1/ai1" in rig.events[0].message


def test_a_new_sensitivity_concerns_only_its_own_channel():
    assert Wired().rewire({"a": 0, "b": 1}, sensitivities={"b": 10.0}) == {"a": WORN, "b": LATE}


def test_another_bearing_is_noticed_and_the_levels_keep_their_baseline():
    rig = Wired()
    assert rig.rewire({"a": 0, "b": 1}, bearing="6307") == {"a": WORN, "b": SOUND}
    assert rig.codes() == [("bearing_changed", "a"), ("bearing_changed", "b")]
    assert rig.run(40) == {"a": WORN, "b": SOUND}
