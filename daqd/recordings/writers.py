"""Waveforms out, as TDMS or CSV. Both are written as they come, and both can be read back."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from daqd.errors import InputError
from daqd.payloads import moment, rfc3339
from daqd.recordings.contents import spans
from daqd.recordings.quantised import as_codes
from daqd.signals import Snapshot, Stream

RAW_DATA = 0xFFFF_FFFF
"""As the input of a scale: the stored values, rather than the output of another scale."""


def tdms_channels(group: str, stream: Stream, snapshot: Snapshot, packed: bool = False) -> list[Any]:
    """One channel each, with the properties from which LabVIEW and npTDMS build a waveform."""
    from nptdms import ChannelObject
    from nptdms.types import Uint32

    channels = []
    for (name, unit), signal in zip(stream.units.items(), snapshot.samples, strict=True):
        properties = {
            "unit_string": unit,
            "wf_start_time": np.datetime64(round(snapshot.time * 1e6), "us"),
            "wf_start_offset": 0.0,
            "wf_increment": 1 / stream.rate_hz,
            "wf_samples": len(signal),
            "wf_xname": "Time",
            "wf_xunit_string": "s",
        }
        if codes := packed and as_codes(signal):
            properties |= {
                "NI_Scaling_Status": "unscaled",
                "NI_Number_Of_Scales": 1,
                "NI_Scale[0]_Scale_Type": "Linear",
                "NI_Scale[0]_Linear_Input_Source": Uint32(RAW_DATA),
                "NI_Scale[0]_Linear_Slope": codes.slope,
                "NI_Scale[0]_Linear_Y_Intercept": codes.intercept,
            }
        channels.append(ChannelObject(group, name, codes.codes if codes else signal, properties))
    return channels


def write_tdms(path: Path, waveforms: Iterable[tuple[Stream, Snapshot]]) -> int:
    """One group for each snapshot. Returns how many there were."""
    from nptdms import GroupObject, TdmsWriter

    count = 0
    with path.open("wb") as file, TdmsWriter(file) as writer:
        for count, (stream, snapshot) in enumerate(waveforms, 1):
            group = f"{count} {rfc3339(moment(snapshot.time))}"
            properties = {
                "source": stream.source,
                "period_s": snapshot.period_s,
                "gaps_before": "; ".join(f"{gap.duration_s:g} s: {gap.cause}" for gap in snapshot.gaps),
                "flags": "; ".join(f"{name}: {flag}" for name, flag in snapshot.flags.items()),
            }
            writer.write_segment([GroupObject(group, properties), *tdms_channels(group, stream, snapshot)])
    return count


def write_csv(path: Path, waveforms: Iterable[tuple[Stream, Snapshot]]) -> int:
    """One row for each sample, after its time in seconds since 1970. Returns the number of snapshots."""
    count, channels = 0, None
    with path.open("w", encoding="utf-8", newline="") as file:
        for count, (stream, snapshot) in enumerate(waveforms, 1):
            if count == 1:
                channels = stream.units
                titles = (f"{name} ({unit})" for name, unit in channels.items())
                file.write(",".join(["time (s)", *titles]) + "\n")
            if list(stream.units.items()) != list((channels or {}).items()):
                when = rfc3339(moment(snapshot.time))
                raise InputError(f"the channels change at {when}. Export each side of it, or choose TDMS")
            row = "%.7f" + ",%.9g" * stream.rows + "\n"
            for span in spans(snapshot.samples.shape[1], 8 * stream.rows):
                times = snapshot.time + np.arange(span.start, span.stop) / stream.rate_hz
                cells = np.vstack([times, snapshot.samples[:, span]]).T.ravel().tolist()
                file.write(row * len(times) % tuple(cells))
    return count
