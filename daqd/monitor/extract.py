"""From a snapshot's samples to its Measurement. Nothing here depends on an earlier snapshot."""

from collections.abc import Sequence

from daqd.bearings import parse_bearing
from daqd.config.settings import Settings
from daqd.diagnosis.evidence import SPEED_DOUBT, Evidence, examine, merged
from daqd.dsp.faint_harmonics import comb_surprise
from daqd.dsp.shaft import find_shaft
from daqd.dsp.spectrum import Spectrum
from daqd.errors import InputError
from daqd.models.classifier import Classifier, Verdict
from daqd.monitor.features import analyse_channel
from daqd.monitor.measurement import ChannelMeasurement, Loads, Measurement, Setup, Speed
from daqd.monitor.operating_points import CERTAIN_SCORE, LIKELY_SCORE, likeliest_rpm
from daqd.monitor.readings import first_of, take_reading
from daqd.signals import Samples, Snapshot, Stream

WIDE_SEARCH = (0.3, 2.2)
"""Where to look for a speed that is not listed, in multiples of the lowest and the highest listed one."""


class Extractor:
    """Holds only settings, so that several snapshots can be extracted at once."""

    def __init__(
        self, settings: Settings, stream: Stream, frame: int, model: Classifier | None = None
    ) -> None:
        self._machine, self._stream, self._frame, self._model = settings.machine, stream, frame, model
        self._scored_samples = settings.snapshot.samples
        self._bearings = {
            name: {text: parse_bearing(text) for text in settings.bearings_of(name)}
            for name in stream.channels
        }
        self._own_bearings = {
            each.name: " and ".join(each.bearing) for each in settings.channels if each.bearing
        }
        wired = {channel.name: channel for channel in settings.channels if stream.source != "replay"}
        self._locations = {name: channel.location for name, channel in wired.items()}
        self._setups = {
            name: setup_of(stream, name, frame, wired[name].physical if name in wired else None)
            for name in stream.channels
        }

    def extract(self, snapshot: Snapshot) -> tuple[Measurement, dict[str, Samples]]:
        """The measurement, and by channel the coarse spectrum that the journal keeps for plots."""
        stream, machine = self._stream, self._machine
        vibration, process = stream.split(snapshot.samples)
        vibration, low_hz = vibration[:, : self._scored_samples], machine.velocity_low_hz
        readings = {
            channel.name: take_reading(channel, signal, stream.rate_hz)
            for channel, signal in zip(stream.process, process, strict=True)
        }
        analysed = [
            analyse_channel(signal, stream.rate_hz, self._frame, range_g, snapshot.flags.get(name), low_hz)
            for name, signal, range_g in zip(stream.channels, vibration, stream.range_g, strict=True)
        ]
        sound = [analysis.spectrum for sensor, analysis in analysed if analysis and sensor == "ok"]
        speed, tacho = measure_speed(sound, machine.rpm), first_of(readings, "tacho")
        candidates = [(tacho.value, True)] if tacho and tacho.value else _candidates(speed)
        channels, densities = [], {}
        for name, signal, (sensor, analysis) in zip(stream.channels, vibration, analysed, strict=True):
            envelopes, verdict = [], None
            if analysis:
                densities[name] = analysis.density_db
            if analysis and sensor == "ok":
                verdict = self._verdict(signal, candidates[0][0] if candidates else None)
                envelopes = self._envelopes(name, analysis.spectrum, candidates)
            features, own = analysis.features if analysis else None, self._own_bearings.get(name)
            location, setup = self._locations.get(name), self._setups[name]
            channels.append(
                ChannelMeasurement(name, location, setup, sensor, features, envelopes, verdict, own)
            )
        measurement = Measurement(
            snapshot.time,
            snapshot.period_s,
            vibration.shape[1],
            snapshot.gaps,
            machine.bearing,
            speed,
            channels,
            readings,
            Loads(machine.load, machine.load_tolerance),
        )
        return measurement, densities

    def _envelopes(
        self, channel: str, spectrum: Spectrum, candidates: list[tuple[float, bool]]
    ) -> list[tuple[float, Evidence]]:
        bearings, envelopes = self._bearings[channel], []
        for rpm, measured in candidates if bearings else ():
            shaft_hz = rpm / 60 if measured else None
            found = {name: examine(spectrum, shaft_hz, rpm / 60, each) for name, each in bearings.items()}
            envelopes.append((rpm, merged(found)))
        return envelopes

    def _verdict(self, signal: Samples, rpm: float | None) -> Verdict | None:
        try:
            return self._model.classify(signal, self._stream.rate_hz, rpm) if self._model else None
        except InputError:  # Shorter or more slowly sampled than the model needs; the run goes on.
            return Verdict("unclear", None, 0.0)


def setup_of(stream: Stream, channel: str, frame: int, physical: str | None) -> Setup:
    """Of the stream's conditioning, a channel has what is common and what is named `channel.something`."""
    conditioning = {
        key.removeprefix(f"{channel}."): value if isinstance(value, str) else float(value)
        for key, value in stream.conditioning.items()
        if key.rpartition(".")[0] in ("", channel)
    }
    return Setup(stream.source, stream.rate_hz, frame, physical and physical.lower(), conditioning)


def measure_speed(spectra: Sequence[Spectrum], listed_rpm: Sequence[float]) -> Speed:
    """Tries clear harmonics near each listed speed, then faint ones, then clear ones anywhere."""
    listed = list(listed_rpm)
    if not (spectra and listed):
        return Speed(listed, None, [], None)
    near = [find_shaft(spectra, (1 - SPEED_DOUBT) * rpm / 60, (1 + SPEED_DOUBT) * rpm / 60) for rpm in listed]
    if clearest := max(filter(None, near), key=lambda shaft: shaft.prominence_db, default=None):
        return Speed(listed, 60 * clearest.hz, [], None)
    scores = [round(comb_surprise(spectra, rpm / 60, SPEED_DOUBT), 2) for rpm in listed]
    other = None
    if max(scores) < CERTAIN_SCORE:
        other = find_shaft(spectra, WIDE_SEARCH[0] * min(listed) / 60, WIDE_SEARCH[1] * max(listed) / 60)
    return Speed(listed, None, scores, 60 * other.hz if other else None)


def _candidates(speed: Speed) -> list[tuple[float, bool]]:
    """The speeds that the machine may be running at, the likeliest first, and whether each was measured."""
    if speed.shaft_rpm:
        return [(speed.shaft_rpm, True)]
    if likeliest := likeliest_rpm(speed, LIKELY_SCORE):
        return [(likeliest, False)]
    other = [(speed.other_rpm, True)] if speed.other_rpm else []
    return [*((rpm, False) for rpm in speed.listed_rpm), *other]
