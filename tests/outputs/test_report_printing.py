"""The report in a real browser."""

import pytest

from daqd.outputs.report.run import write_run_report
from tests.browser import chromium, visit
from tests.short_life import MARKUP, ShortLife


@pytest.mark.timeout(180)
def test_the_report_needs_nothing_else_and_prints(tmp_path):
    life, path = ShortLife(tmp_path), tmp_path / "report.html"
    conclusion = write_run_report(path, life.stored, life.waveform, features=True)
    with chromium() as browser, visit(browser, path.as_uri()) as page:
        assert MARKUP in conclusion
        assert conclusion in page.locator("body").inner_text()
        assert page.locator("script").count() == 0
        assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}
        assert [url for url in page.fetched if not url.startswith("data:")] == [path.as_uri()]
        assert page.complaints == []
        assert page.pdf().startswith(b"%PDF")
