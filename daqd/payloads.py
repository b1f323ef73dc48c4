"""What daqd publishes and stores: results, process values, events and the status.

The JSON Schemas come from here.
"""

import hashlib
import math
from datetime import UTC, datetime
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PlainSerializer

SourceKind: TypeAlias = Literal["ni", "simulated", "replay"]
Stage: TypeAlias = Literal["unknown", "learning", "normal", "degraded", "failure"]
Machine: TypeAlias = Literal["steady", "starting", "coasting", "stopped", "unknown"]
Sensor: TypeAlias = Literal["ok", "flat", "open", "short", "clipping", "settling", "nonfinite", "missing"]
ProcessKind: TypeAlias = Literal["tacho", "temperature", "load", "voltage"]
ProcessSensor: TypeAlias = Literal["ok", "flat", "erratic", "open", "clipping", "missing"]
Level: TypeAlias = Literal["info", "warning", "alarm"]
EventKind: TypeAlias = Literal[
    "stage",
    "fault",
    "baseline",
    "machine",
    "sensor",
    "unscored",
    "gap",
    "trip",
    "run",
    "capture",
    "storage",
    "note",
]

STAGE_CODES: dict[Stage, int] = {"unknown": -1, "learning": 0, "normal": 1, "degraded": 2, "failure": 3}
STAGES_BY_CODE = {code: stage for stage, code in STAGE_CODES.items()}


def moment(seconds: float) -> datetime:
    """Seconds since 1970 as a time in UTC, to the millisecond that payloads carry."""
    return datetime.fromtimestamp(round(seconds, 3), UTC)


def significant(value: float) -> float | None:
    """A number to the six digits that payloads carry; None if it is not finite."""
    return float(f"{value:.6g}") if math.isfinite(value) else None


