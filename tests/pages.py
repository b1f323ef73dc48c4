"""The daemon's page over a journal that a test fills, without the daemon."""

import time
from contextlib import contextmanager

from daqd.outputs.web.live import LivePage
from daqd.payloads import Status, moment
from daqd.storage.journal import Journal


@contextmanager
def live_page(settings, latest=lambda: None):
    """The page has the `journal`, and a `status` whose entries override those of a healthy daemon."""
    with Journal(settings.state_dir / "journal.sqlite", durable=False) as journal:

        def status():
            run = journal.current_run()
            usual = {"state": "online", "machine": "steady", "last_sample_time": moment(time.time())}
            return Status(rig=run.rig, run=run.name, source=run.source, **usual | page.status)

        page = LivePage(settings, status, latest, bytes, journal)
        page.status, page.journal = {}, journal
        page.start()
        try:
            yield page
        finally:
            page.stop()


def ink(page, plot, colour="line-1"):
    """For each column of a plot's area, the share of its pixels that have one of the page's colours."""
    script = """([id, name]) => {
        const [canvas, area] = ["canvas", ".u-over"].map((part) => document.querySelector(`#${id} ${part}`));
        const hex = getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
        const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
        const { offsetLeft: left, offsetTop: top, offsetWidth: width, offsetHeight: height } = area;
        const copy = new OffscreenCanvas(width, height).getContext("2d");
        copy.drawImage(canvas, -left, -top);
        const { data } = copy.getImageData(0, 0, width, height);
        const columns = Array(width).fill(0);
        for (let at = 0; at < data.length; at += 4) {
            const isClose = wanted.every((value, n) => Math.abs(data[at + n] - value) < 40);
            columns[(at / 4) % width] += (isClose && data[at + 3] > 90) / height;
        }
        return columns;
    }"""
    page.locator(f"#{plot} canvas").wait_for()
    return page.evaluate(script, [plot, colour])
