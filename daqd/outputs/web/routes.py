"""What a browser may ask for, and under which names."""

import ipaddress
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import bottle
from pydantic_core import to_json

from daqd.config.web import WebSettings
from daqd.errors import DaqdError
from daqd.outputs.metrics import CONTENT_TYPE
from daqd.outputs.traces import Limits
from daqd.outputs.web.snapshot_view import PLOTS
from daqd.outputs.web.views import Views
from daqd.storage.run import FAR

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
    metrics: Callable[[], bytes] | None = None,
) -> Callable[..., Any]:
    """The WSGI application. It answers only GET and HEAD."""

    def view(method: Callable[..., object], *arguments: object) -> object:
        return views.submit(method, *arguments).result()

    def snapshot() -> tuple[str | None, str | None, int | None]:
        return _given("run"), _given("channel"), _seq("seq")

    answers: dict[str, Callable[[], object]] = {
        "now": now,
        "runs": lambda: view(views.runs),
        "run": lambda: view(views.run, _given("run")),
        "events": lambda: view(views.events, _given("run")),
        "trends": lambda: view(views.trends, _given("run"), _given("channel"), _seqs()),
        "snapshot": lambda: view(views.snapshot, *snapshot(), _given("bearing"), _zoom()),
        "sound": lambda: view(views.sound, *snapshot()),
    }
    app = bottle.Bottle()
    app.default_error_handler = _plain_error
    app.get("/", callback=lambda: bottle.static_file("index.html", STATIC))
    app.get("/static/<name>", callback=_static)
    for name, answer in answers.items():
        app.get(f"/api/{name}", callback=_responder(answer))
    if metrics:
        app.get("/metrics", callback=lambda: bottle.HTTPResponse(metrics(), Content_Type=CONTENT_TYPE))

    def check_host() -> None:
        if not is_own_name(bottle.request.get_header("Host", ""), settings):
            bottle.abort(403, "daqd does not answer to this host name. If it should, add it to web.names.")

    app.add_hook("before_request", check_host)

    def with_headers(environ: dict[str, Any], start_response: Callable[..., Any]) -> Any:
        return app(environ, lambda status, headers, *error: start_response(status, headers + HEADERS, *error))

    return with_headers


def is_own_name(host_header: str, settings: WebSettings) -> bool:
    """Whether the Host header is an IP address or a configured name. This prevents DNS rebinding."""
    try:
        name = urlsplit(f"//{host_header}").hostname or ""
        if name not in {own.lower() for own in ("localhost", str(settings.host), *settings.names)}:
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _static(name: str) -> Any:
    """Serve a static file. A script's type is given, because Windows may register `.js` as plain text."""
    return bottle.static_file(name, STATIC, "text/javascript" if name.endswith(".js") else True)


def _given(name: str) -> str | None:
    return bottle.request.query.getunicode(name) or None


def _seq(name: str) -> int | None:
    try:
        return int(text) if (text := _given(name)) else None
    except ValueError:
        raise bottle.HTTPError(400, f"`{name}` must be a snapshot's number") from None


def _seqs() -> tuple[int, int] | None:
    first, last = _seq("from"), _seq("to")
    return None if first is None and last is None else (first or 0, FAR if last is None else last)


def _zoom() -> dict[str, Limits]:
    return {name: _limits(name, text) for name in PLOTS if (text := _given(name))}


def _limits(name: str, text: str) -> Limits:
    with suppress(ValueError):
        low, high = map(float, text.split(","))
        if 0 <= low < high <= 1e9:
            return low, high
    raise bottle.HTTPError(400, f"`{name}` must be two rising numbers with a comma between them")


def _responder(answer: Callable[[], object]) -> Callable[[], Any]:
    """Bytes are sent as sound, and anything else as JSON."""

    def respond() -> Any:
        try:
            content = answer()
        except DaqdError as error:
            return bottle.HTTPError(404, str(error))
        if isinstance(content, bytes):
            return bottle.HTTPResponse(content, Content_Type="audio/wav")
        return bottle.HTTPResponse(to_json(content, inf_nan_mode="null"), Content_Type="application/json")

    return respond


def _plain_error(error: Any) -> str:
    bottle.response.content_type = "text/plain; charset=utf-8"
    return str(error.body)
