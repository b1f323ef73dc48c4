"""A report agrees with its own plots, with the export and with what happened to the run."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

from daqd.cli.main import app
from daqd.diagnosis.envelope_spectrum import envelope_spectrum
from daqd.monitor.events import make_event
from daqd.outputs.report.examples import PLAIN, choose_examples
from daqd.outputs.report.life_plots import trends_figure
from daqd.outputs.report.run import write_run_report
from daqd.outputs.report.settings import final_settings
from daqd.outputs.report.signal_plots import signal_figure
from daqd.outputs.report.time_axis import TimeAxis
from daqd.outputs.summary import summarise, wording
from daqd.outputs.trends import Trends
from daqd.service.replay import Replay, ReplayOptions
from daqd.signals import ProcessChannel, Stream
from daqd.storage.run import Run
from tests.browser import chromium, visit
from tests.outputs.test_report import text_of
from tests.outputs.test_summary import NORMAL, OPEN, RUN, degraded, stored
from tests.short_life import START, ShortLife

pytestmark = pytest.mark.timeout(180)

SUDDEN = "simulator.fault={part: outer, onset_minute: 12, failure_minute: 12, collapse_minute: 12, size: 3}"
BRIEF = ("simulator.minutes=16", "baseline.snapshots=5", "simulator.incidents=[]")
A4_TEXT_PX = (688, 1009)
"""What the margins of report.css leave of the page."""


def reported(run, folder, waveform=None):
    """The colour of the conclusion, and the report's text."""
    path = folder / "report.html"
    write_run_report(path, run, waveform or run.waveforms().read)
    return re.search(r'class="conclusion (\w+)', path.read_text())[1], text_of(path)


def obey(life, command, *overrides):
    settings = ("web.host=null", "simulator.speed=100000", *overrides)
    words = [
        *command.split(),
        "-c",
        str(life.config),
        *(word for each in settings for word in ("--set", each)),
    ]
    if command == "run":  # The daemon takes over the signals of its process.
        life.cli(*words).check_returncode()
    else:
        assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    return Run.open(life.settings.state_dir)


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    return ShortLife(tmp_path_factory.mktemp("life"))


def test_a_trip_that_stops_the_rig_leads_its_own_report_and_not_the_next(tmp_path):
    life = ShortLife(tmp_path, "simulator.minutes=1")
    stop = "simulator.incidents=[{kind: stop, minute: 13, minutes: 9}]"
    obey(life, "new-run")
    run = obey(life, "run", *BRIEF, SUDDEN, stop, "trip.rms_g=2")
    tone, text = reported(run, tmp_path)
    assert (tone, summarise(run).first_warning) == ("tripped", None)
    assert re.match(
        r"In this simulation, the rig tripped at .{20} \(snapshot 12\) because ch1 reached \S+ g", text
    )
    assert "points to an outer race fault" in text and "no damage" not in text
    assert re.search(r"At the trip ch1, .{20} \(snapshot 12\) Impacts show", text)

    obey(life, "new-run")
    summary = summarise(obey(life, "run", *BRIEF, "trip.rms_g=2"))
    assert (summary.worst.state, summary.trips) == ("normal", [])
    assert summary.inherited_trip.reason == summarise(run).trip.reason


def test_a_sensor_that_clips_as_its_bearing_collapses_leads(tmp_path):
    life = ShortLife(tmp_path, *BRIEF, SUDDEN, "channels=[{name: ch1, range_g: 10}, {name: ch2}]")
    tone, text = reported(life.stored, tmp_path, life.waveform)
    assert tone == "clipping"
    assert text.startswith(
        "In this simulation, sensor ch1 began to clip at 2026-03-04 00:12 UTC (snapshot 12)"
    )
    assert "a warning stands at sensor ch2" in text and "Clipping ch1, 2026-03-04 00:12" in text


def test_a_run_with_a_long_sensor_fault_is_not_green(tmp_path):
    run = stored(tmp_path, x=[NORMAL] * 120, y=[NORMAL] * 30 + [OPEN] * 50 + [NORMAL] * 40)
    tone, text = reported(run, tmp_path)
    assert tone == "sensor_fault" and "70 of 120 open circuit for 50 min" in text


def test_femto_2_2_has_its_first_failure_elapsed_times_and_a_plot_of_its_fault(data, tmp_path):
    machine = {"rpm": 1650, "bearing": "13,3.5,25.6,0"}
    options = ReplayOptions(rate=25_600, channels="5,6", interval=10, baseline=90, **machine)
    replay = Replay(data / "femto" / "Bearing2_2", options)
    run = replay.store(replay.outcomes(), tmp_path)
    _, text = reported(run, tmp_path, replay.waveform)
    first, later = (event.seq for event in run.events() if event.code == "failure")
    conclusion = text.partition("Replayed recording")[0]
    assert f"(snapshot {first})" in conclusion and f"(snapshot {later})" not in conclusion
    assert "1970" not in text and "into the run" in conclusion
    summary = summarise(run)
    examples = choose_examples(run, summary, summary.lead, replay.waveform)
    clearest = [max(example.prominence(part.fault) for example in examples) for part in summary.lead.parts]
    assert min(clearest) > PLAIN / 2 and max(clearest) > PLAIN


def test_a_part_that_shows_only_for_a_while_gets_a_plot_of_its_own(life, tmp_path):
    faults = ["none"] * 10 + ["outer"] * 5 + ["none"] * 10
    machine = {"point_rpm": 3000.0}
    lives = {"ch1": [NORMAL | machine] * 5 + [degraded(fault) | machine for fault in faults]}
    run = stored(tmp_path, settings=life.settings.model_dump_json(), **lives)
    summary = summarise(run)
    examples = choose_examples(run, summary, summary.lead, lambda seq: life.waveform(65 if seq == 17 else 3))
    assert [(e.name, e.seq) for e in examples if e.prominence("outer") > PLAIN] == [
        ("the outer race fault", 17)
    ]


