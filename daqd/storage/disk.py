"""The free space of the disk that holds the journal and the archive, and the warning before it is gone."""

import shutil
from pathlib import Path
from typing import NamedTuple

RESERVE_BYTES = 1_000_000_000
"""Left free for captures, the journal and the system; a tenth of the disk where that is less."""
RESULT_BYTES = 3_000
"""What one result adds to the journal, rounded up."""
WARNING_DAYS = 3
"""Long enough to span a weekend."""
REMEDY = "Free some space, or move finished runs away with `daqd move RUN FOLDER`"


class DiskSpace(NamedTuple):
    free: float
    reserve: float

    @classmethod
    def of(cls, folder: Path) -> "DiskSpace":
        usage = shutil.disk_usage(folder)
        return cls(usage.free, min(RESERVE_BYTES, usage.total / 10))

    @property
    def room(self) -> float:
        """The bytes that routine recording may still use."""
        return max(self.free - self.reserve, 0)


class DiskWarning:
    """Warns when the free space would not last `WARNING_DAYS`, and again each time that it has halved."""

    def __init__(self, journal_per_day: float, waveforms_per_day: float) -> None:
        self._journal_per_day, self._waveforms_per_day = journal_per_day, waveforms_per_day
        self._warned_at: float | None = None

    def check(self, folder: Path, budget_left: float) -> str | None:
        """The warning, if one is due. Waveforms stop growing when `budget_left` is used."""
        space = DiskSpace.of(folder)
        need = WARNING_DAYS * self._journal_per_day + min(WARNING_DAYS * self._waveforms_per_day, budget_left)
        # Other programs fill the disk too, so little free space is a risk even if daqd needs little.
        low = max(need, 2 * space.reserve)
        if space.room > 1.2 * low:
            self._warned_at = None
        due = low if self._warned_at is None else self._warned_at / 2
        if space.room >= due or due < space.reserve / 10:
            return None
        self._warned_at = space.room
        return (
            f"The disk of {folder} is filling up: {space.free / 1e9:.3g} GB are free, and routine waveforms "
            f"are not recorded below {space.reserve / 1e9:.3g} GB. The journal and the waveforms need "
            f"{need / 1e9:.3g} GB in the next {WARNING_DAYS} days. {REMEDY}."
        )
