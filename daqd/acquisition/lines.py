"""The digital lines that carry the trip and the heartbeat."""

from daqd.acquisition.ni_driver import OutputTask
from daqd.config.settings import Settings
from daqd.errors import DaqdError, UnavailableError


class DigitalLines:
    """Used from one thread, by the holder of `hold_rig`. Simulation and replay never reach the hardware."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._task: OutputTask | None = None

    def write(self, run: bool, heartbeat: bool) -> None:
        """Set whichever of the two lines are configured. After an error, the next call connects afresh."""
        trip = self._settings.trip
        levels = [level for line, level in ((trip.line, run), (trip.heartbeat_line, heartbeat)) if line]
        if not levels or self._settings.source != "ni":
            return
        try:
            self._task = self._task or OutputTask(self._settings)
            self._task.write(levels)
        except DaqdError as error:
            self.close()
            raise UnavailableError(f"cannot set the trip's digital lines: {error}") from None

    def close(self) -> None:
        """The lines keep their levels."""
        task, self._task = self._task, None
        if task:
            task.close()