@pytest.mark.parametrize("is_sound", [True, False])
def test_the_envelope_follows_a_tachometer_through_a_run_up(life, tmp_path, is_sound):
    worn, share = life.snapshots[65], np.linspace(0, 1, 18_000)
    speed = 0.9 + 0.2 * share
    places = np.cumsum(speed)
    swept = np.interp(places, np.arange(20_480), worn.samples[0])
    samples = np.array([swept, 2988 * speed if is_sound else np.nan * speed], np.float32)
    tacho = ProcessChannel("shaft", "tacho", "rpm")
    stream = Stream("simulated", 25_600, ("ch1",), (None,), process=(tacho,))
    lives = {"ch1": [degraded("outer") | {"point_rpm": 3000.0}] * 3}
    run = stored(tmp_path, settings=life.settings.model_dump_json(), **lives)
    summary = summarise(run)
    first, *_ = choose_examples(
        run, summary, summary.lead, lambda _: (stream, replace(worn, samples=samples))
    )
    assert first.envelope.shaft_hz == pytest.approx(2988 / 60, rel=0.002 if is_sound else 0.1)
    assert first.prominence("outer") > 2 * PLAIN or not is_sound


def test_settings_are_listed_with_when_they_applied_and_without_the_broker(tmp_path):
    life = ShortLife(tmp_path, "simulator.minutes=4")
    run = obey(life, "rescore --apply", "stages.step_db=3")
    assert final_settings(run, run.events())["stages"]["step_db"] == 3

    run = obey(life, "run", "simulator.minutes=6", "stages.failure_db=7", "mqtt.username=operator7")
    _, text = reported(run, tmp_path)
    assert re.search(r"step_db from 1 to 3 .*failure_db from 8 to 7 .*step_db from 3 to 1 ", text)
    assert re.search(r"These applied from snapshot 4 on: .* stages.step_db 1 .* stages.failure_db 7 ", text)
    assert "operator7" not in text


def test_a_run_of_format_1_does_not_claim_that_its_settings_always_applied(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats" / "run-1.tar.gz", tmp_path, filter="data")
    _, text = reported(Run.open(tmp_path / "state" / "simulated"), tmp_path)
    assert "did not record changes" in text and "applied throughout" not in text
    assert "differs from the mean that results publish" in text


def test_an_rms_that_differs_from_the_published_one_says_why(tmp_path):
    load = make_event(RUN, 2, START, "load", {"moved": "risen", "size": 3}, channel="x")
    evidence = {"detector": "rms_level", "value": -14, "reference": -20, "stage": "degraded"}
    warning = make_event(RUN, 5, START, "warning", {"seen": ""}, channel="x", **evidence)
    summary = summarise(stored(tmp_path, load, warning, x=[NORMAL] * 5 + [degraded()]))
    assert "0.2 g against 0.1 g, net of the change of load" in wording.conclusion(summary)


def test_no_line_is_drawn_across_a_gap(life):
    trends, features = Trends(life.stored), Trends(life.stored, only_channel="ch1")
    for each in (trends, features):
        each.extend(life.stored.record.snapshots)
    lines = [line for axes in trends_figure(trends, features, {}, []).axes for line in axes.lines]
    assert len(lines) == 18
    for line in lines:
        assert np.isnan(np.interp((START + 31 * 60) / 86_400, *line.get_data()))


@pytest.mark.parametrize(
    ("start", "days", "tick", "title"),
    [
        (START, 7, r"\d\d Mar", "2026-03-04 to 2026-03-11, UTC"),
        (START, 90, r"(\d\d )?[A-Z][a-z]{2}( 2026)?", "2026-03-04 to 2026-06-02, UTC"),
        (START + 3600, 0.25, r"\d\d:\d\d", "2026-03-04, UTC"),
        (0, 0.25, r"\d", "hours from the start"),
    ],
)
def test_days_cannot_be_taken_for_hours(start, days, tick, title):
    times, axes = [start, start + days * 86_400], Figure().subplots()
    axis = TimeAxis(*times)
    axes.set_xlim(*axis.place(times))
    axis.label(axes)
    labels = [label.get_text() for label in axes.get_xticklabels()]
    assert len(labels) >= 3 and all(re.fullmatch(tick, label) for label in labels), labels
    assert axes.get_xlabel() == title


def test_a_long_waveform_is_drawn_for_a_few_turns_around_its_peak():
    signal = np.random.default_rng(0).standard_normal(256_000).astype(np.float32)
    signal[100_000] = 30
    axes = signal_figure(signal, 25_600, envelope_spectrum(signal, 25_600, 3000)).axes[0]
    milliseconds, values = axes.lines[0].get_data()
    assert axes.get_xlim() == (0, 100) and milliseconds[values.argmax()] == pytest.approx(50)


def test_the_trends_fill_the_first_a4_page_and_nothing_overflows_a_phone(life, tmp_path):
    reported(life.stored, tmp_path, life.waveform)
    url, (width, height) = (tmp_path / "report.html").as_uri(), A4_TEXT_PX
    with chromium() as browser:
        with visit(browser, url, width) as page:
            page.emulate_media(media="print")
            trends = page.locator("section", has_text="Trends").first.bounding_box()
            assert 0.75 * height < trends["y"] + trends["height"] < height
        with visit(browser, url, 360) as page:
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            assert page.complaints == []
