"""The daemon's page and its metrics. Nothing that goes wrong here stops the daemon."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from daqd.config.settings import Settings
from daqd.errors import DaqdError, UnavailableError
from daqd.outputs.summary import RunSummary
from daqd.outputs.web.overview import Overview
from daqd.outputs.web.routes import application
from daqd.outputs.web.server import WebServer
from daqd.outputs.web.views import Views
from daqd.outputs.web.waveforms import ArchivedWaveforms, Latest
from daqd.payloads import Status
from daqd.storage.journal import Journal

log = logging.getLogger(__name__)

SUMMARY_WAIT_S = 0.5
"""The longest that the overview waits for a new summary. After that it shows the previous one."""


class LivePage:
    def __init__(
        self,
        settings: Settings,
        status: Callable[[], Status],
        latest: Latest,
        metrics: Callable[[], bytes],
        journal: Journal,
    ) -> None:
        self.problem: str | None = None
        self._settings, self._journal, self._latest = settings, journal, latest
        self._overview = Overview(settings, status, journal)
        self._views = Views(journal.path.parent, ArchivedWaveforms(latest), lambda: journal.revision)
        self._application = application(settings.web, self._now, self._views, metrics)
        self._server: WebServer | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._each_second, name="web-ages", daemon=True)
        self._summarising: tuple[object, Future[RunSummary]] | None = None
        self._summary: RunSummary | None = None

    @property
    def url(self) -> str | None:
        """Where the page is; None while it is not served."""
        return self._server.url if self._server else None

    def start(self) -> None:
        self._listen()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=0.5)
        if self._server:
            self._server.close()
        self._views.close()

    def _listen(self) -> None:
        web = self._settings.web
        try:
            self._server = WebServer(str(web.host), web.port, self._application)
        except UnavailableError as error:
            self.problem = f"no page or metrics: {error}"
        else:
            self.problem = None
            log.info("The live page is at %s", self.url)

    def _each_second(self) -> None:
        """Update the overview's ages every second, and listen on the port as soon as it is free."""
        while not self._stopping.wait(1):
            try:
                if self._server is None:
                    self._listen()
                self._overview.look()
            except Exception:
                log.debug("The page could not read the daemon's status", exc_info=True)

    def _now(self) -> dict[str, Any]:
        return self._overview.now(self._result_every_s(), self._current_summary())

    def _current_summary(self) -> RunSummary | None:
        """The run's summary. It is computed on request, and only if the journal has a new message."""
        journal = self._journal
        state = journal.current_run(), journal.revision, journal.last_number
        if self._summarising is None or (self._summarising[0] != state and self._summarising[1].done()):
            self._summarising = state, self._views.submit(self._views.summary, None)
        with suppress(TimeoutError, DaqdError):
            self._summary = self._summarising[1].result(SUMMARY_WAIT_S)
        return self._summary

    def _result_every_s(self) -> float:
        """The real seconds between results, allowing for the speed of a simulation or a replay."""
        settings, latest = self._settings, self._latest()
        speeds = {"simulated": settings.simulator.speed, "replay": settings.replay.speed}
        speed = speeds.get(settings.source, 1)
        period_s = max(settings.snapshot.interval_s, latest[1].period_s if latest else 0)
        return period_s / speed if speed else 0
