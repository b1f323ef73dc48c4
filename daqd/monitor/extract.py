"""From a snapshot's samples to its Measurement. Nothing here depends on an earlier snapshot."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from daqd.bearings import parse_bearing
from daqd.config.settings import Settings
from daqd.diagnosis.evidence import Evidence, merged
from daqd.diagnosis.examination import examine
from daqd.diagnosis.shaft_vibration import shaft_observation
from daqd.diagnosis.steady_speed import at_steady_speed
from daqd.dsp.faint_harmonics import harmonics_significance
from daqd.dsp.orders import ShaftAngle, angle_from_pulses
from daqd.dsp.shaft import SPEED_TOLERANCE, Shaft, find_shaft
from daqd.dsp.spectrum import Spectrum, segment_count, short_spectra
from daqd.dsp.tacho import pulse_times, without_glitches
from daqd.errors import InputError
from daqd.models.classifier import Classifier, Verdict
from daqd.monitor.features import LEAST_SAMPLES, Analysis, analyse_channel
from daqd.monitor.measurement import ChannelMeasurement, Loads, Measurement, Setup, Speed
from daqd.monitor.operating_points import CERTAIN_SCORE, LIKELY_SCORE, likeliest_rpm
from daqd.monitor.readings import first_of, take_reading
from daqd.payloads import Sensor
from daqd.signals import DriverFlag, Samples, Snapshot, Stream

WIDE_SEARCH = (0.3, 2.2)
"""Where to look for a speed that is not listed, in multiples of the lowest and the highest listed one."""
Mapper: TypeAlias = Callable[..., Iterable[Any]]
"""A function like `map`."""
WORTH_A_THREAD = 100_000
"""Samples of a channel. The work on fewer is mostly Python's, which threads do not speed up."""


class Extraction(NamedTuple):
    measurement: Measurement
    spectra_db: dict[str, Samples]
    """By channel, the coarse spectrum that the journal keeps for plots."""


