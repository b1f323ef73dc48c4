"""Settings that do not fit a channel's kind name the key and the remedy."""

import pytest

from daqd.config.settings import Settings
from daqd.errors import ConfigError
from tests.whole_rig import whole_rig


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("channels.0.pulses=4", "channels.0.pulses.*for kind tacho"),
        ("channels.0.trip={max: 4}", "channels.0.trip.max.*not acceleration"),
        ("channels.0.trip={peak_g: 60}", "channels.0.trip.peak_g.*can never be seen"),
        ("channels.1.bearing=[6205, 9999]", "channels.1.bearing.*not a bearing"),
        ("channels.2.pulses=360", "channels.2.pulses.*fewer pulses"),
        ("machine.rpm=0.5", "channels.2.pulses.*longer snapshots"),
        ("channels.3.sensor=null", "channels.3.sensor.*one of E, J, K"),
        ("channels.4.trip={min: 90, max: 80}", "channels.4.trip.min.*Lower it"),
        ("channels.5.scale=0", "channels.5.scale.*cannot be 0"),
        ("trip.temperature_c=900", "trip.temperature_c.*measures only -50 to 400"),
        ("channels=[{name: a, physical: Dev1/ai0}]", "trip.temperature_c.*Add a channel of kind temperature"),
        ("channels=[{name: a, physical: Dev1/ai0}]", "machine.load.*Add a channel of kind load"),
        ("channels=[{name: a, physical: Dev1/ai0, kind: load}]", "channels.*no accelerometer"),
        ("simulator.programme=[{minutes: 0.1}]", "simulator.*over 5,000 steps"),
    ],
)
def test_a_bad_setting_is_named(override, words):
    with pytest.raises(ConfigError, match=words):
        whole_rig(override)


def test_a_trip_line_needs_a_criterion_and_any_will_do():
    bare = ("trip.rms_g=null", "trip.peak_g=null", "trip.temperature_c=null")
    assert whole_rig(*bare).criteria == {"oil.max": 80}
    assert whole_rig(*bare, "channels.4.trip=null", "trip.hours=100").criteria == {"hours": 100}
    with pytest.raises(ConfigError, match=r"trip\.line.*nothing would ever switch it"):
        whole_rig(*bare, "channels.4.trip=null")


def test_stored_settings_load_again_and_a_replay_has_no_criteria():
    settings = whole_rig()
    assert Settings.model_validate_json(settings.model_dump_json()).channels == settings.channels
    assert whole_rig("source=replay").criteria == {}
