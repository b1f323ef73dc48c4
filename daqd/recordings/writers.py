"""Waveforms out, as TDMS, CSV or WAV. Each is written as it comes, says its origin, and can be read back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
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
WAV_BYTES = 2**32 - 2**20
"""A WAV file counts its bytes in 32 bits, and some are for its header."""

Waveforms = Iterable[tuple[Stream, Snapshot]]


@dataclass(frozen=True)
class RunSnapshot(Snapshot):
    """A snapshot from the archive, with its place there."""

    rig: str = ""
    run: str = ""
    seq: int = 0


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


def write_tdms(path: Path, waveforms: Waveforms, origin: str = "") -> int:
    """One group for each snapshot. Returns how many there were.

    `origin`, here as in the other formats, is such as "simulated run 17 of rig a".
    """
    from nptdms import GroupObject, RootObject, TdmsWriter

    count = 0
    with path.open("wb") as file, TdmsWriter(file) as writer:
        writer.write_segment([RootObject({"name": origin})])
        for count, (stream, snapshot) in enumerate(waveforms, 1):
            group = f"{count} {rfc3339(moment(snapshot.time))}"
            properties = {
                "source": stream.source,
                "period_s": snapshot.period_s,
                "gaps_before": "; ".join(f"{gap.duration_s:g} s: {gap.cause}" for gap in snapshot.gaps),
                "flags": "; ".join(f"{name}: {flag}" for name, flag in snapshot.flags.items()),
            }
            if isinstance(snapshot, RunSnapshot):
                properties |= {"rig": snapshot.rig, "run": snapshot.run, "seq": snapshot.seq}
            writer.write_segment([GroupObject(group, properties), *tdms_channels(group, stream, snapshot)])
    return count


def write_csv(path: Path, waveforms: Waveforms, origin: str = "") -> int:
    """One row for each sample, after its time in seconds since 1970. Returns the number of snapshots.

    The origin is in the title of the time, since a further line or column would break simple readers.
    """
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for count, (stream, snapshot) in enumerate(_unchanging(waveforms), 1):
            if count == 1:
                titles = (f"{name} ({unit})" for name, unit in stream.units.items())
                file.write(",".join([f"time in {origin} (s)" if origin else "time (s)", *titles]) + "\n")
            row = "%.7f" + ",%.9g" * stream.rows + "\n"
            for span in spans(snapshot.samples.shape[1], 8 * stream.rows):
                times = snapshot.time + np.arange(span.start, span.stop) / stream.rate_hz
                cells = np.vstack([times, snapshot.samples[:, span]]).T.ravel().tolist()
                file.write(row * len(times) % tuple(cells))
    return count


def write_wav(path: Path, waveforms: Waveforms, origin: str = "") -> int:
    """The accelerometers as 32-bit floats in g, one snapshot after the other. Returns their number."""
    import soundfile

    rest = _unchanging(waveforms, with_rate=True)
    stream, first = next(rest)
    layout = (round(stream.rate_hz), len(stream.channels), "FLOAT")
    count = size = pauses = 0
    end = first.time
    try:
        with soundfile.SoundFile(path, "w", *layout, format="WAV") as file:
            file.title, file.software = origin or stream.source, "daqd export"
            file.date = rfc3339(moment(first.time))
            for snapshot in chain([first], (snapshot for _, snapshot in rest)):
                samples = stream.split(snapshot.samples)[0]
                if (size := size + samples.nbytes) > WAV_BYTES:
                    raise InputError("a WAV file holds at most 4 GB. Export a shorter time, or choose TDMS")
                file.write(samples.T)
                count, pauses = count + 1, pauses + (abs(snapshot.time - end) > 0.01)
                end = snapshot.time + samples.shape[1] / stream.rate_hz
            joined = f" {pauses + 1} parts are joined, without the pauses between them." * bool(pauses)
            file.comment = f"In g at {stream.rate_hz:.10g} Hz: {', '.join(stream.channels)}.{joined}"
    except (soundfile.SoundFileError, AssertionError) as error:  # It asserts that a write was complete.
        raise OSError("the disk is full or read-only, or this is not a plain file") from error
    return count


def _unchanging(waveforms: Waveforms, with_rate: bool = False) -> Iterator[tuple[Stream, Snapshot]]:
    layout = None
    for stream, snapshot in waveforms:
        before, layout = layout, (list(stream.units.items()), with_rate and stream.rate_hz)
        if before not in (None, layout):
            what = "the channels or the rate" if with_rate else "the channels"
            when = rfc3339(moment(snapshot.time))
            raise InputError(f"{what} change at {when}. Export each side of it, or choose TDMS")
        yield stream, snapshot
