"""Looking into the past in a real browser: trends, snapshots, the address, and fingers."""

import re
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from daqd.config.settings import Settings
from daqd.outcome import Outcome, RunKey
from daqd.outputs.web.stored import StoredPage
from daqd.outputs.web.waveforms import ArchivedWaveforms
from daqd.outputs.words import utc
from daqd.signals import Snapshot, Stream
from tests.browser import chromium, visit
from tests.outcomes import RUN, START, fill, outcome, result
from tests.pages import ink, live_page
from tests.short_life import ShortLife

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright").expect
pytestmark = pytest.mark.timeout(180)

NOT_KEPT = 25


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    """A life with a gap and an outer race fault, served at its `url` without a daemon."""
    life = ShortLife(tmp_path_factory.mktemp("life"))
    life.archive(seq for seq in range(len(life.snapshots)) if seq != NOT_KEPT)
    with closing(StoredPage(life.settings.web, life.settings.state_dir, ArchivedWaveforms())) as page:
        life.url = page.url
        yield life


@pytest.fixture
def settings(tmp_path):
    return Settings(state_dir=tmp_path, web={"port": 0})


def place(page, plot, across, down=0.5):
    """A point of a plot's area on the screen."""
    area = page.locator(f"#{plot} .u-over")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, plot, start, end):
    page.mouse.move(*place(page, plot, start))
    page.mouse.down()
    page.mouse.move(*place(page, plot, end))
    page.mouse.up()


def zoomed_to(page):
    expect(page.locator("#card-health .reset")).to_be_visible()
    return tuple(map(int, re.search(r"from=(\d+)&to=(\d+)", page.url).groups()))


def test_the_trends_are_all_drawn_and_none_across_the_gap(browser, life):
    [gap] = [event for event in life.stored.events() if event.kind == "gap"]
    first, last = life.snapshots[0].time, life.snapshots[-1].time
    share = (gap.time.timestamp() + gap.duration_s / 2 - first) / (last - first)
    with visit(browser, life.url) as page:
        titles = [
            "Health",
            "RMS",
            "Spectrogram",
            "Kurtosis",
            "Velocity",
            "Performance",
            "Singular",
            "Bands",
            "Speed",
        ]
        expect(page.locator("#trends figcaption")).to_contain_text(titles)
        for plot in ("health", "rms_g", "kurtosis", "velocity_mm_s"):
            columns = ink(page, plot)
            middle = round(share * len(columns))
            assert not any(columns[middle - 4 : middle + 4]) and any(columns[middle + 20 : middle + 30])
        damaged, unrecorded = ink(page, "spectrogram", "rise-1"), ink(page, "spectrogram", "no-data")
        assert any(damaged[-20:]) and not any(damaged[:middle]) and unrecorded[middle] > 0.95
        assert page.complaints == []


def test_an_event_opens_its_snapshot_which_survives_a_reload(browser, life):
    warning = next(event for event in life.stored.events() if event.code == "warning")
    with visit(browser, f"{life.url}#?view=events", timezone_id="Asia/Kolkata") as page:
        page.locator("#events .event", has_text=warning.message).click()
        expect(page.locator("#about h2")).to_have_text(f"Snapshot {warning.seq} {utc(warning.time)} UTC")
        page.get_by_text("Next").click()
        expect(page.locator("#about h2")).to_contain_text(f"Snapshot {warning.seq + 1}")
        page.get_by_text("Local").click()
        page.get_by_text("Orders").click()
        expect(page.locator("#card-envelope")).to_contain_text("against orders")
        drag(page, "envelope", 0.1, 0.3)
        expect(page.locator("#card-envelope .reset")).to_be_visible()
        page.reload()

        local = utc(life.snapshots[warning.seq + 1].time + 5.5 * 3600)
        expect(page.locator("#about h2")).to_have_text(f"Snapshot {warning.seq + 1} {local} +05:30")
        expect(page.locator('#cursors [aria-current="true"]')).to_have_text(re.compile(r"Outer 3\.[01]"))
        for plot in ("acceleration", "velocity", "envelope"):
            assert any(ink(page, plot)) and any(ink(page, plot, "baseline"))
        cursor, peak = np.argmax(ink(page, "envelope", "cursor")), np.argmax(ink(page, "envelope"))
        assert cursor == pytest.approx(peak, abs=8)
        page.mouse.click(*place(page, "envelope", peak / len(ink(page, "envelope")), 0.05))
        expect(page.locator('#cursors [aria-current="true"]')).to_have_text(re.compile(r"Peak 3\.[01]"))

        with page.expect_response(lambda answer: "api/sound" in answer.url) as sound:
            page.get_by_text("Listen").click()
        assert sound.value.ok
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#listen")).to_have_text("Listen")
        expect(page.locator("#problem")).to_be_hidden()
        assert page.complaints == []


def test_a_snapshot_without_samples_says_so_and_leads_to_one_with_them(browser, life):
    with visit(browser, f"{life.url}#life?view=snapshot&seq={NOT_KEPT}") as page:
        expect(page.locator("#about .note")).to_contain_text("were not kept")
        expect(page.locator("#snapshot figcaption")).to_contain_text(["Acceleration spectrum"])
        expect(page.locator("#listen")).to_be_hidden()
        page.get_by_text(f"The nearest with samples is {NOT_KEPT - 1}").click()
        assert any(ink(page, "waveform"))
        assert page.complaints == []


