"""The tasks that daqd builds with NI-DAQmx. Their errors leave here as `DriverError` or `ConfigError`."""

import logging
import math
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import Any

import numpy as np

from daqd.acquisition.lock import digital_lines, hold_serial, input_devices, task_name
from daqd.acquisition.ni_errors import TIMED_OUT, DriverError, from_code, from_rpc_status
from daqd.acquisition.ni_link import Link
from daqd.acquisition.ni_thermocouples import OpenThermocouples
from daqd.acquisition.working_folder import in_root_folder
from daqd.config.channels import RTD_OHMS, THERMOCOUPLES, ChannelSettings
from daqd.config.settings import Settings
from daqd.errors import ConfigError, DaqdError
from daqd.signals import DriverFlag, Samples, Stream

# The package looks for `.env` in the working folder and above it, and fails where one is closed to the user.
with in_root_folder():
    import nidaqmx
    from nidaqmx import constants, errors
    from nidaqmx.stream_readers import AnalogMultiChannelReader
    from nidaqmx.stream_writers import DigitalMultiChannelWriter

log = logging.getLogger(__name__)

BLOCK_S = 0.2
"""Each read costs about 2 ms of CPU over gRPC. Longer blocks would delay the trip past half a second."""
PROCESS_BLOCK_S = 0.5
"""A read of a few slow values costs nearly as much, so the slow channels are read less often."""
TIMEOUT_S = 0.5
"""For a write, and for a read of `BLOCK_S`. A longer read is given that much longer."""
BUFFER_S = 20
PROCESS_RATE_HZ = 10.0
WARNING_INTERVAL_S = 600
ROUNDING = 1e-9
"""Share by which a fitted range stays inside the device's, since the driver turns it back into volts."""
FLAG_PROPERTIES: dict[DriverFlag, str] = {
    "clipping": "overloaded_chans",
    "open": "open_current_loop_chans",
    "short": "overcurrent_chans",
}


class DriverTask:
    """A task on a connection of its own, so that nothing outlasts a rebuild."""

    def __init__(self, settings: Settings, resources: Sequence[str]) -> None:
        _WarningLog.install()
        self._settings, self._resources, self._name = settings, resources, task_name(settings, resources[0])
        self._link = Link(settings.ni) if settings.ni.server else None
        self._task: Any = None

    def close(self) -> None:
        task, self._task = self._task, None
        for step in (task.stop, task.close) if task else ():
            with suppress(DriverError), self._translated():
                step()
        if self._link:
            self._link.channel.close()

    @contextmanager
    def _building(self) -> Iterator[Any]:
        try:
            with self._translated():
                for resource in self._resources:
                    if serial := self._device_property(resource, "serial_num"):
                        hold_serial(serial, resource)
                if self._link:  # A task outlives its client on the server, and keeps the device reserved.
                    nidaqmx.Task(self._name, grpc_options=self._options("AUTO")).close()
                self._task = nidaqmx.Task(self._name, grpc_options=self._options("INITIALIZE_SERVER_SESSION"))
                yield self._task
        except BaseException:
            self.close()
            raise

    def _device_property(self, resource: str, name: str) -> Any:
        """None if the device does not say. Should it be absent, building the task tells why."""
        try:
            device = nidaqmx.system.Device(resource.partition("/")[0], grpc_options=self._options("AUTO"))
            return attrgetter(name)(device)
        except (errors.DaqError, errors.DaqFunctionNotSupportedError):
            return None
        except errors.RpcError as error:
            if error.rpc_code.name in ("UNIMPLEMENTED", "NOT_FOUND"):
                return None
            raise

    def _options(self, behaviour: str) -> Any:
        chosen = nidaqmx.SessionInitializationBehavior[behaviour]
        link = self._link
        return link and nidaqmx.GrpcSessionOptions(link.channel, self._name, initialization_behavior=chosen)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (errors.DaqNotFoundError, errors.DaqNotSupportedError):
            raise ConfigError(
                "NI-DAQmx is not installed on this machine. Install NI's driver, or set ni.server to the PC "
                "that holds the card and runs NI gRPC Device Server. With no rig at hand, add --simulate"
            ) from None
        except errors.DaqFunctionNotSupportedError as error:
            raise DriverError("unsupported", "the installed NI-DAQmx is too old", str(error)) from None
        except errors.DaqError as error:
            failure = from_code(error.error_code, str(error))
            if failure.kind == "absent":
                failure = DriverError("absent", failure.cause + self._devices_present(), str(error))
            raise failure from None
        except errors.RpcError as error:
            raise from_rpc_status(error.rpc_code.name, str(self._settings.ni.server), str(error)) from None

    def _devices_present(self) -> str:
        try:
            system = nidaqmx.system.System(self._options("AUTO"))
            return f"; present: {', '.join(system.devices.device_names) or 'no device'}"
        except (errors.Error, DriverError):
            return ""


