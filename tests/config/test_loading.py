from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from daqd.config.loading import known_keys, load_settings
from daqd.config.places import find_state_folder
from daqd.config.settings import Settings
from daqd.errors import ConfigError
from tests.config import reference

SHIPPED = Path(__file__).parents[2] / "config.yaml"
fuzzing = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads text as etc/rig.yaml from an empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    path = tmp_path / "etc" / "rig.yaml"
    path.parent.mkdir()

    def load(text, *overrides, simulate=False):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return load_settings(path, overrides, simulate)

    return load


def refusal(load, text, *overrides):
    with pytest.raises(ConfigError) as caught:
        load(text, *overrides)
    assert caught.value.exit_code == 78
    return str(caught.value)


def test_the_shipped_file_describes_the_papers_rig():
    shipped = load_settings(SHIPPED)
    assert [channel.physical for channel in shipped.channels] == [f"SC1Mod1/ai{n}" for n in range(3)]
    assert (shipped.rate_hz, shipped.machine.rpm, shipped.machine.bearing) == (25_600, (3000,), "6307")
    assert shipped.criteria


def test_every_problem_is_reported_at_once_with_its_line_and_fix(load):
    text = """\
rate_hz: 25.6 kHz
mqqt:
  host: broker
rms_g: 3
channels:
  - {name: a, physical: Dev1/ai0, range: 5}
  - {name: A, physical: Dev1/ai1, range_g: 10}
machine: {bearing: 9999}
trip:
  peak_g: 10
  grace_s: -1
rig: one
rig: two
"""
    message = refusal(load, text, "baseline.snapshots=few")
    for expected in [
        "rig.yaml: 10 problems",
        "line 1: rate_hz: should be a plain number",
        "line 2: mqqt: no such setting. Did you mean mqtt?",
        "Did you mean trip.rms_g?",
        "line 6: channels.0.range: no such setting. Did you mean range_g or range_v?",
        "line 7: channels.1.name: A is used twice",
        "line 8: machine.bearing",
        "line 10: trip.peak_g: 10 g can never be seen, since A clips at 10 g",
        "line 11: trip.grace_s: should be greater than or equal to 0",
        "line 12: rig: given again on line 13",
        "--set baseline.snapshots: should be a whole number",
    ]:
        assert expected in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("trip: {line: Dev1/port0/line7}", "nothing would ever switch it"),
        ("snapshot: {interval_s: 0.5, samples: 20480}", "holds only 12800 samples"),
        ("channels: [{name: a}]", "channels.0.physical: is required"),
        ("rig: ../up", "cannot be a name"),
        ("rate_hz: yes", "plain number"),
        ("# all commented out", "no settings in"),
        ("rig: a\nrate_hz:\xa025600\nweb: {}", "no-break spaces"),
        ("rig:test", "a space after the colon"),
        ("mqtt:\n\thost: a", "line 2: not valid YAML"),
        ("rig: a\n---\nrig: b", "not valid YAML"),
        (b"rig: caf\xe9", "Save it as UTF-8"),
        ("#" * 200_000, "larger than 128 kB"),
        ("rig: " + "[" * 50_000, "levels deep"),
        ("- " * 50_000, "levels deep"),
        ("a: &a [*a]", "aliases expanded"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "aliases",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(load, text, expected):
    assert expected in refusal(load, text)


@pytest.mark.parametrize("form", ["{0}", "'{0}", "[{0}]", "*{0}", "{0}: x", "!{0}!x y"])
def test_no_message_quotes_a_password(load, form):
    assert "hunter2" not in refusal(load, f"rate_hz: 1\nmqtt:\n  password: {form.format('hunter2')}\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    text = SHIPPED.read_text()
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(text)


def test_values_mean_what_they_say(load):
    loaded = load(
        "rig: 010\nrate_hz: 2.56e4\nmqtt:\nchannels: [{name: no, physical: a/ai0, location: 12:30}]"
    )
    assert (loaded.rig, loaded.rate_hz, loaded.mqtt) == ("010", 25_600, Settings().mqtt)
    assert (loaded.channels[0].name, loaded.channels[0].location) == ("no", "12:30")


def test_channels_can_share_settings_through_an_alias(load):
    text = "channels: [&a {name: a, physical: d/ai0, range_g: 20}, {<<: *a, name: b, physical: d/ai1}]"
    assert [(channel.name, channel.range_g) for channel in load(text).channels] == [("a", 20), ("b", 20)]


def test_set_reaches_sections_and_items_of_lists(load):
    loaded = load(
        "mqtt: {port: 1}",
        "mqtt.host=null",
        "channels.1.range_g=20",
        "channels[3]={name: new, physical: SC1Mod1/ai3}",
        "machine.rpm=[1500, 3000]",
        "machine.bearing=8,13.494,58.5,0",
    )
    assert (loaded.mqtt.host, loaded.mqtt.port, loaded.machine.rpm) == (None, 1, (1500, 3000))
    assert [channel.range_g for channel in loaded.channels] == [50, 20, 50, 50]
    assert "write KEY=VALUE" in refusal(load, "", "rig")
    assert "count from 0" in refusal(load, "", "channels.7.name=x")


def test_paths_start_at_the_file_or_for_set_at_the_working_folder(load, tmp_path, monkeypatch):
    loaded = load("state_dir: here\ndiagnosis: {model: m.json}")
    assert (loaded.state_dir, loaded.diagnosis.model) == (tmp_path / "etc/here", tmp_path / "etc/m.json")
    assert load("state_dir: here", "state_dir=there").state_dir == tmp_path / "there"
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/x")
    assert load("rig: a").state_dir == Path("/var/lib/x")
    assert load("state_dir: here").state_dir == tmp_path / "etc/here"


@pytest.mark.parametrize("source", ["simulated", "replay"])
def test_stand_ins_keep_apart_from_the_rig(load, tmp_path, source):
    text = (
        "rig: r\nreplay: {path: life}\ntrip: {rms_g: 5, line: d/port0/line7, heartbeat_line: d/port0/line6}"
    )
    loaded = load(text, f"source={source}")
    assert (loaded.rig, loaded.state_dir) == (f"r-{source}", tmp_path / "etc/state" / source)
    assert (loaded.trip.line, loaded.trip.heartbeat_line) == (None, None)
    assert bool(loaded.criteria) == (source == "simulated")
    assert find_state_folder(tmp_path / "etc/rig.yaml", [f"source={source}"], False) == loaded.state_dir


@pytest.mark.usefixtures("load")
def test_only_a_simulation_needs_no_settings():
    assert load_settings(simulate=True).source == "simulated"
    with pytest.raises(ConfigError, match="no settings"):
        load_settings()
    with pytest.raises(ConfigError, match="No such file"):
        load_settings(Path("absent.yaml"), simulate=True)


WORDS = sorted({str(key[-1]) for key in known_keys()})
PIECES = [
    *":-[]{},&*!|>'\"#?~\n\t ",
    ": ",
    "\n  ",
    "- ",
    "<<: ",
    "&a ",
    "*a",
    "0",
    "-1",
    "1e999",
    "null",
    "\0",
]


@fuzzing
@given(st.lists(st.sampled_from(WORDS) | st.sampled_from(PIECES), max_size=25).map("".join) | st.binary())
@example('state_dir: "a\\0b"')
@example('rig: "\\UFFFFFFFF"')
def test_any_file_gives_settings_or_a_message(load, text):
    try:
        assert isinstance(load(text), Settings)
    except ConfigError as error:
        assert "rig.yaml" in str(error)


@fuzzing
@given(
    st.sampled_from([list(key) for key in known_keys()]),
    st.sampled_from(["", ".0", "[1].name", ".x", ".²"]),
    st.sampled_from(["0", "-1", "1e308", "nan", "[]", "{}", "[[1]]", "[null]", "{1: 2}", "~x/y", "9" * 5000])
    | st.text(),
)
def test_any_override_gives_settings_or_a_message(load, key, suffix, value):
    try:
        assert isinstance(load("", f"{'.'.join(key)}{suffix}={value}"), Settings)
    except ConfigError as error:
        assert "problem" in str(error)


def test_the_reference_of_settings_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run `python -m tests.config.reference`"
