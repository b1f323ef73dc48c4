"""The top of the live page in a real browser: the worst comes first, and silence never looks like health."""

import signal

import pytest

from daqd.config.settings import Settings
from daqd.outcome import Outcome, RunKey
from daqd.payloads import moment
from hardware.emulator import Emulator
from tests.browser import chromium, visit
from tests.daemons import SIMULATED, Daemon, on
from tests.outcomes import START, outcome, result
from tests.pages import ink, live_page
from tests.short_life import MARKUP

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright").expect
pytestmark = pytest.mark.timeout(180)

RUN = RunKey("first", "rig", "ni")
PAGE_ON = ("web.host=127.0.0.1", "web.port=0")
FAILING = {"stage": "failure", "stage_code": 3, "worst_stage": "failure", "fault": "outer", "health": 12.0}
STOPPED = {"stage": "unknown", "stage_code": -1, "machine": "stopped", "health": None}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def served(tmp_path):
    with live_page(Settings(state_dir=tmp_path, web={"port": 0})) as page:
        page.journal.start_run(RUN, "{}", START)
        yield page


def fail_last(journal, names, **fields):
    """Ten snapshots, in the last five of which the last channel is failing."""
    evidence = {"detector": "broadband", "value": 9.0, "reference": 0.0, "band_high_hz": 3200.0}
    alarm = RUN.event(5, START + 300, "stage", "alarm", f"Failure {MARKUP}", channel=names[-1], **evidence)
    for seq in range(10):
        own = {names[-1]: FAILING | fields | {"rms_g": 2.0}} if seq >= 5 else {}
        results = tuple(result(seq, name, RUN, **own.get(name, {})) for name in names)
        journal.commit(RUN, Outcome(results=results, events=(alarm,) * (seq == 5)))


@pytest.mark.parametrize("size", [(360, 640), (1280, 720)])
def test_the_failing_channel_last_of_32_leads_the_first_screen_and_the_plots(browser, served, size):
    names = [f"gearbox_intermediate_shaft_housing_radial_{number:02}" for number in range(1, 33)]
    fail_last(served.journal, names)
    with visit(browser, served.url, *size) as page:
        summary = page.locator("#summary")
        expect(summary.locator("h2")).to_have_text(f"Failure at {names[-1]}: outer race fault")
        expect(summary).to_contain_text("9.0 dB above the baseline")
        expect(summary).to_be_in_viewport(ratio=1)
        expect(page.locator(".tile").first).to_contain_text(names[-1])
        expect(page.locator(".tile").first).to_be_in_viewport(ratio=1)
        expect(page.locator("#card-rms_g .legend span")).to_have_text([names[-1], "31 others"])
        page.locator("#channel").select_option(names[6])
        expect(page.locator("#card-rms_g .legend span")).to_have_text([names[6], names[-1], "30 others"])
        assert any(ink(page, "rms_g", "line-1")) and any(ink(page, "rms_g", "line-2"))
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        assert page.complaints == []


def test_a_stop_and_routine_events_hide_neither_the_warning_nor_the_part(browser, served):
    fail_last(served.journal, ["x", "y"], location=MARKUP)
    routine = [RUN.event(10, START + 600, "sensor", "alarm", f"Sensor {n} is flat.") for n in range(9)]
    results = (result(10, "x", RUN, **STOPPED), result(10, "y", RUN, location=MARKUP, **STOPPED))
    served.journal.commit(RUN, Outcome(results=results, events=tuple(routine)))
    with visit(browser, served.url) as page:
        expect(page.locator("#summary h2")).to_have_text(f"Failure at y ({MARKUP}): outer race fault")
        expect(page.locator(".tile").first).to_contain_text("StoppedLast judged: failure, outer race fault")
        shown = page.locator("#open-events .event:visible")
        expect(shown.first).to_contain_text(f"Failure {MARKUP}")
        page.get_by_text("Show all 10 open events").click()
        expect(shown).to_have_count(10)
        assert page.title() == f"Failure at y ({MARKUP}): outer race fault · rig"
        assert page.complaints == []
        assert all(url.startswith(served.url) for url in page.fetched)


def test_old_results_are_never_green_and_a_trip_comes_first(browser, served):
    served.journal.commit(RUN, outcome(0, RUN))
    with visit(browser, served.url, width=360) as page:
        expect(page.locator(".tile.normal")).to_have_count(3)
        expect(page.locator(".summary.normal")).to_be_visible()
        served.status = {"no_data_since": moment(1_800_000_000), "trip": "RMS of ch1 passed 8 g"}
        expect(page.locator(".tile.stale")).to_have_count(3)
        expect(page.locator(".summary.normal")).to_have_count(0)
        expect(page.locator(".banner.alarm strong")).to_have_text(["Tripped", "No data"])


def test_the_ni_source_from_a_past_snapshot_through_a_stop_to_a_frozen_daemon(browser, tmp_path):
    settings = ("snapshot.interval_s=1", "baseline.snapshots=3", *PAGE_ON)
    with Emulator() as emulator, Daemon(tmp_path, *on(emulator), *settings) as daemon:
        daemon.scored(7)
        routine = [entry.seq for entry in daemon.waveforms().entries() if entry.kind == "routine"]
        seq = max(seq for seq in routine if seq < daemon.snapshots() - 1)
        with visit(browser, f"{daemon.status()['url']}#?view=snapshot&seq={seq}") as page:
            expect(page.locator("#about .note")).to_contain_text(
                "routine part was kept: the first 0.8 s of the 1 s"
            )
            expect(page.locator("#card-envelope .legend")).to_contain_text("baseline (snapshot")
            expect(page.locator("#source")).to_be_hidden()
            page.get_by_text("Latest").click()
            expect(page.locator("#card-waveform .legend")).to_contain_text("all 1 s")

            emulator.step_level(0.01)
            expect(page.locator("#open-events .event")).to_contain_text(["The machine has stopped"])
            expect(page.locator(".tile .state")).to_have_text(["Stopped"] * 3)
            heading, line = daemon.cli("ack").stdout.splitlines()
            assert heading == "Acknowledged:" and "UTC  warning  The machine has stopped" in line
            expect(page.locator("#open")).to_be_hidden()
            assert page.complaints == []

            daemon.process.send_signal(signal.SIGSTOP)
            expect(page.locator(".banner.alarm")).to_contain_text("The rig may be running unwatched")
            expect(page.locator(".tile.stale .state")).to_have_text(["No answer"] * 3)
            assert page.title().startswith("No answer")


def test_a_simulation_that_ends_leaves_no_rig_unwatched(browser, tmp_path):
    settings = (*SIMULATED, "simulator.speed=600", *PAGE_ON)
    with Daemon(tmp_path, *settings) as daemon, visit(browser, daemon.scored(22).status()["url"]) as page:
        expect(page.locator(".tile.normal")).to_have_count(3)
        expect(page.locator("#rms_g canvas")).to_be_visible()
        daemon.kill()
        expect(page.locator("#alarms")).to_contain_text("The simulation has ended")
        expect(page.locator(".tile.stale .detail")).to_have_text(["Last known: normal"] * 3)
        expect(page.locator(".summary.stale h2")).to_have_text("Last known: normal")
        assert "unwatched" not in page.locator("body").inner_text()
        page.get_by_role("link", name="Events").click()
        expect(page.locator("#problem")).to_contain_text("the last view that could be loaded")
        assert any(ink(page, "rms_g"))
