from daqd.acquisition import ni_thermocouples
from daqd.config.channels import ChannelSettings
from tests.whole_rig import OIL


def test_the_module_is_asked_at_intervals_when_a_value_moves_and_while_one_is_open(monkeypatch):
    oil, asked = ChannelSettings(**OIL), []
    steps = [(0, 40), (0.5, 40.6), (1, 41.2), (1.5, 41), (3.5, 41), (4, 60), (4.5, 60), (5, 60)]

    def ask():
        asked.append(now)
        return [oil] if now == 4 else []

    thermocouples, found = ni_thermocouples.OpenThermocouples([oil], ask), []
    with monkeypatch.context() as patch:
        patch.setattr(ni_thermocouples.time, "monotonic", lambda: now)
        for now, value in steps:
            found += [now] * len(thermocouples.find({"oil": value}))
    assert (asked, found) == ([0, 1, 3.5, 4, 4.5], [4])
