"""The monitor's output for one snapshot, and the key of the run that it belongs to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from daqd.payloads import Event, EventKind, Level, Process, Result, SourceKind, moment

if TYPE_CHECKING:
    from daqd.signals import Floats

NEXT_SEQ = "next_seq"
"""The key of a state entry that holds the first unused `seq`.

The journal writes it when snapshots were numbered but the monitor's state for them was lost.
"""


@dataclass(frozen=True)
class RunKey:
    """Names one bearing's life. `storage.run.Run` reads what is stored of it."""

    name: str
    rig: str
    source: SourceKind

    def event(
        self, seq: int, time: float, kind: EventKind, level: Level, message: str, **details: Any
    ) -> Event:
        """An event of this run, with its id."""
        return Event(
            rig=self.rig,
            run=self.name,
            source=self.source,
            seq=seq,
            time=moment(time),
            kind=kind,
            level=level,
            message=message,
            **details,
        ).sealed()


@dataclass(frozen=True)
class Outcome:
    """All that one snapshot adds to the record. The journal commits it in one transaction."""

    results: tuple[Result, ...] = ()
    events: tuple[Event, ...] = ()
    spectra_db: "Mapping[str, Floats]" = field(default_factory=dict)
    """By channel: 128 equal bands from 0 Hz to `top_hz`, as power density in dB re 1 g²/Hz."""
    top_hz: float = 0.0
    state: Mapping[str, bytes | None] = field(default_factory=dict)
    """The entries of the run's state that changed; None deletes one.
    Keys that begin `baseline/` change rarely."""
    abnormal: bool = False
    """Some channel is past a threshold that it has not yet been warned for, so an event may follow."""
    measurement: bytes | None = None
    """What was measured in the snapshot, in the monitor's encoding. Stored under the results' `seq`."""
    process: Process | None = None
    """None on a rig with only accelerometers."""
    baseline_rms_g: Mapping[str, float] = field(default_factory=dict)
    """By channel, the RMS of the baseline at this operating point, for the stop criteria."""
