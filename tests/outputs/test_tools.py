"""What other programs rely on: schemas, the reference, metrics, discovery and the examples."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import jinja2
import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families

from daqd.cli.schema import Kind, schema
from daqd.outputs.homeassistant import discovery
from daqd.outputs.metrics import render
from daqd.outputs.mqtt.retained import minimal_status
from daqd.payloads import Process, Reading, Status, moment
from tests.broker import Broker, free_port
from tests.needs import program
from tests.outcomes import START, result, warning
from tests.publishing import Station, settings_for

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/reference/mqtt.md").read_text()
STATUS = Status(
    rig="rig",
    run="first",
    source="ni",
    state="online",
    last_sample_time=moment(START),
    backlog=7,
    problems={'odd "part"\n': "It broke."},
    losses={"samples": 5},
)


def committed(kind):
    return json.loads((ROOT / f"docs/schema/{kind}.json").read_text())


@pytest.mark.parametrize("kind", Kind)
def test_the_committed_schema_is_current(kind, capsys):
    schema(kind)
    assert json.loads(capsys.readouterr().out) == committed(kind), (
        f"daqd schema {kind} > docs/schema/{kind}.json"
    )


@pytest.mark.parametrize(
    ("kind", "payload"),
    [
        ("result", result(3, pi=float("nan"), kurtosis=float("inf")).model_dump_json()),
        ("event", warning(3).model_dump_json()),
        ("status", STATUS.model_dump_json()),
        ("status", minimal_status(STATUS)),
    ],
    ids=["result", "event", "status", "will"],
)
def test_payloads_are_strict_json_and_fit_their_schema(kind, payload):
    fields = json.loads(payload, parse_constant=pytest.fail)
    jsonschema.validate(fields, committed(kind))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(fields | {"source": "guess"}, committed(kind))


@pytest.mark.parametrize("kind", Kind)
def test_the_reference_has_every_field_and_value_and_no_other(kind):
    def rows(heading):
        section = REFERENCE.split(f"\n### {heading}\n")[1].split("\n#")[0]
        cells = re.findall(r"^\| (`.*?) \|(.*)", section, re.MULTILINE)
        return {name: text for names, text in cells for name in re.findall(r"`(\w+)`", names)}

    documented, fields = rows("Every payload") | rows(kind.title()), committed(kind)["properties"]
    assert documented.keys() == fields.keys()
    for name, field in fields.items():
        assert all(
            f"`{value}`" in documented[name] for value in field.get("enum", []) if "stage" not in name
        ), name


LEVELS = {"peak_g": 0.5, "crest_factor": 5.0, "kurtosis": 3.1, "velocity_mm_s": 2.0}
BLIND = {"sensor": "open", "stage": "unknown", "stage_code": -1, "worst_stage": "degraded", "health": None}
RESULTS = [result(0, "x", **LEVELS), result(0, "y", **BLIND)]
METRICS = render(STATUS, RESULTS)


def channel_metrics(text):
    samples = [
        sample for family in text_string_to_metric_families(text.decode()) for sample in family.samples
    ]
    return {
        (sample.name.removeprefix("daqd_channel_"), sample.labels["channel"]): sample.value
        for sample in samples
        if "channel" in sample.labels
    }


def test_the_metrics_have_each_channel_and_leave_out_what_was_not_measured():
    values = channel_metrics(METRICS)
    names = ("stage", "sensor_ok", "health", "rms_g", "velocity_meters_per_second", "worst_stage")
    assert [values[name, "x"] for name in names] == [1, 1, 99, 0.1, 0.002, 1]
    assert [values.get((name, "y")) for name in names] == [-1, 0, None, 0.1, None, 2]


def test_without_samples_the_metrics_show_no_channel_as_healthy():
    values = channel_metrics(render(STATUS.model_copy(update={"no_data_since": moment(START)}), RESULTS[:1]))
    expected = {"stage": -1, "sensor_ok": 0, "worst_stage": 1, "result_timestamp_seconds": START}
    assert values == {(name, "x"): value for name, value in expected.items()}


def test_the_metrics_have_the_sound_process_channels():
    oil = Reading(kind="temperature", unit="°C", sensor="ok", value=61.5)
    readings = {"oil": oil, "ring": oil.model_copy(update={"sensor": "open"})}
    process = Process(rig="rig", run="first", source="ni", seq=0, time=moment(START), readings=readings)
    families = text_string_to_metric_families(render(STATUS, (), process).decode())
    samples = [s for family in families for s in family.samples if s.name == "daqd_process_value"]
    assert [(s.labels["channel"], s.labels["unit"], s.value) for s in samples] == [("oil", "°C", 61.5)]


def test_promtool_accepts_the_metrics():
    subprocess.run([program("promtool", "prometheus"), "check", "metrics"], input=METRICS, check=True)


def test_the_metrics_say_what_the_status_says_and_are_documented():
    families = text_string_to_metric_families(METRICS.decode())
    values = {
        (s.name, s.labels.get("part") or s.labels.get("kind")): s.value
        for family in families
        for s in family.samples
    }
    assert values["daqd_backlog_messages", None] == 7
    assert values["daqd_last_sample_timestamp_seconds", None] == START
    assert [values["daqd_lost_total", kind] for kind in ("samples", "results", "waveforms")] == [5, 0, 0]
    assert (values["daqd_problem", "mqtt"], values["daqd_problem", 'odd "part"\n']) == (0, 1)
    assert [name for name, _ in values if f"`{name}`" not in REFERENCE] == []


def test_discovery_templates_read_real_payloads():
    topic, payload = discovery(settings_for(free_port(), rig="rig.2"), ["a.b", "a_b", "a-b"])
    components = json.loads(payload)["components"]
    assert re.fullmatch(r"homeassistant/device/[\w-]+/config", topic)
    assert len({entity["unique_id"] for entity in components.values()}) == 2 + 3 * 8

    def shown(entity):
        source = STATUS if entity["state_topic"].endswith("status") else result(0, worst_stage="degraded")
        template = jinja2.Template(entity["value_template"], undefined=jinja2.StrictUndefined)
        return template.render(value_json=json.loads(source.model_dump_json()))

    values = {entity["name"]: shown(entity) for entity in components.values()}
    assert values.items() >= {"Trip": "OFF", "Daemon": "ON", "a.b damage": "ON", "a.b RMS": "0.1"}.items()


def test_discovery_deletes_the_entities_of_a_removed_channel():
    components = json.loads(discovery(settings_for(free_port()), ["a"], ["b"])[1])["components"]
    assert components["b_health"] == {"platform": "sensor"}
    assert components["a_health"]["state_topic"] == "daqd/rig/a/latest"


def test_the_example_subscriber_prints_each_message_once(tmp_path):
    with Broker() as broker, Station(tmp_path, broker.port) as station:
        command = [sys.executable, ROOT / "examples/subscriber.py", "127.0.0.1", str(broker.port)]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as example:
            try:
                assert example.stdout.readline() == "Listening.\n"
                station.score([0, 0], channels="x")
                station.score([1], channels="", events=[warning(1)])
                lines = [example.stdout.readline() for _ in range(2)]
            finally:
                example.kill()
    assert lines == [
        "2023-11-14T22:13:20.000Z rig (simulated) x #0: normal, 0.1 g\n",
        "2023-11-14T22:14:20.000Z rig (simulated) warning: Vibration rose.\n",
    ]


def test_the_telegraf_example_names_real_fields():
    inputs = tomllib.loads((ROOT / "examples/telegraf.conf").read_text())["inputs"]["mqtt_consumer"]
    for consumer, kind in zip(inputs, ("result", "event"), strict=True):
        named = {consumer["json_time_key"], *consumer["tag_keys"], *consumer["json_string_fields"]}
        assert named <= committed(kind)["properties"].keys()