class _AnalogTask(DriverTask):
    """A process channel that cannot be added is left out, with its error in `failures`."""

    def __init__(self, settings: Settings, resources: Sequence[str], failures: dict[str, DaqdError]) -> None:
        super().__init__(settings, resources)
        self.failures = failures
        self._process: list[ChannelSettings] = []
        """The process channels that were added."""

    def _start(self, asked_hz: float, rows: int, block_s: float = BLOCK_S) -> float:
        """Returns the rate that was granted."""
        task, continuous = self._task, constants.AcquisitionType.CONTINUOUS
        task.timing.cfg_samp_clk_timing(
            asked_hz, sample_mode=continuous, samps_per_chan=round(BUFFER_S * asked_hz)
        )
        # A delta-sigma module grants far more than a slow rate.
        task.in_stream.input_buf_size = round(BUFFER_S * max(asked_hz, task.timing.samp_clk_rate))
        task.start()
        self.started = time.monotonic()
        rate_hz: float = task.timing.samp_clk_rate
        self._reader = AnalogMultiChannelReader(task.in_stream)
        self._reader.verify_array_shape = False
        self._scratch = np.empty((rows, max(int(block_s * rate_hz), 1)))
        self._timeout_s = TIMEOUT_S + block_s - BLOCK_S
        return rate_hz

    def _add_process(self, channels: Iterable[ChannelSettings]) -> None:
        for channel in channels:
            try:
                with self._translated():
                    self._add_input(channel)
                self._process.append(channel)
            except DriverError as error:
                self.failures[channel.name] = error

    def _add_input(self, channel: ChannelSettings) -> None:
        """The package's defaults suit no common sensor, so each is given."""
        add, (low, high) = self._task.ai_channels, channel.input_range
        common = {"physical_channel": channel.physical, "min_val": low, "max_val": high}
        internal = constants.ExcitationSource.INTERNAL
        if channel.sensor in THERMOCOUPLES:
            kind = constants.ThermocoupleType[channel.sensor]
            add.add_ai_thrmcpl_chan(**common, thermocouple_type=kind, cjc_source=constants.CJCSource.BUILT_IN)
        elif channel.sensor in RTD_OHMS:
            add.add_ai_rtd_chan(
                **common,
                rtd_type=constants.RTDType.PT_3851,
                resistance_config=constants.ResistanceConfiguration(channel.wires),
                current_excit_source=internal,
                current_excit_val=channel.excitation_ma / 1000,
                r_0=RTD_OHMS[channel.sensor],
            )
        elif channel.sensor == "bridge":
            add.add_ai_bridge_chan(
                **common,
                units=constants.BridgeUnits.MILLIVOLTS_PER_VOLT,
                voltage_excit_source=internal,
                voltage_excit_val=channel.excitation_v,
                nominal_bridge_resistance=channel.bridge_ohms,
            )
        else:
            add.add_ai_voltage_chan(**common)

    def _read(self) -> Samples:
        """A block; after a time-out, the part of it that came."""
        channels, count = self._scratch.shape
        with self._translated():
            try:
                count = self._reader.read_many_sample(self._scratch, count, self._timeout_s)
            except errors.DaqReadError as error:
                if error.error_code != TIMED_OUT:
                    raise
                count = error.samps_per_chan_read
        # A short read is packed at the front of the array, not left in its rows.
        return self._scratch.ravel()[: channels * count].reshape(channels, count).astype(np.float32)

    def _scaled(self, samples: Samples) -> dict[str, Samples]:
        """The process channels' rows, which are the last ones, in their own units."""
        rows = zip(self._process, samples[len(samples) - len(self._process) :], strict=True)
        return {
            channel.name: row * np.float32(channel.scale) + np.float32(channel.offset)
            for channel, row in rows
        }