class Extractor:
    """Holds only settings, so that several snapshots can be extracted at once.

    The channels of a long snapshot go through `each`, which may give them to several threads.
    """

    def __init__(
        self,
        settings: Settings,
        stream: Stream,
        frame: int,
        model: Classifier | None = None,
        each: Mapper = map,
    ) -> None:
        self._each = each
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

    def extract(self, snapshot: Snapshot) -> Extraction:
        stream, machine = self._stream, self._machine
        vibration, process = stream.split(snapshot.samples)
        vibration = vibration[:, : self._scored_samples]
        readings = {
            channel.name: take_reading(channel, signal, stream.rate_hz)
            for channel, signal in zip(stream.process, process, strict=True)
        }
        analysed = self._analysed(vibration, snapshot.flags)
        sound = {
            name: (signal, analysis.spectrum)
            for name, signal, (sensor, analysis) in zip(stream.channels, vibration, analysed, strict=True)
            if analysis and sensor == "ok"
        }
        speed = measure_speed([spectrum for _, spectrum in sound.values()], machine.rpm)
        tacho, angle = first_of(readings, "tacho"), None
        candidates = _candidates(speed)
        if tacho and tacho.value:
            candidates = [(tacho.value, True)]
            angle = self._angle(process[:, : vibration.shape[1]]) if any(self._bearings.values()) else None
        envelopes = self._envelopes(sound, candidates, angle)
        channels, densities = [], {}
        for name, signal, (sensor, analysis) in zip(stream.channels, vibration, analysed, strict=True):
            verdict = None
            if analysis:
                densities[name] = analysis.density_db
            if analysis and sensor == "ok":
                verdict = self._verdict(signal, candidates[0][0] if candidates else None)
            features, own = analysis.features if analysis else None, self._own_bearings.get(name)
            location, setup = self._locations.get(name), self._setups[name]
            channels.append(
                ChannelMeasurement(name, location, setup, sensor, features, envelopes[name], verdict, own)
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
        return Extraction(measurement, densities)

    def _analysed(
        self, vibration: Samples, flags: Mapping[str, DriverFlag]
    ) -> list[tuple[Sensor, Analysis | None]]:
        stream, samples = self._stream, vibration.shape[1]
        is_short = samples >= LEAST_SAMPLES and segment_count(samples, stream.rate_hz) == 1
        transforms = short_spectra(vibration, stream.rate_hz) if is_short else [None] * len(vibration)

        def analyse(row: int) -> tuple[Sensor, Analysis | None]:
            sensor = (stream.range_g[row], flags.get(stream.channels[row]))
            low_hz = self._machine.velocity_low_hz
            return analyse_channel(
                vibration[row], stream.rate_hz, self._frame, *sensor, low_hz, transforms[row]
            )

        return list(self._mapper(samples)(analyse, range(len(vibration))))

    def _mapper(self, samples: int) -> Mapper:
        return self._each if samples >= WORTH_A_THREAD else map

    def _angle(self, process: Samples) -> ShaftAngle | None:
        """From the first tachometer."""
        rate_hz, kinds = self._stream.rate_hz, [channel.kind for channel in self._stream.process]
        pulses, signal = self._stream.process[kinds.index("tacho")].pulses, process[kinds.index("tacho")]
        times_s = without_glitches(pulse_times(signal, rate_hz, pulses))
        return angle_from_pulses(times_s, pulses or 1, len(signal) / rate_hz)

    def _envelopes(
        self,
        sound: dict[str, tuple[Samples, Spectrum]],
        candidates: list[tuple[float, bool]],
        angle: ShaftAngle | None,
    ) -> dict[str, list[tuple[float, Evidence]]]:
        """By channel, the evidence at each candidate speed. `sound` has the channels with sound sensors."""
        envelopes: dict[str, list[tuple[float, Evidence]]] = {name: [] for name in self._stream.channels}
        names = [name for name in sound if self._bearings[name]]
        if not (names and candidates):
            return envelopes
        signals, spectra = zip(*(sound[name] for name in names), strict=True)
        steady = at_steady_speed(signals, spectra, candidates[0][0] / 60, angle)
        for rpm, measured in candidates:
            nominal_hz = rpm / 60
            shaft_hz = angle.mean_hz if angle else nominal_hz if measured else None
            if steady.variation and not angle:  # The shaft's harmonics have moved to the mean speed.
                shaft = _shaft_near(steady.spectra, rpm)
                shaft_hz = shaft.hz if shaft else None
            examine_channel = partial(self._evidence, shaft_hz, nominal_hz)
            found = self._mapper(len(signals[0]))(examine_channel, names, steady.spectra)
            for name, evidence in zip(names, found, strict=True):
                envelopes[name].append((rpm, evidence))
        return envelopes

    def _evidence(self, shaft_hz: float | None, nominal_hz: float, name: str, spectrum: Spectrum) -> Evidence:
        bearings = self._bearings[name].items()
        evidence = merged(
            {text: examine(spectrum, shaft_hz, nominal_hz, each).evidence for text, each in bearings}
        )
        observation = shaft_observation(spectrum, shaft_hz) if shaft_hz else None
        return replace(evidence, observation=observation) if observation else evidence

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
    near = [_shaft_near(spectra, rpm) for rpm in listed]
    if clearest := max(filter(None, near), key=lambda shaft: shaft.prominence_db, default=None):
        return Speed(listed, 60 * clearest.hz, [], None)
    scores = [round(harmonics_significance(spectra, rpm / 60, SPEED_TOLERANCE), 2) for rpm in listed]
    other = None
    if max(scores) < CERTAIN_SCORE:
        other = find_shaft(spectra, WIDE_SEARCH[0] * min(listed) / 60, WIDE_SEARCH[1] * max(listed) / 60)
    return Speed(listed, None, scores, 60 * other.hz if other else None)


def _shaft_near(spectra: Sequence[Spectrum], rpm: float) -> Shaft | None:
    return find_shaft(spectra, (1 - SPEED_TOLERANCE) * rpm / 60, (1 + SPEED_TOLERANCE) * rpm / 60)


def _candidates(speed: Speed) -> list[tuple[float, bool]]:
    """The speeds that the machine may be running at, the likeliest first, and whether each was measured."""
    if speed.shaft_rpm:
        return [(speed.shaft_rpm, True)]
    if likeliest := likeliest_rpm(speed, LIKELY_SCORE):
        return [(likeliest, False)]
    other = [(speed.other_rpm, True)] if speed.other_rpm else []
    return [*((rpm, False) for rpm in speed.listed_rpm), *other]
