"""The live page and the report in a real browser."""

import signal
import time

import pytest

from daqd.outcome import RunKey
from daqd.outputs.report.run import write_run_report
from daqd.outputs.web import WebServer
from daqd.payloads import Status, moment
from daqd.storage.journal import Journal
from tests.browser import chromium, visit
from tests.daemons import SIMULATED, Daemon
from tests.outcomes import outcome, warning
from tests.short_life import MARKUP, ShortLife

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright").expect
pytestmark = pytest.mark.timeout(180)

INKED = """canvas => new Set(
    new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)
).has(0xffffb35f)"""
"""Whether the first channel's colour, #5fb3ff, is on a plot."""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def life(tmp_path):
    return ShortLife(tmp_path)


@pytest.fixture
def served(life):
    """The life's page. `served.status` overrides fields of the status."""
    with Journal(life.journal_path, durable=False) as journal:

        def status():
            run = journal.current_run()
            usual = {"state": "online", "machine": "steady", "last_sample_time": moment(time.time())}
            return Status(rig=run.rig, run=run.name, source=run.source, **usual | server.status)

        server = WebServer(life.settings, status, lambda: life.waveform(-1), bytes, journal)
        server.status, server.journal = {}, journal
        server.start()
        yield server
        server.stop()


def score(served, life, **fields):
    seq = len(life.snapshots)
    served.journal.commit(life.run, outcome(seq, life.run, channels=("ch1", "ch2"), **fields))


def test_it_shows_a_life_offline_with_text_as_text(browser, life, served):
    score(served, life, location=MARKUP, stage="failure", stage_code=3, fault="outer", health=12.0)
    served.journal.commit(life.run, outcome(99, life.run, [warning(99, MARKUP, life.run)], channels=()))
    with visit(browser, served.url) as page:
        expect(page.locator(".tile.failure").first).to_contain_text(
            f"ch1{MARKUP}Failurehealth 12Outer race fault"
        )
        expect(page.locator("#source")).to_contain_text("Simulated data")
        expect(page.locator("#open-events .event").first).to_contain_text("Failure at ch1")
        expect(page.locator("#events .event").first).to_contain_text(MARKUP)
        expect(page.locator("canvas")).to_have_count(7)
        for plot in ("health", "rms_g", "pi", "waveform", "spectrum", "envelope"):
            page.wait_for_function(f"() => ({INKED})(document.querySelector('#{plot} canvas'))")
        expect(page.locator("#features .u-legend")).to_contain_text("SF10")
        page.locator("#features select").select_option("ch2")
        expect(page.locator("#waveform .u-legend")).to_contain_text("ch2")
        assert page.title() == f"Failure · {life.run.rig}"
        assert page.complaints == []
        assert all(url.startswith(served.url) for url in page.fetched)


def test_old_results_are_never_green_and_a_trip_comes_first(browser, life, served):
    with visit(browser, served.url, width=360) as page:
        expect(page.locator(".tile.stale")).to_have_count(2)
        score(served, life)
        expect(page.locator(".tile.normal")).to_have_count(2)
        served.status = {"no_data_since": moment(1_800_000_000), "trip": "RMS of ch1 passed 8 g"}
        expect(page.locator(".tile.stale")).to_have_count(2)
        expect(page.locator(".banner.alarm strong")).to_have_text(["Tripped", "No data"])
        expect(page.locator("canvas")).to_have_count(7)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_zoom_and_earlier_runs(browser, life, served):
    served.journal.start_run(RunKey("next", life.run.rig, "ni"), "{}", time.time())
    with visit(browser, served.url) as page:
        expect(page.locator("#events")).to_have_text("None so far.")
        page.locator("#runs a", has_text="life").click()
        expect(page.locator("#life-title")).to_have_text("Earlier run life")
        expect(page.locator("#life-source")).to_contain_text("Simulated data")
        expect(page.locator("#signal")).to_be_hidden()
        plot = page.locator("#health .u-over")
        with page.expect_response(lambda answer: "from=" in answer.url) as zoomed:
            plot.drag_to(plot, source_position={"x": 100, "y": 50}, target_position={"x": 250, "y": 50})
        seqs = zoomed.value.json()["seq"]
        assert 0 < seqs[0] < seqs[-1] < len(life.snapshots) / 2
        page.locator("#whole").click()
        expect(page.locator("#whole")).to_be_hidden()
        page.locator("#back").click()
        expect(page.locator("#life-title")).to_have_text("This run")
        assert page.complaints == []


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_daemon_is_obvious(browser, tmp_path, fate):
    settings = (*SIMULATED, "simulator.speed=600", "web.host=127.0.0.1", "web.port=0")
    with Daemon(tmp_path, *settings) as daemon, visit(browser, daemon.scored(22).status()["url"]) as page:
        expect(page.locator(".tile.normal")).to_have_count(3)
        daemon.process.send_signal(fate)
        expect(page.locator(".banner.alarm")).to_contain_text("The daemon is not answering")
        expect(page.locator(".tile.stale .state")).to_have_text(["No data"] * 3)
        assert page.title().startswith("No answer")


def test_the_report_needs_nothing_else_and_prints(browser, life, tmp_path):
    path = tmp_path / "report.html"
    conclusion = write_run_report(path, life.stored, life.waveform, features=True)
    with visit(browser, path.as_uri()) as page:
        assert MARKUP in conclusion
        assert page.locator("body").inner_text().startswith(conclusion)
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 10
        assert [url for url in page.fetched if not url.startswith("data:")] == [path.as_uri()]
        assert page.complaints == []
        assert page.pdf().startswith(b"%PDF")
