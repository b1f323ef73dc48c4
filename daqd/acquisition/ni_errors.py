"""What NI-DAQmx's error codes mean for a rig, and what is to be done about each."""

from typing import Literal, TypeAlias

from daqd.errors import UnavailableError

Kind: TypeAlias = Literal["overrun", "transient", "absent", "unsupported", "setting", "hardware"]

TIMED_OUT = -200284
_MEANINGS: dict[tuple[int, ...], tuple[Kind, str]] = {
    (-200279, -200222): ("overrun", "the driver's buffer overran, because the host did not read it in time"),
    (-200361, -200010, -200019): (
        "transient",
        "the device's own buffer overflowed. If this recurs, look for other load on its bus",
    ),
    (-88709, -88710, -201452): ("transient", "the task was aborted, or the device was reset"),
    (-200045, -201003, -200324, -88705, -50405): (
        "transient",
        "the device was removed or cannot be reached. Check its power and cable, or plug it in again",
    ),
    (-201388,): (
        "transient",
        "the network chassis is not reserved for this PC. Reserve it in NI MAX, under Network Devices",
    ),
    (-201390,): ("transient", "the connection to the network chassis is lost. Check its power and cable"),
    (-200587,): (
        "transient",
        "the digital lines are reserved or unavailable. Close other programs that use them, or take others",
    ),
    (-200835, -200194, -200073, -200015): (
        "transient",
        "the SCXI chassis does not answer. Check its power, its cable and the module's seat",
    ),
    (-50103, -200022): (
        "transient",
        "another task holds the device. Close NI MAX test panels and other programs; "
        "restarting NI gRPC Device Server clears the stale sessions of other hosts",
    ),
    (-200088, -200089): ("transient", "the task is no longer valid, as after a restart of the server"),
    (-200220, -200170): ("absent", "there is no such device or channel. Compare the settings with NI MAX"),
    (-200452, -200197): ("unsupported", "the device lacks a property that the settings ask for"),
    (-200077,): (
        "setting",
        "the device refuses a value. Check ni.excitation_ma and rate_hz, and that range_g times "
        "sensitivity_mv_g is within its voltage range. For a process channel, check its range_v, wires "
        "and excitation",
    ),
    (-200081, -200332): ("setting", "the device refuses a setting"),
    (-200431,): ("setting", "the device cannot measure this kind of channel. Check `kind` and `sensor`"),
    (-50152, -50150): ("hardware", "the hardware or its driver failed. See hardware/README.md"),
}


class DriverError(UnavailableError):
    """A call to the driver failed. `cause` is short and stable; the message adds the driver's own words."""

    def __init__(self, kind: Kind, cause: str, detail: str = "") -> None:
        detail = " ".join(detail.split())[:600]
        super().__init__(f"{cause}. NI-DAQmx says: {detail}" if detail else cause)
        self.kind, self.cause = kind, cause

    @property
    def is_refusal(self) -> bool:
        """Whether only other settings can help."""
        return self.kind in ("setting", "unsupported")


def from_code(code: int, text: str) -> DriverError:
    known = (meaning for codes, meaning in _MEANINGS.items() if code in codes)
    kind, cause = next(known, ("transient", "the driver reports an error"))
    first, dot, remedy = cause.partition(". ")
    return DriverError(kind, f"{first} ({code}){dot}{remedy}", text)


def from_rpc_status(status: str, address: str, text: str) -> DriverError:
    """For a failure of NI gRPC Device Server itself, which carries no code of the driver."""
    server = f"NI gRPC Device Server at {address}"
    if status == "UNIMPLEMENTED":
        return DriverError("unsupported", f"{server} is too old: 2.2 or later is needed")
    if status == "NOT_FOUND":
        remedy = "Install NI-DAQmx on that PC, then restart the server"
        return DriverError("transient", f"{server} answers, but has no usable NI-DAQmx. {remedy}", text)
    remedy = (
        "Check that it runs, listens on that address and agrees with ni.ca_file about TLS. "
        "As shipped it listens only on [::1], so a tunnel must lead there"
    )
    return DriverError("transient", f"{server} cannot be reached. {remedy}", text)
