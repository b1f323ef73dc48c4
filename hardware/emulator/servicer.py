"""The calls of NI gRPC Device Server that daqd makes, with errors carried as that server carries them."""

import functools
import time

import grpc
from nidaqmx._stubs import nidaqmx_pb2 as messages
from nidaqmx._stubs.nidaqmx_pb2_grpc import NiDAQmxServicer

from hardware.emulator.devices import MODULES, PORTS, DaqmxError, check_line, module_of, unsupported
from hardware.emulator.discovery import READ_TEDS, device_attribute
from hardware.emulator.driver import Driver, Input, ProcessInput, Task

VERSION = {0x1272: 21, 0x1923: 0, 0x2F22: 0}
TASK_NAME, CUTOFF, MAXIMUM, MINIMUM = 0x1276, 0x1803, 0x17DD, 0x17DE
SENSITIVITY, SENSITIVITY_UNITS, TEDS_SERIAL = 0x0692, 0x219C, 0x21DC
FLAGS = {0x2174: "clipping", 0x2A09: "open", 0x29E6: "short", 0x2A96: "thermocouple"}
FLAG_LISTS = {0x2175: "clipping", 0x2A0A: "open", 0x29E7: "short", 0x2A97: "thermocouple"}
INITIALIZE_NEW, CONTINUOUS, UNIT_G, MV_PER_G = 1, 10123, 10186, 12509
CELSIUS, VOLTS, MV_PER_V, BUILT_IN, INTERNAL, PT_3851 = 10143, 10348, 15897, 10200, 10200, 10071
TIMED_OUT = -200284


def call(method):
    """The method gets the request and its task, and returns the fields of the reply."""
    reply = getattr(messages, f"{method.__name__}Response")

    @functools.wraps(method)
    def handle(self, request, context):
        if not self.has_driver:
            return context.abort(grpc.StatusCode.NOT_FOUND, "The library could not be loaded: nicaiu.dll")
        loading_s, self.loading_s = self.loading_s, 0
        time.sleep(loading_s)
        with self.driver.changed:
            self.driver.changed.wait_for(lambda: not method.__name__.startswith(self.hung))
            try:
                if not context.is_active():
                    raise DaqmxError(-88709)
                task = self.driver.task(request.task.name) if hasattr(request, "task") else None
                return reply(**method(self, request, task) or {})
            except DaqmxError as error:
                code, text = error.code, str(error)
        counted = [("ni-samps-per-chan-read", "0")] if method.__name__ == "ReadAnalogF64" else []
        context.set_trailing_metadata([("ni-error", str(code)), *counted])
        return context.abort(grpc.StatusCode.UNKNOWN, text)

    return handle


