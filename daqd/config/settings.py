"""The whole of `config.yaml`. The defaults describe the rig of the SSA and CHMM paper."""

from pathlib import Path

from pydantic import Field

from daqd.config.analysis import (
    BaselineSettings,
    DiagnosisSettings,
    MachineSettings,
    SnapshotSettings,
    StageSettings,
)
from daqd.config.archive import ArchiveSettings
from daqd.config.mqtt import MqttSettings
from daqd.config.ni import PAPER_CHANNELS, ChannelSettings, NiSettings
from daqd.config.notify import NotifySettings
from daqd.config.replay import ReplaySettings
from daqd.config.section import Name, Section
from daqd.config.simulator import SimulatorSettings
from daqd.config.trip import TripSettings
from daqd.config.web import WebSettings
from daqd.payloads import SourceKind


class Settings(Section):
    rig: Name = "rig"
    """Name of the rig in topics and results."""
    source: SourceKind = "ni"
    """Where samples come from."""
    state_dir: Path = Path("state")
    """Folder of the journal, the waveforms and the control socket."""
    rate_hz: float = Field(default=25_600.0, ge=1_000, le=204_800)
    """Sample rate to ask the device for."""
    channels: tuple[ChannelSettings, ...] = Field(default=PAPER_CHANNELS, min_length=1, max_length=64)
    """The accelerometers. By default `ch1` to `ch3`, on `SC1Mod1/ai0` to `ai2`."""
    ni: NiSettings = NiSettings()
    simulator: SimulatorSettings = SimulatorSettings()
    replay: ReplaySettings = ReplaySettings()
    machine: MachineSettings = MachineSettings()
    snapshot: SnapshotSettings = SnapshotSettings()
    baseline: BaselineSettings = BaselineSettings()
    stages: StageSettings = StageSettings()
    diagnosis: DiagnosisSettings = DiagnosisSettings()
    trip: TripSettings = TripSettings()
    archive: ArchiveSettings = ArchiveSettings()
    mqtt: MqttSettings = MqttSettings()
    notify: NotifySettings = NotifySettings()
    web: WebSettings = WebSettings()