class ProcessTask(_AnalogTask):
    """The slow channels on modules of their own, running."""

    def __init__(
        self, settings: Settings, channels: Sequence[ChannelSettings], failures: dict[str, DaqdError]
    ) -> None:
        super().__init__(settings, input_devices(channels), failures)
        self._wanted = channels
        with self._building():
            self._add_process(channels)
            if not self._process:
                raise next(iter(failures.values()))
            self._start(PROCESS_RATE_HZ, len(self._process), PROCESS_BLOCK_S)
        self._detects_open = any(channel.sensor in THERMOCOUPLES for channel in self._process)
        self._open = OpenThermocouples(self._process, self._open_thermocouples)

    def read(self) -> dict[str, float]:
        """The mean of a block, by channel; nothing after a time-out. An open thermocouple is at its rail."""
        samples = self._read()
        if not samples.size:
            return {}
        means = {name: float(row.mean()) for name, row in self._scaled(samples).items()}
        return means | {each.name: each.input_range[1] for each in self._open.find(means)}

    def could_be_completed(self) -> bool:
        """Whether a device that was absent when the task was built answers now."""
        with self._translated():
            return any(
                self._device_property(channel.device, "serial_num")
                for channel in self._wanted
                if isinstance(error := self.failures.get(channel.name), DriverError) and not error.is_refusal
            )

    def _open_thermocouples(self) -> list[ChannelSettings]:
        try:
            with self._translated():
                stream = self._task.in_stream
                listed = (
                    stream.open_thrmcpl_chans
                    if self._detects_open and stream.open_thrmcpl_chans_exist
                    else []
                )
        except DriverError:  # The value, which is far out of range, still shows it.
            self._detects_open, listed = False, []
        return _among(self._process, listed)


