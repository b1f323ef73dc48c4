"""What the emulated devices say of themselves, by the driver's attribute numbers."""

from hardware.emulator.devices import MODULES, PORTS, DaqmxError, unsupported

PRODUCTS = {
    "SC1Mod1": "SCXI-1531",
    "SC1Mod2": "SCXI-1102",
    "Dev1": "PCI-6023E",
    "cDAQ1Mod1": "NI 9234",
    "cDAQ1Mod2": "NI 9401",
    "cDAQ1Mod3": "NI 9232",
    "cDAQ1Mod4": "NI 9213",
    "cDAQ1Mod5": "NI 9217",
    "cDAQ1Mod6": "NI 9237",
    "cDAQ1Mod7": "NI 9215",
}
READ_TEDS = ("cDAQ1Mod1", "cDAQ1Mod3")
USAGE_TYPES = {"acceleration": 10356, "voltage": 10322, "thermocouple": 10303, "rtd": 10301, "bridge": 15908}
PRODUCT, SERIAL, SIMULATED, TEDS_SUPPORTED = 0x0631, 0x0632, 0x22CA, 0x2FD6
INPUTS, LINES, MEASUREMENT_TYPES = 0x231E, 0x2322, 0x2FD2
VOLTAGE_RANGES, EXCITATIONS, CUTOFFS = 0x2990, 0x29CB, 0x2995


def device_attribute(name: str, attribute: int, serial: int):
    """A device refuses the attributes that do not apply to it."""
    if name not in PRODUCTS:
        raise DaqmxError(-200220, f"No device is named {name}.")
    values = {PRODUCT: PRODUCTS[name], SERIAL: serial, SIMULATED: False, TEDS_SUPPORTED: name in READ_TEDS}
    values[LINES] = ", ".join(f"{name}/port0/line{line}" for line in PORTS.get(name, ()))
    if module := MODULES.get(name):
        values[INPUTS] = ", ".join(f"{name}/ai{number}" for number in range(module.inputs))
        values[MEASUREMENT_TYPES] = [USAGE_TYPES[each] for each in module.measures]
        values[VOLTAGE_RANGES] = [limit for volts in module.ranges_v for limit in (-volts, volts)]
        offered = {EXCITATIONS: module.excitations_a, CUTOFFS: module.cutoffs_hz}
        values |= {key: value for key, value in offered.items() if value}
    if attribute not in values:
        raise unsupported()
    return values[attribute]
