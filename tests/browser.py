"""Headless Chromium, kept off the network."""

from contextlib import contextmanager

from tests.needs import missing, program

FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


@contextmanager
def chromium():
    path = program("chromium", "chromium")
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        missing("Playwright: pip install playwright")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=FLAGS) as browser,
    ):
        yield browser


@contextmanager
def visit(browser, url, width=1280, height=900, **options):
    """The page, with `complaints` from its scripts and its console, and the URLs that it `fetched`."""
    with browser.new_page(viewport={"width": width, "height": height}, **options) as page:
        page.complaints, page.fetched = [], []
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("request", lambda request: page.fetched.append(request.url))
        page.goto(url)
        yield page