class Servicer(NiDAQmxServicer):
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.hung: tuple[str, ...] = ()
        """Calls whose names begin like this get no answer."""
        self.lists_flags = True
        self.has_driver = True
        self.loading_s = 0.0
        """How long the first call takes, in which the server loads the driver."""

    @call
    def GetSystemInfoAttributeUInt32(self, request, _):
        return {"value": VERSION[request.attribute_raw]}

    @call
    def GetSystemInfoAttributeString(self, request, _):
        return {"value": "" if self.driver.absent else ", ".join([*MODULES, *PORTS])}

    def _device_attribute(self, request):
        name = request.device_name
        self.driver.require_device(name)
        return device_attribute(name, request.attribute_raw, self.driver.serials.get(name))

    @call
    def GetDeviceAttributeUInt32(self, request, _):
        return {"value": self._device_attribute(request)}

    @call
    def GetDeviceAttributeBool(self, request, _):
        return {"value": self._device_attribute(request)}

    @call
    def GetDeviceAttributeString(self, request, _):
        return {"value": self._device_attribute(request)}

    @call
    def GetDeviceAttributeDoubleArray(self, request, _):
        return {"value": self._device_attribute(request)}

    @call
    def GetDeviceAttributeInt32Array(self, request, _):
        return {"value_raw": self._device_attribute(request)}

    @call
    def ConfigureTEDS(self, request, _):
        self._module(request, "acceleration")
        if request.physical_channel.partition("/")[0] not in READ_TEDS:
            raise DaqmxError(-200741, "The device cannot read TEDS.")
        if request.physical_channel not in self.driver.teds:
            raise DaqmxError(-200709, "No TEDS sensor was detected.")
        self.driver.teds_read.add(request.physical_channel)

    @call
    def GetPhysicalChanAttributeUInt32(self, request, _):
        if request.attribute_raw != TEDS_SERIAL:
            raise unsupported()
        return {"value": self._teds(request)[1]}

    @call
    def CreateTEDSAIAccelChan(self, request, task):
        physical, (sensitivity_mv_g, _) = request.physical_channel, self._teds(request)
        task.inputs[physical] = Input(physical, request.max_val, sensitivity_mv_g, request.current_excit_val)

    def _teds(self, request):
        if request.physical_channel not in self.driver.teds_read:
            raise DaqmxError(-200709, "TEDS has not been configured on this channel.")
        return self.driver.teds[request.physical_channel]

    @call
    def GetChanAttributeInt32(self, request, _):
        if request.attribute_raw != SENSITIVITY_UNITS:
            raise unsupported()
        return {"value_raw": MV_PER_G}

    @call
    def GetErrorString(self, request, _):
        return {"error_string": f"Emulated status {request.error_code}."}

    @call
    def CreateTask(self, request, _):
        new = request.session_name not in self.driver.tasks
        if not new and request.initialization_behavior == INITIALIZE_NEW:
            raise DaqmxError(-200089, "A task of this name exists.")
        self.driver.tasks.setdefault(request.session_name, Task())
        return {"task": {"name": request.session_name}, "new_session_initialized": new}

    @call
    def GetTaskAttributeString(self, request, task):
        names = [request.task.name] if request.attribute_raw == TASK_NAME else [*task.inputs, *task.lines]
        return {"value": ", ".join(names)}

    @call
    def CreateAIAccelChan(self, request, task):
        self._module(request, "acceleration")
        if (request.units_raw, request.sensitivity_units_raw) != (UNIT_G, MV_PER_G):
            raise DaqmxError(-200077, "The emulator knows only g and mV/g.")
        task.inputs[request.physical_channel] = Input(
            request.physical_channel, request.max_val, request.sensitivity, request.current_excit_val
        )

    @call
    def CreateAIVoltageChan(self, request, task):
        limit_v = self._module(request, "voltage").range_v(request.max_val)
        self._add(request, task, "voltage", limit_v, units=request.units_raw == VOLTS)

    @call
    def CreateAIThrmcplChan(self, request, task):
        self._module(request, "thermocouple")
        units, junction = request.units_raw == CELSIUS, request.cjc_source_raw == BUILT_IN
        self._add(request, task, "thermocouple", request.max_val, units=units, cold_junction=junction)

    @call
    def CreateAIRTDChan(self, request, task):
        offered_a = self._module(request, "rtd").excitations_a
        self._add(
            request,
            task,
            "rtd",
            request.max_val,
            units=request.units_raw == CELSIUS,
            sensor=(request.rtd_type_raw, request.r0) == (PT_3851, 100),
            wires=request.resistance_config_raw in (3, 4),
            excitation=request.current_excit_source_raw == INTERNAL
            and request.current_excit_val in offered_a,
        )

    @call
    def CreateAIBridgeChan(self, request, task):
        excitation = request.voltage_excit_val in self._module(request, "bridge").excitations_v
        units = request.units_raw == MV_PER_V
        self._add(
            request, task, "bridge", 25, units=units, range=request.max_val <= 25, excitation=excitation
        )

    def _module(self, request, measures):
        self.driver.require_device(request.physical_channel)
        module = module_of(request.physical_channel)
        if measures not in module.measures:
            raise DaqmxError(
                -200431, f"{request.physical_channel} does not support the measurement type {measures}."
            )
        return module

    def _add(self, request, task, measures, limit, **accepted):
        for name in (name for name, is_accepted in accepted.items() if not is_accepted):
            raise DaqmxError(-200077, f"The module does not offer the requested {name}.")
        task.inputs[request.physical_channel] = ProcessInput(request.physical_channel, measures, limit)

    @call
    def CreateDOChan(self, request, task):
        self.driver.require_device()
        check_line(request.lines)
        task.lines.append(request.lines)

    @call
    def SetChanAttributeInt32(self, request, task):
        if module_of(request.channel).cutoffs_hz:  # The SCXI module's coupling is fixed.
            raise unsupported()

    @call
    def SetChanAttributeDouble(self, request, task):
        if request.attribute_raw != CUTOFF:
            raise unsupported()
        task.inputs[request.channel].cutoff_hz = module_of(request.channel).cutoff_hz(request.value)

    @call
    def GetChanAttributeDouble(self, request, task):
        each = task.inputs[request.channel]
        values = {CUTOFF: each.cutoff_hz, MAXIMUM: each.range_g, MINIMUM: -each.range_g}
        return {"value": (values | {SENSITIVITY: each.sensitivity_mv_g})[request.attribute_raw]}

    @call
    def CfgSampClkTiming(self, request, task):
        task.asked_hz, task.continuous = request.rate, request.sample_mode_raw == CONTINUOUS

    @call
    def GetTimingAttributeDouble(self, request, task):
        return {"value": task.rate_hz}

    @call
    def SetBufferAttributeUInt32(self, request, task):
        task.buffer = request.value

    @call
    def StartTask(self, request, task):
        self.driver.start(task)

    @call
    def StopTask(self, request, task):
        task.running = False
        self.driver.changed.notify_all()
        self.driver.require_device()

    @call
    def ClearTask(self, request, task):
        self.driver.tasks.pop(request.task.name).running = False
        self.driver.changed.notify_all()

    @call
    def ReadAnalogF64(self, request, task):
        samples = self.driver.read(task, request.num_samps_per_chan, request.timeout)
        count = samples.shape[1]
        status = TIMED_OUT if count < request.num_samps_per_chan else self.driver.warning
        packed = samples.ravel().tolist() + [0.0] * (request.array_size_in_samps - samples.size)
        return {"status": status, "read_array": packed, "samps_per_chan_read": count}

    @call
    def GetReadAttributeBool(self, request, task):
        return {"value": self.driver.flagged(task, FLAGS[request.attribute_raw])}

    @call
    def GetReadAttributeString(self, request, task):
        if not self.lists_flags or FLAG_LISTS[request.attribute_raw] not in task.listed:
            raise DaqmxError(-201107, "The list cannot be read.")
        return {"value": ", ".join(sorted(task.listed.pop(FLAG_LISTS[request.attribute_raw])))}

    @call
    def WriteDigitalLines(self, request, task):
        self.driver.write(task, request.write_array)
        return {"samps_per_chan_written": 1}