def test_an_unknown_run_is_asked_for_once(browser, life):
    with visit(browser, f"{life.url}#nosuch") as page:
        expect(page.locator("#problem")).to_contain_text("There is no run 'nosuch'")
        for _ in range(2):
            page.wait_for_event("requestfinished", lambda request: "api/now" in request.url)
        assert sum("nosuch" in url for url in page.fetched) == 1
        page.get_by_text("Go to the latest run").click()
        expect(page.locator("#run")).to_have_text("Stored run life")


def test_fingers_zoom_by_dragging_and_pinching_and_open_by_tapping(browser, life):
    with visit(browser, life.url, 375, 700, has_touch=True, is_mobile=True) as page:
        session = page.context.new_cdp_session(page)

        def touch(*moves):
            for kind, shares in zip(
                ("touchStart", "touchMove", "touchMove", "touchEnd"), (*moves, ()), strict=True
            ):
                points = [dict(zip("xy", place(page, "health", share), strict=True)) for share in shares]
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        touch([0.4, 0.6], [0.3, 0.7], [0.1, 0.9])
        assert zoomed_to(page) == pytest.approx((25, 42), abs=2)
        page.locator("#card-health .reset").tap()
        expect(page.locator("#card-health .reset")).to_have_count(0)
        touch([0.1], [0.2], [0.3])
        assert zoomed_to(page) == pytest.approx((7, 21), abs=2)
        page.touchscreen.tap(*place(page, "health", 0.5))
        expect(page.locator("#about h2")).to_have_text(re.compile(r"Snapshot 1[345] "))
        expect(page.locator("#about")).to_be_in_viewport()


def test_an_unzoomed_readout_and_its_click_name_the_snapshot_whose_value_it_is(browser, settings):
    rms_g = np.random.default_rng(0).uniform(1, 2, 3000).round(3)
    rms_g[1503] = 9
    with live_page(settings) as served:
        served.journal.start_run(RUN, "{}", START)
        served.journal.commit(
            RUN, Outcome(tuple(result(seq, rms_g=value) for seq, value in enumerate(rms_g)))
        )
        with visit(browser, served.url) as page:
            for across, down in ((0.1, 0.7), (0.33, 0.95), (0.8, 0.8), (0.5, 0.1)):
                page.mouse.move(*place(page, "rms_g", across, down))
                value, when = page.locator("#rms_g .readout p").all_inner_texts()
                seq = int(when.split()[-1].replace(",", ""))
                assert (value, when[:19]) == (f"x: {rms_g[seq]:g} g", utc(START + 60 * seq))
            page.mouse.click(*place(page, "rms_g", 0.5, 0.1))
            expect(page.locator("#about h2")).to_contain_text("Snapshot 1,503")


def test_a_zoom_ends_with_its_run_which_stays_in_the_list(browser, settings):
    following = RunKey("next", RUN.rig, "ni")
    with live_page(settings) as served:
        served.journal.start_run(RUN, "{}", START)
        fill(served.journal, range(50))
        with visit(browser, served.url) as page:
            drag(page, "health", 0.5, 0.8)
            assert zoomed_to(page) == (24, 40)
            served.journal.start_run(following, "{}", time.time())
            expect(page.locator("#problem")).to_have_text("This run has no snapshot yet.")
            fill(served.journal, range(3), following)
            expect(page.locator("#health canvas")).to_be_visible()
            expect(page.locator("#card-health .reset")).to_have_count(0)
            assert any(ink(page, "health"))

            page.get_by_role("link", name="Runs").click()
            page.locator("#runs a", has_text=RUN.name).click()
            expect(page.locator("#earlier")).to_contain_text(f"Earlier run {RUN.name}")
            expect(page.locator("#earlier .source")).to_contain_text("Simulated data")
            page.get_by_text("Back to the current run").click()
            expect(page.locator("#earlier")).to_be_hidden()
            assert page.complaints == []


def test_a_waveform_of_ten_seconds_is_not_a_solid_block(browser, settings):
    noise = np.random.default_rng(0).standard_normal((1, 256_000), np.float32)
    latest = Stream("simulated", 25_600, ("x",), (None,)), Snapshot(noise, START, 10)
    with live_page(settings, lambda: latest) as served:
        served.journal.start_run(RUN, "{}", START)
        served.journal.commit(RUN, replace(outcome(0), results=(result(0, samples=256_000),)))
        with visit(browser, f"{served.url}#?view=snapshot") as page:
            assert 0.02 < np.mean(ink(page, "waveform")) < 0.35
            assert 0.02 < np.mean(ink(page, "waveform-1")) < 0.35 < np.mean(ink(page, "waveform-1", "peaks"))
            page.mouse.click(*place(page, "waveform-1", 0.25))
            expect(page).to_have_url(re.compile(r"waveform=2\.4\d*,2\.5"))
