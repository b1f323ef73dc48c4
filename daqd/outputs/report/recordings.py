"""The report of `daqd diagnose`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daqd.bearings import Bearing
from daqd.diagnosis.envelope_spectrum import EnvelopeSpectrum, envelope_spectrum
from daqd.diagnosis.finding import Finding
from daqd.names import plain_name
from daqd.outputs.report.document import embedded, embedded_twice, plot_style, write_document
from daqd.outputs.report.signal_plots import components_figure, signal_figure, singular_spectra_figure
from daqd.outputs.traces import is_plottable
from daqd.outputs.words import a_fault, as_clause, capital, counted, is_named, listed
from daqd.signals import Floats

COMPARED = 8
"""The aids to choosing features compare no more signals than this, so that they stay legible."""
MOST_PLOTTED = 48
"""The most signals that get plots. Faults are preferred, then unclear signals. All are listed."""


@dataclass
class Examined:
    number: int
    file: str
    channel: str
    finding: Finding
    duration_s: float
    rate_hz: float
    signal: Floats | None = None
    envelope: EnvelopeSpectrum | None = None
    """With `signal`, for those that are plotted."""

    @property
    def place(self) -> str:
        return f"{self.channel} of {Path(self.file).name}"

    @property
    def priority(self) -> tuple[bool, bool, int]:
        return is_named(self.finding.fault), self.finding.fault != "none", -self.number


class DiagnosisReport:
    """Collects findings in bounded memory. The `settings` are printed at its end."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._examined: list[Examined] = []
        self._plotted: list[Examined] = []

    def add(
        self,
        file: str,
        channel: str,
        finding: Finding,
        signal: Floats,
        rate_hz: float,
        rpm: float | None = None,
        bearing: Bearing | str | None = None,
        pulse_times_s: Floats | None = None,
        pulses: int = 1,
    ) -> None:
        """The arguments from `signal` on are those that the finding was made from."""
        new = Examined(len(self._examined) + 1, file, channel, finding, len(signal) / rate_hz, rate_hz)
        self._examined.append(new)
        if not is_plottable(signal):
            return
        if len(self._plotted) == MOST_PLOTTED:
            least = min(self._plotted, key=lambda each: each.priority)
            if least.priority > new.priority:
                return
            least.signal = least.envelope = None
            self._plotted = [each for each in self._plotted if each is not least]
        new.signal = signal
        new.envelope = envelope_spectrum(
            signal, rate_hz, rpm, bearing, pulse_times_s=pulse_times_s, pulses=pulses
        )
        self._plotted.append(new)

    def write(self, path: Path, failures: Sequence[str] = (), features: bool = False) -> None:
        """`failures` has a message for each file or channel that could not be examined."""
        with plot_style():
            figures = {each.number: _figure(each) for each in self._plotted}
            aids = _aids(self._plotted[:COMPARED]) if features and self._plotted else None
        faults = {each.finding.fault for each in self._examined}
        is_sound = faults == {"none"} and not failures
        write_document(
            path,
            "recordings.html",
            self._settings,
            conclusion=_conclusion(self._examined, len(failures)),
            examined=self._examined,
            figures=figures,
            most_plotted=MOST_PLOTTED,
            failures=failures,
            aids=aids,
            tone="failure" if any(map(is_named, faults)) else "normal" if is_sound else "unknown",
        )


def _figure(each: Examined) -> dict[str, str]:
    assert each.signal is not None and each.envelope
    return embedded_twice(
        signal_figure(each.signal, each.rate_hz, each.envelope, part=each.finding.fault), True
    )


def _aids(compared: Sequence[Examined]) -> dict[str, Any]:
    signals, components = {}, []
    for each in compared:
        assert each.signal is not None
        signals[f"{each.number}. {plain_name(Path(each.file).name, '')[-18:]} {each.channel[:16]}"] = (
            each.signal
        )
        components.append(
            (f"{each.number}. {each.place}", embedded(components_figure(each.signal, each.rate_hz)))
        )
    return {"spectra": embedded(singular_spectra_figure(signals)), "components": components}


def _conclusion(examined: Sequence[Examined], failures: int) -> str:
    """Faults first. Where there is one file, the first finding comes with its evidence."""
    groups: dict[str, list[Examined]] = {}
    for each in sorted(examined, key=lambda each: each.priority, reverse=True):
        groups.setdefault(each.finding.fault, []).append(each)
    clauses: list[str] = []
    for fault, group in groups.items():
        found = {"none": "no fault shows", "unclear": "the evidence is unclear"}.get(fault)
        clause = f"{found or f'{a_fault(fault)} shows'} in {_places(group)}"
        if not clauses and len({each.file for each in examined}) == 1:
            where = f"in {group[0].channel}, " * (len(group) > 1)
            clause += f": {where}{as_clause(group[0].finding.evidence)}"
        clauses.append(clause)
    if failures:
        clauses.append(f"{counted(failures, 'recording')} could not be examined")
    return capital("; ".join(clauses) or "nothing was examined") + "."


def _places(group: list[Examined]) -> str:
    channels: dict[str, list[str]] = {}
    for each in group:
        channels.setdefault(each.file, []).append(each.channel)
    if len(group) > 4:
        return f"{counted(len(group), 'signal')} of {counted(len(channels), 'file')}"
    return listed([f"{Path(file).name} ({listed(names)})" for file, names in channels.items()])
