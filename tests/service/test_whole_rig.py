"""The daemon on a rig with every kind of channel, from the source to each place where they are shown."""

import csv
import json
from pathlib import Path

import jinja2
import jsonschema
import pytest
import yaml

from daqd.cli.replay import replay
from daqd.cli.status import concern, describe
from daqd.errors import DaqdError
from daqd.recordings.life import open_life
from daqd.storage.batch import stored_row
from hardware.emulator import Emulator
from tests.broker import Broker, free_port
from tests.browser import chromium, visit
from tests.daemons import SIMULATED, Daemon, on, to
from tests.faults.test_trip import STALLED_SCORING
from tests.whole_rig import FORCE, OIL, PROFILE, RUN_LINE, TACH, whole_rig

pytestmark = pytest.mark.timeout(240)

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/schema/process.json").read_text())
SETTINGS = [f"{key}={json.dumps(value)}" for key, value in yaml.safe_load(PROFILE.read_text()).items()]


def test_an_overheated_bearing_lowers_the_line_within_two_seconds_with_no_scoring(tmp_path):
    with (
        Emulator(whole_rig()) as emulator,
        Daemon(tmp_path, *SETTINGS, *on(emulator), fault=STALLED_SCORING) as daemon,
    ):
        daemon.until(lambda: emulator.lines.get(RUN_LINE))
        heated = emulator.heat(70)
        daemon.until(lambda: not emulator.lines[RUN_LINE])
        lowered = [move for move in emulator.moves if move.line == RUN_LINE][-1]
        print(f"The line fell after {(lowered.sample - heated) / emulator.rate_hz:.2f} s")
        assert (lowered.sample - heated) / emulator.rate_hz <= 2
        assert daemon.status()["trip"].endswith("over the limit of 80 °C")
        with pytest.raises(DaqdError, match="oil is still past its limit"):
            daemon.ask("ack", trip=True)


def test_an_unplugged_thermocouple_is_named_everywhere_and_trips_nothing(tmp_path):
    page_at = ("web.host=127.0.0.1", f"web.port={free_port()}", "mqtt.home_assistant=true")
    with Broker() as broker, Emulator(whole_rig()) as emulator:
        listener = broker.listen()
        with Daemon(tmp_path, *SETTINGS, *on(emulator), *to(broker), *page_at) as daemon:
            daemon.scored(3)
            emulator.break_sensor("cDAQ1Mod4/ai0")
            [event] = daemon.until(lambda: daemon.events("sensor"))
            assert event.message.startswith("Sensor ring: the thermocouple or RTD is unplugged")
            status = daemon.scored(3).status()
            assert (status["trip"], emulator.lines[RUN_LINE]) == (None, True)
            assert concern(status | {"open_events": 0}) == 1
            assert any(
                line.split()[:2] == ["ring", "temperature"] and "open" in line for line in describe(status)
            )

            now = broker.retained("daqd/cdaq/process/now")
            entities = broker.retained("homeassistant/device/daqd_cdaq/config")["components"].values()
            shown = {
                entity["name"]: jinja2.Template(entity["value_template"]).render(value_json=now)
                for entity in entities
                if entity["state_topic"] == "daqd/cdaq/process/now"
            }
            assert (shown["ring sensor fault"], shown["oil sensor fault"]) == ("ON", "OFF")
            assert float(shown["force"]) == pytest.approx(4, rel=0.02)

            with chromium() as browser, visit(browser, status["url"]) as page:
                page.locator("#process .tile.sensor", has_text="ring").wait_for()
                page.locator("[id^=card-process] canvas").nth(3).wait_for()
                assert page.complaints == []
            assert daemon.stop() == 0
            stored = list(daemon.stored().process())
            daemon.until(lambda: len(listener.payloads("/process")) >= len(stored))
        assert listener.payloads("/process") == [json.loads(payload) for payload in stored]
        assert {result["channel"] for result in listener.payloads("/result")} == {"test", "support"}
    jsonschema.validate(now, SCHEMA)
    assert len(stored) == daemon.stored().record.snapshots
    assert stored_row(1, stored[0]).message.topic == "cdaq/process"


def test_a_simulated_test_ends_at_its_revolutions_and_is_exported_and_replayed(tmp_path, capsys):
    channels = json.dumps([{"name": "ch1", "bearing": "6205"}, TACH, FORCE, OIL])
    rig = (f"channels={channels}", "machine.load=4", "simulator.minutes=12", "trip.revolutions=20000")
    with Daemon(tmp_path, *SIMULATED, *rig) as daemon:
        assert daemon.wait() == 0
        exports = [
            daemon.cli("export", what, "-o", tmp_path / f"{what}.csv") for what in ("process", "waveforms")
        ]
    assert [done.returncode for done in exports] == [0, 0]
    [trip] = daemon.events("trip")
    assert "the test is complete, with the 20,000 revolutions" in trip.message
    assert (trip.code, trip.threshold, trip.unit) == ("revolutions", 20_000, "revolutions")
    assert trip.value >= 20_000 and trip.text in trip.message
    rows = list(csv.DictReader((tmp_path / "process.csv").read_text().splitlines()))
    assert [(row["channel"], row["unit"]) for row in rows] == [
        ("tach", "rpm"),
        ("force", "kN"),
        ("oil", "°C"),
    ] * 12
    origin = f"simulated run {daemon.stored().name} of rig rig-simulated"
    titles = (tmp_path / "waveforms.csv").read_text("utf-8").partition("\n")[0]
    assert titles == f"time in {origin} (s),ch1 (g),tach (V),force (kN),oil (°C)"

    assert open_life(daemon.stored().waveform_folder).stream.units["force"] == "kN"
    replay(daemon.stored().waveform_folder, as_json=True)
    replayed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    for field in ("condition", "rpm", "revolutions", "stage", "evidence"):
        assert [result[field] for result in replayed] == [result[field] for result in daemon.results()]
