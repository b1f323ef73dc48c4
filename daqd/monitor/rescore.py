"""Assesses a stored run again, from its measurements and the commands that its engineer gave."""

from collections.abc import Iterable, Iterator, Mapping

from daqd.config.settings import Settings
from daqd.monitor.assess import Assessment, Assessor
from daqd.monitor.measurement import Measurement
from daqd.monitor.state import UPGRADE_KEYS
from daqd.outcome import RunKey
from daqd.payloads import Event


def apply_command(assessor: Assessor, command: Event) -> None:
    """Apply the engineer's command that an event records. Its `seq` is the first snapshot that it affects."""
    if command.code == "dismissed" and command.channel:
        assessor.dismiss(command.channel)
    elif command.code == "condition" and command.text:
        assessor.declare(command.text)


class Rescoring:
    """Assesses a run again from its start or, if it began in format 1, from its first stored measurement."""

    def __init__(self, settings: Settings, run: RunKey, live_state: Mapping[str, bytes]) -> None:
        self._start = {
            key.removeprefix(UPGRADE_KEYS): value
            for key, value in live_state.items()
            if key.startswith(UPGRADE_KEYS)
        }
        self.assessor = Assessor(settings, run, self._start)
        self.first_seq = self.assessor.progress.seq
        self.scored = 0
        self._applied = 0

    def feed(
        self, measurements: Iterable[tuple[int, bytes]], events: Iterable[Event]
    ) -> Iterator[tuple[Measurement, Assessment]]:
        """Go on with these measurements. `events` are all of the run's, in order."""
        commands = [event for event in events if event.user is not None]
        for seq, stored in measurements:
            self._apply_until(seq, commands)
            self.assessor.progress.seq = seq
            measurement = Measurement.decode(stored)
            self.scored += 1
            yield measurement, self.assessor.assess(measurement)
        self._apply_until(self.assessor.progress.seq, commands)

    def state(self) -> dict[str, bytes]:
        """All that a monitor needs to go on from here. Call it once, at the end."""
        return {
            key: value for key, value in (self._start | self.assessor.changes()).items() if value is not None
        }

    def _apply_until(self, seq: int, commands: list[Event]) -> None:
        while self._applied < len(commands) and commands[self._applied].seq <= seq:
            apply_command(self.assessor, commands[self._applied])
            self._applied += 1