class InputTask(_AnalogTask):
    """The accelerometers and the channels that share their clock, running."""

    def __init__(self, settings: Settings) -> None:
        scanned = [channel for channel in settings.channels if channel not in settings.slow_channels]
        super().__init__(settings, input_devices(scanned), {})
        with self._building():
            channels = [self._add(channel) for channel in settings.accelerometers]
            self._add_process(channel for channel in scanned if channel.kind != "acceleration")
            self.stream = self._granted(
                channels, self._start(settings.rate_hz, len(channels) + len(self._process))
            )
        self._probes = dict(FLAG_PROPERTIES)

    def read(self) -> Samples:
        """A block with every row of the stream. Those of the channels that are not in this task are NaN."""
        samples = self._read()
        if not self.stream.process:
            return samples
        scaled, nothing = self._scaled(samples), np.full(samples.shape[1], np.nan, np.float32)
        process = (scaled.get(channel.name, nothing) for channel in self.stream.process)
        return np.vstack([self.stream.split(samples)[0], *process])

    def flags(self, recent: Samples) -> dict[str, DriverFlag]:
        """The faults that the device has flagged since the last call. A flag that fails is not read again."""
        flags: dict[str, DriverFlag] = {}
        for flag, name in list(self._probes.items()):
            try:
                with self._translated():
                    if getattr(self._task.in_stream, f"{name}_exist"):
                        flags |= dict.fromkeys(self._flagged(flag, recent), flag)
            except DriverError:
                del self._probes[flag]
        return flags

    def _flagged(self, flag: DriverFlag, recent: Samples) -> Sequence[str]:
        try:
            listed = getattr(self._task.in_stream, FLAG_PROPERTIES[flag])
            return [each.name for each in _among(self._settings.accelerometers, listed)]
        except errors.Error:
            # Over gRPC the driver may report a flag and then fail to list its channels. Clipping shows in the
            # samples anyway. An open or shorted sensor is taken to be the quietest, within a factor of 3.
            activity = np.abs(np.diff(self.stream.split(recent)[0])).sum(axis=1)
            quietest = np.flatnonzero(activity <= 3 * activity.min())
            return [] if flag == "clipping" else [self.stream.channels[row] for row in quietest]

    def _add(self, channel: ChannelSettings) -> Any:
        ni, range_g = self._settings.ni, self._fitted_range_g(channel)
        added = self._task.ai_channels.add_ai_accel_chan(
            channel.physical,
            terminal_config=constants.TerminalConfiguration[ni.terminal.upper()],
            min_val=-range_g,
            max_val=range_g,
            units=constants.AccelUnits.G,
            sensitivity=channel.sensitivity_mv_g,
            sensitivity_units=constants.AccelSensitivityUnits.MILLIVOLTS_PER_G,
            current_excit_source=constants.ExcitationSource["INTERNAL" if ni.excitation_ma else "NONE"],
            current_excit_val=ni.excitation_ma / 1000,
        )
        self._set(added, "ai_coupling", constants.Coupling.AC)
        if ni.lowpass_hz and not self._set(added, "ai_lowpass_cutoff_freq", ni.lowpass_hz):
            raise DriverError(
                "setting", f"{channel.physical} has no adjustable low-pass: set ni.lowpass_hz to null"
            )
        return added

    def _fitted_range_g(self, channel: ChannelSettings) -> float:
        """The range asked for, or all that the device's voltage range gives with this sensor."""
        ranges_v = self._device_property(channel.physical or "", "ai_voltage_rngs") or [math.inf]
        widest_g = 1000 * max(ranges_v) / channel.sensitivity_mv_g
        return channel.range_g if channel.range_g <= widest_g else widest_g * (1 - ROUNDING)

    def _set(self, channel: Any, name: str, value: object) -> bool:
        """False if the device has no such property."""
        try:
            with self._translated():
                setattr(channel, name, value)
        except DriverError as error:
            if error.kind != "unsupported":
                raise
            return False
        return True

    def _granted(self, channels: Sequence[Any], rate_hz: float) -> Stream:
        asked = self._settings.accelerometers
        conditioning = {f"{channel.name}.sensitivity_mv_g": channel.sensitivity_mv_g for channel in asked}
        if self._settings.ni.lowpass_hz:
            conditioning["lowpass_hz"] = channels[0].ai_lowpass_cutoff_freq
        ranges_g = tuple(min(-channel.ai_min, channel.ai_max) for channel in channels)
        names = tuple(channel.name for channel in asked)
        process = tuple(channel.as_process() for channel in self._settings.process_channels)
        return Stream("ni", rate_hz, names, ranges_g, conditioning, process)


def _among(channels: Iterable[ChannelSettings], physicals: Iterable[str]) -> list[ChannelSettings]:
    listed = {physical.lower() for physical in physicals}
    return [channel for channel in channels if (channel.physical or "").lower() in listed]


class OutputTask(DriverTask):
    """The digital lines. Building it and closing it leave their levels as they are."""

    def __init__(self, settings: Settings) -> None:
        lines = digital_lines(settings)
        super().__init__(settings, lines)
        with self._building() as task:
            for line in lines:
                task.do_channels.add_do_chan(line)
            self._writer = DigitalMultiChannelWriter(task.out_stream, auto_start=True)
            self._writer.verify_array_shape = False
            task.start()

    def write(self, levels: Sequence[bool]) -> None:
        with self._translated():
            self._writer.write_one_sample_one_line(np.array(levels, bool), TIMEOUT_S)


class _WarningLog:
    """The package repeats a warning on every read. This logs each code now and then instead."""

    def __init__(self) -> None:
        self._show_others = warnings.showwarning
        self._quiet_until: dict[int, float] = {}

    @classmethod
    def install(cls) -> None:
        warnings.filterwarnings("always", category=errors.DaqWarning)
        if not isinstance(warnings.showwarning, cls):
            warnings.showwarning = cls()

    def __call__(self, message: Any, *place: Any, **more: Any) -> None:
        if not isinstance(message, errors.DaqWarning):
            self._show_others(message, *place, **more)
        elif time.monotonic() >= self._quiet_until.get(message.error_code, 0):
            self._quiet_until[message.error_code] = time.monotonic() + WARNING_INTERVAL_S
            log.warning("NI-DAQmx: %s", " ".join(str(message).split()))
