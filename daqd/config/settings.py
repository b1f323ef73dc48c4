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
from daqd.config.channels import ChannelSettings
from daqd.config.mqtt import MqttSettings
from daqd.config.ni import PAPER_CHANNELS, NiSettings, has_scxi
from daqd.config.notify import NotifySettings
from daqd.config.replay import ReplaySettings
from daqd.config.section import Name, Section
from daqd.config.simulator import SimulatorSettings
from daqd.config.trip import ChannelTripSettings, TripSettings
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
    """The sensors. By default the accelerometers `ch1` to `ch3`, on `SC1Mod1/ai0` to `ai2`."""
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

    @property
    def accelerometers(self) -> tuple[ChannelSettings, ...]:
        return tuple(channel for channel in self.channels if channel.kind == "acceleration")

    @property
    def process_channels(self) -> tuple[ChannelSettings, ...]:
        """Every channel that is not an accelerometer."""
        return tuple(channel for channel in self.channels if channel.kind != "acceleration")

    @property
    def slow_channels(self) -> tuple[ChannelSettings, ...]:
        """Those that NI-DAQmx reads in a second task. A device runs only one, as does an SCXI chassis."""
        if self.ni.shared_scan or (self.ni.shared_scan is None and has_scxi(self.accelerometers)):
            return ()
        fast = {each.device.lower() for each in self.channels if each.kind in ("acceleration", "tacho")}
        return tuple(channel for channel in self.process_channels if channel.device.lower() not in fast)

    @property
    def criteria(self) -> dict[str, float | str]:
        """Every stop criterion that is set: the rig's by their keys, and a channel's as `name.key`."""
        return self.trip.criteria | {
            f"{channel.name}.{key}": value
            for channel in self.channels
            for key, value in channel.trip.model_dump(exclude_defaults=True).items()
        }

    def limits_of(self, name: str) -> ChannelTripSettings:
        """A channel's own limits, and the rig's where it has none. An unknown name is an accelerometer's."""
        channel, trip = self._channel(name), self.trip
        shared = {
            "acceleration": trip.model_dump(include={"rms_g", "peak_g", "rms_factor", "velocity_mm_s"}),
            "temperature": {"max": trip.temperature_c, "rise_c_per_min": trip.rise_c_per_min},
        }.get(channel.kind, {})
        return ChannelTripSettings(**shared | channel.trip.model_dump(exclude_defaults=True))

    def bearings_of(self, name: str) -> tuple[str, ...]:
        """The bearings that an accelerometer monitors: its own, or else `machine.bearing`."""
        return self._channel(name).bearing or ((self.machine.bearing,) if self.machine.bearing else ())

    def _channel(self, name: str) -> ChannelSettings:
        return next((channel for channel in self.channels if channel.name == name), PAPER_CHANNELS[0])
