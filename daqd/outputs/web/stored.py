"""The page without a daemon, for the runs that a folder holds."""

from pathlib import Path
from typing import Any

from daqd import __version__
from daqd.config.web import WebSettings
from daqd.outputs.web.routes import application
from daqd.outputs.web.server import WebServer
from daqd.outputs.web.snapshot_view import warm_up
from daqd.outputs.web.views import Views
from daqd.outputs.web.waveforms import Waveforms
from daqd.storage.run import Run


class StoredPage:
    """It serves until it is closed. It only reads, so a daemon may be writing the same folder."""

    def __init__(self, settings: WebSettings, state_dir: Path, waveforms: Waveforms) -> None:
        self._state_dir, self._views = state_dir, Views(state_dir, waveforms)
        host = settings.host or str(WebSettings().host)
        self._server = WebServer(host, settings.port, application(settings, self._now, self._views))
        self.url = self._server.url
        self._views.submit(warm_up)

    def close(self) -> None:
        self._server.close()
        self._views.close()

    def _now(self) -> dict[str, Any]:
        run = Run.open(self._state_dir).record
        return {"live": False, "run": run.name, "revision": [run.name, run.snapshots], "version": __version__}
