"""Asks NI-DAQmx for its devices, and for their sensors' electronic data sheets (TEDS)."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from daqd.acquisition.devices import Device, Teds
from daqd.acquisition.ni_driver import DriverTask
from daqd.acquisition.ni_errors import from_code
from daqd.acquisition.working_folder import in_root_folder
from daqd.config.settings import Settings

with in_root_folder():
    import nidaqmx
    from nidaqmx import constants, errors

KINDS = {
    "ACCELERATION_ACCELEROMETER_CURRENT_INPUT": ("acceleration",),
    "VOLTAGE": ("tacho", "load", "voltage"),
    "TEMPERATURE_THERMOCOUPLE": ("temperature",),
    "TEMPERATURE_RTD": ("temperature",),
    "BRIDGE": ("load",),
}
"""The kinds of channel that each of the driver's measurement types serves."""
SMALL_RANGE_G = 0.1
"""A range that fits the device's voltage range with a sensor of any sensitivity."""


def list_devices(settings: Settings) -> list[Device]:
    """List the devices. No task is created, so a running daemon is not disturbed."""
    with closing(_Survey(settings, ["survey"])) as survey:
        return survey.devices()


def read_teds(settings: Settings, device: Device, excitation_ma: float) -> dict[str, Teds]:
    """By input, the accelerometers that have a data sheet. It is refused while a daemon holds the device."""
    if not device.reads_teds:
        return {}
    with closing(_Survey(settings, [device.name])) as survey:
        return survey.sensors(device.inputs, excitation_ma)


class _Survey(DriverTask):
    def devices(self) -> list[Device]:
        with self._translated():
            return [
                self._device(name)
                for name in nidaqmx.system.System(self._options("AUTO")).devices.device_names
            ]

    def sensors(self, inputs: Sequence[str], excitation_ma: float) -> dict[str, Teds]:
        with self._building():
            found = {physical: self._teds(physical, excitation_ma) for physical in inputs}
        return {physical: teds for physical, teds in found.items() if teds}

    def _device(self, name: str) -> Device:
        def listed(attribute: str) -> list[Any]:
            return list(self._device_property(name, attribute) or ())

        return Device(
            name=name,
            product=self._device_property(name, "product_type") or "",
            serial=self._device_property(name, "serial_num") or 0,
            simulated=bool(self._device_property(name, "is_simulated")),
            inputs=listed("ai_physical_chans.channel_names"),
            kinds=sorted({kind for usage in listed("ai_meas_types") for kind in KINDS.get(usage.name, ())}),
            ranges_v=sorted({volts for volts in listed("ai_voltage_rngs") if volts > 0}),
            excitations_ma=[
                round(1000 * amperes, 3)
                for amperes in listed("ai_current_int_excit_discrete_vals")
                if amperes
            ],
            lowpass_hz=listed("ai_lowpass_cutoff_freq_discrete_vals"),
            lines=listed("do_lines.channel_names"),
            reads_teds=bool(self._device_property(name, "tedshwteds_supported")),
        )

    def _teds(self, physical: str, excitation_ma: float) -> Teds | None:
        sensor = nidaqmx.system.PhysicalChannel(physical, grpc_options=self._options("AUTO"))
        try:
            sensor.configure_teds()
            channel = self._task.ai_channels.add_teds_ai_accel_chan(
                physical,
                min_val=-SMALL_RANGE_G,
                max_val=SMALL_RANGE_G,
                current_excit_val=excitation_ma / 1000,
            )
            in_volts = channel.ai_accel_sensitivity_units == constants.AccelSensitivityUnits.VOLTS_PER_G
            return Teds(channel.ai_accel_sensitivity * (1000 if in_volts else 1), sensor.teds_serial_num)
        except errors.DaqError as error:
            # An input may be empty, or hold a sensor without a data sheet or one that is no accelerometer.
            if from_code(error.error_code, "").kind == "absent":
                raise
            return None
