"""The report of `daqd diagnose`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from daqd.diagnosis.envelope_spectrum import envelope_spectrum
from daqd.diagnosis.finding import Finding
from daqd.names import plain_name
from daqd.outputs.report.document import embedded, plot_style, write_document
from daqd.outputs.report.signal_plots import components_figure, signal_figure, singular_spectra_figure
from daqd.outputs.traces import is_plottable
from daqd.outputs.words import a_fault, as_clause, capital, counted, is_named, listed
from daqd.signals import Floats

COMPARED = 8
"""The aids to choosing features compare no more signals than this, so that they stay legible."""


class Examined(NamedTuple):
    file: str
    channel: str
    signal: Floats
    rate_hz: float
    finding: Finding

    @property
    def place(self) -> str:
        return f"{self.channel} of {Path(self.file).name}"


def write_diagnosis_report(
    path: Path, examined: Sequence[Examined], settings: Mapping[str, Any], features: bool = False
) -> None:
    """`settings` are printed; its `rpm` and `bearing` also place the defect frequencies."""
    figures, aids = [], None
    with plot_style():
        for _, _, signal, rate_hz, finding in examined:
            machine = (finding.rpm or settings.get("rpm"), settings.get("bearing"))
            envelope = is_plottable(signal) and envelope_spectrum(
                signal, rate_hz, *machine, band=finding.band
            )
            figure = envelope and signal_figure(signal, rate_hz, envelope, part=finding.fault)
            figures.append(embedded(figure) if figure else None)
        compared = [(n, each) for n, each in enumerate(examined, 1) if is_plottable(each.signal)][:COMPARED]
        if features and compared:
            signals = {
                f"{n}. {plain_name(Path(e.file).name, '')[-18:]} {e.channel[:16]}": e.signal
                for n, e in compared
            }
            aids = {
                "spectra": embedded(singular_spectra_figure(signals)),
                "components": [
                    (f"{n}. {e.place}", embedded(components_figure(e.signal, e.rate_hz))) for n, e in compared
                ],
            }
    faults = {each.finding.fault for each in examined}
    write_document(
        path,
        "recordings.html",
        settings,
        conclusion=_conclusion(examined),
        examined=list(zip(examined, figures, strict=True)),
        aids=aids,
        tone="failure" if any(map(is_named, faults)) else "normal" if faults == {"none"} else "unknown",
    )


def _conclusion(examined: Sequence[Examined]) -> str:
    """Faults first. Where there is one file, the first finding comes with its evidence."""
    groups: dict[str, list[Examined]] = {}
    for each in sorted(examined, key=lambda each: not is_named(each.finding.fault)):
        groups.setdefault(each.finding.fault, []).append(each)
    clauses: list[str] = []
    for fault, group in groups.items():
        found = {"none": "no fault shows", "unclear": "the evidence is unclear"}.get(fault)
        clause = f"{found or f'{a_fault(fault)} shows'} in {_places(group)}"
        if not clauses and len({each.file for each in examined}) == 1:
            where = f"in {group[0].channel}, " * (len(group) > 1)
            clause += f": {where}{as_clause(group[0].finding.evidence)}"
        clauses.append(clause)
    return capital("; ".join(clauses) or "nothing was examined") + "."


def _places(group: list[Examined]) -> str:
    channels: dict[str, list[str]] = {}
    for each in group:
        channels.setdefault(each.file, []).append(each.channel)
    if len(group) > 4:
        return f"{counted(len(group), 'signal')} of {counted(len(channels), 'file')}"
    return listed([f"{Path(file).name} ({listed(names)})" for file, names in channels.items()])