def rfc3339(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


Time: TypeAlias = Annotated[AwareDatetime, PlainSerializer(rfc3339, when_used="json")]


class Payload(BaseModel):
    """`model_dump_json()` gives the published form, with null for NaN."""

    model_config = ConfigDict(
        frozen=True,
        serialize_by_alias=True,
        validate_by_name=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    schema_version: Literal[1] = Field(default=1, alias="schema")
    """Version of this format."""
    rig: str
    """Name of the rig."""
    run: str
    """Name of the run: one bearing's life."""
    source: SourceKind
    """Where the samples came from."""


class Entry(Payload):
    """A payload that the journal keeps."""

    id: str = ""
    """Key for de-duplication: a digest of the other fields, so it never names two different messages."""
    seq: int
    """Count of the run's snapshots, from 0, with no holes."""
    time: Time
    """When the samples were taken or the event happened, RFC 3339 in UTC."""

    def sealed(self) -> Self:
        """This entry with its `id`."""
        digest = hashlib.blake2b(self.model_dump_json(exclude={"id"}).encode(), digest_size=12)
        return self.model_copy(update={"id": digest.hexdigest()})


class Result(Entry):
    """One channel in one snapshot."""

    channel: str
    """Name of the channel."""
    location: str | None = None
    """Where its sensor sits."""
    samples: int
    """Number of samples scored."""
    machine: Machine
    """State of the machine. Only `steady` snapshots are learned from and judged."""
    sensor: Sensor
    """State of this channel's sensor."""
    stage: Stage
    """Stage of the bearing; `unknown` when this snapshot could not be judged."""
    stage_code: int
    """`stage` as a number: unknown -1, learning 0, normal 1, degraded 2, failure 3."""
    worst_stage: Stage
    """Worst stage of the run so far, kept through stops and sensor faults."""
    health: float | None = None
    """100 at the baseline, 70 at the threshold of `degraded`, 30 at that of `failure`, 0 well past it."""
    pi: float | None = None
    """Performance index: log-likelihood per frame under the baseline's CHMM. Null until there is a model."""
    rms_g: float | None = None
    """RMS about the mean, in g."""
    peak_g: float | None = None
    """Largest distance from the mean, in g."""
    crest_factor: float | None = None
    """Peak over RMS."""
    kurtosis: float | None = None
    """Fourth standardised moment; 3 for Gaussian noise."""
    velocity_mm_s: float | None = None
    """Velocity RMS through the filter of ISO 2954, from `machine.velocity_low_hz` to 1,000 Hz, in mm/s."""
    sf1: float | None = None
    """Singular features 1 to 10 of a frame, largest first, averaged over the snapshot, in g."""
    sf2: float | None = None
    sf3: float | None = None
    sf4: float | None = None
    sf5: float | None = None
    sf6: float | None = None
    sf7: float | None = None
    sf8: float | None = None
    sf9: float | None = None
    sf10: float | None = None
    fault: str | None = None
    """`none`, `inner`, `outer`, `ball`, `cage`, `unclear` or a model's label; null when not assessed."""
    severity: str | None = None
    """A model's label for the size of the fault; null when not assessed."""
    envelope_fault: str | None = None
    """What envelope analysis alone says."""
    model_fault: str | None = None
    """What the trained model alone says; null without one."""
    evidence: str | None = None
    """The evidence for `fault`, in a sentence."""
    rpm: float | None = None
    """Shaft speed from the tachometer, or else as found in the signal; null when neither shows it."""
    point_rpm: float | None = None
    """Nominal speed of the operating point whose baseline applies."""
    condition: str | None = None
    """Id of the operating point whose baseline applies: its speed, its load and its declared condition."""
    growth_db_per_hour: float | None = None
    """Growth of the RMS over the last hour of running or 60 snapshots; null when there is no trend."""
    running_hours: float = 0.0
    """Hours that the machine has been seen running in this run."""
    revolutions: int | None = None
    """Turns of the shaft in those hours: counted by a tachometer, else from the speed. Null with neither."""
    baseline_progress: float = 0.0
    """Share of this operating point's baseline that is learned, 0 to 1."""
    baseline_late: bool = False
    """True when the baseline was begun late in the run, so that it may include wear."""


class Reading(BaseModel):
    """One process channel in one snapshot."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    kind: ProcessKind
    """What it measures."""
    unit: str
    """Of the four numbers. A tachometer's is `rpm`."""
    sensor: ProcessSensor
    """State of its sensor. Unless it is `ok`, the numbers cover only the samples that could be believed."""
    value: float | None = None
    """The mean; null when there is none."""
    min: float | None = None
    """The least of the means of up to 16 parts of the snapshot."""
    max: float | None = None
    """The greatest of them."""
    change: float | None = None
    """The last of them less the first."""


class Process(Entry):
    """The channels that are not accelerometers, in one snapshot."""

    readings: dict[str, Reading]
    """By the channel's name."""


class Event(Entry):
    """Something that happened. Warnings and alarms stay open until `daqd ack`."""

    kind: EventKind
    """What it is about."""
    level: Level
    """How much it matters."""
    message: str
    """What happened and why, in physical units."""
    code: str | None = None
    """Which event of its kind this is, such as `warning` or `withdrawn`. It may be null."""
    channel: str | None = None
    """The channel concerned; null for the whole rig."""
    stage: Stage | None = None
    """In a `stage` event, the new stage."""
    onset_seq: int | None = None
    """In a `stage` event, the first abnormal snapshot."""
    first_channel: str | None = None
    """In a `stage` event, the sensor that saw the damage first."""
    strongest_channel: str | None = None
    """In a `stage` event, the sensor that sees it most strongly."""
    detector: str | None = None
    """In a warning or an advisory, the detector that gave the evidence."""
    band_low_hz: float | None = None
    """Lower edge of the frequency band that the evidence is in."""
    band_high_hz: float | None = None
    """Its upper edge."""
    value: float | None = None
    """What was measured, in `unit`."""
    reference: float | None = None
    """What it was compared with, in `unit`."""
    reference_age_s: float | None = None
    """How long before, in seconds of running, the reference was measured; null when it is the baseline."""
    threshold: float | None = None
    """The value from which the detector warns, in `unit`."""
    unit: str | None = None
    """Such as `dB re 1 g`."""
    fault: str | None = None
    """The damaged part, where the evidence names one."""
    user: str | None = None
    """The account that gave the command, or that started the daemon with other settings."""
    text: str | None = None
    """With `user`: the reason, remark or name as it was typed, or the settings that changed. In a trip's
    alarm: why the rig tripped."""
    duration_s: float | None = None
    """In a `gap` event, its length; `time` is its start."""
    samples_lost: int | None = None
    """In a `gap` event, the samples lost per channel, where they can be counted."""


class Status(Payload):
    """The daemon's own state. The will carries only `state` and the names."""

    state: Literal["online", "offline"]
    """Whether the daemon is running."""
    time: Time | None = None
    """When this status was made."""
    version: str | None = None
    """Version of daqd."""
    last_sample_time: Time | None = None
    """When the latest sample was taken."""
    no_data_since: Time | None = None
    """When samples stopped arriving; null while they arrive."""
    machine: Machine = "unknown"
    """State of the machine in the latest snapshot."""
    worst_stage: Stage = "unknown"
    """Worst stage of any channel in this run."""
    running_hours: float = 0.0
    """Hours that the machine has been seen running in this run."""
    trip: str | None = None
    """Why the rig is tripped; null when it is not."""
    open_events: int = 0
    """Warnings and alarms that nobody has acknowledged."""
    backlog: int = 0
    """Messages that the broker has not yet accepted."""
    problems: dict[str, str] = Field(default_factory=dict)
    """What is wrong now, by part: `source`, `mqtt`, `journal`, `archive` and so on."""
    losses: dict[str, int] = Field(default_factory=dict)
    """What has been lost since the daemon started, by kind."""
