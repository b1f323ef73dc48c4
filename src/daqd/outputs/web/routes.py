"""What the page may ask for, and from where."""

from collections.abc import Callable
from typing import Any

import bottle

from daqd.config.settings import Settings
from daqd.payloads import Status
from daqd.signals import Snapshot, Stream


def application(
    settings: Settings,
    status: Callable[[], Status],
    latest: Callable[[], tuple[Stream, Snapshot] | None],
    metrics: Callable[[], bytes],
) -> Any:
    app = bottle.Bottle()
    app.get("/metrics", callback=metrics)
    return app
