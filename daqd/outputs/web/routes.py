"""What a browser may ask for, and under which names."""

import ipaddress
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import bottle
from pydantic_core import to_json

from daqd.config.web import WebSettings
from daqd.errors import DaqdError
from daqd.outputs.metrics import CONTENT_TYPE
from daqd.outputs.web.views import Views

STATIC = Path(__file__).with_name("static")
HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "no-referrer"),
    ("Cache-Control", "no-cache"),
]


def application(
    settings: WebSettings,
    now: Callable[[], dict[str, Any]],
    views: Views,
    plotter: Executor,
    metrics: Callable[[], bytes],
) -> Callable[..., Any]:
    """The WSGI application. It answers only GET and HEAD. All views are made on the thread of `plotter`."""

    def view(make: Callable[..., object], *arguments: object) -> object:
        return plotter.submit(make, *arguments).result()

    app = bottle.Bottle()
    app.default_error_handler = _plain_error
    app.get("/", callback=lambda: bottle.static_file("index.html", STATIC))
    app.get("/static/<name>", callback=lambda name: bottle.static_file(name, STATIC))
    app.get("/metrics", callback=lambda: bottle.HTTPResponse(metrics(), Content_Type=CONTENT_TYPE))
    app.get("/api/now", callback=_json(now))
    app.get("/api/runs", callback=_json(lambda: view(views.runs)))
    app.get("/api/run", callback=_json(lambda: view(views.run, _given("name"), _given("channel"), _seqs())))
    app.get("/api/signal", callback=_json(lambda: view(views.signal, _given("channel"))))

    def check_host() -> None:
        if not is_own_name(bottle.request.get_header("Host", ""), settings):
            bottle.abort(403, "daqd does not answer to this host name. If it should, add it to web.names.")

    app.add_hook("before_request", check_host)

    def with_headers(environ: dict[str, Any], start_response: Callable[..., Any]) -> Any:
        return app(environ, lambda status, headers, *error: start_response(status, headers + HEADERS, *error))

    return with_headers


def is_own_name(host_header: str, settings: WebSettings) -> bool:
    """Another site can point a name of its own at this machine to read the page, but not an address."""
    try:
        name = urlsplit(f"//{host_header}").hostname or ""
        if name not in {own.lower() for own in ("localhost", str(settings.host), *settings.names)}:
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _given(name: str) -> str | None:
    return bottle.request.query.getunicode(name) or None


def _seqs() -> tuple[int, int] | None:
    if not _given("from") and not _given("to"):
        return None
    try:
        return int(_given("from") or ""), int(_given("to") or "")
    except ValueError:
        raise bottle.HTTPError(400, "`from` and `to` must both be snapshot numbers") from None


def _json(answer: Callable[[], object]) -> Callable[[], Any]:
    def respond() -> Any:
        try:
            return bottle.HTTPResponse(
                to_json(answer(), inf_nan_mode="null"), Content_Type="application/json"
            )
        except DaqdError as error:
            return bottle.HTTPError(404, str(error))

    return respond


def _plain_error(error: Any) -> str:
    bottle.response.content_type = "text/plain; charset=utf-8"
    return str(error.body)
