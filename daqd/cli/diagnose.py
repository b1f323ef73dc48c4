"""`daqd diagnose`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit

from daqd.cli.options import (
    Bearing,
    Channels,
    Features,
    Json,
    Model,
    Pulses,
    Rate,
    Report,
    Rpm,
    Tach,
    Unit,
    check_report,
)
from daqd.errors import InputError

if TYPE_CHECKING:
    from daqd.diagnosis.finding import Finding
    from daqd.dsp.segment_selection import Stretch


def diagnose(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Recordings of acceleration.")],
    rate: Rate = None,
    channels: Channels = None,
    unit: Unit = None,
    rpm: Rpm = None,
    tach: Tach = None,
    pulses: Pulses = None,
    bearing: Bearing = None,
    model: Model = None,
    as_json: Json = False,
    report: Report = None,
    features: Features = False,
) -> None:
    """Name the damaged part of a bearing in each file and channel, with the evidence.

    It takes --bearing and the shaft's speed, or a trained --model, or both. The speed is --rpm, to within
    a few percent; or a tachometer, which also follows a changing speed; or else what the file states.
    Of a long recording, the loudest minute is examined.

    \b
    Examples:
      daqd diagnose 105.mat --rate 12000 --rpm 1797 --bearing 6205
      daqd diagnose run-up.csv --unit 100mV/g --tach CH2 --pulses 2 --bearing 6205
      daqd diagnose *.tdms --rpm 3000 --bearing 8,13.494,58.5,0 --report bearings.html
    """
    from daqd.diagnosis import finding as diagnosis
    from daqd.recordings.catalogue import resolved_bearing
    from daqd.service.diagnosis_input import InputOptions, read_signals

    options, bearing = (
        InputOptions(rate, channels, unit, rpm, tach, pulses),
        bearing and resolved_bearing(bearing),
    )
    geometry = diagnosis.checked_machine(rpm, bearing, has_model=model is not None, has_speed=True)
    check_report(report, *files)
    classifier = document = None
    if model:
        from daqd.training.modelfile import load_model

        classifier = load_model(model)
    if report:
        from daqd.outputs.report.recordings import DiagnosisReport

        document = DiagnosisReport(
            {"rpm": rpm, "tach": tach, "bearing": bearing, "model": model and str(model)}
        )

    failures: list[str] = []

    def fail(message: str) -> None:
        _tell(message)
        failures.append(message)

    for path in files:
        try:
            signals = read_signals(path, options, geometry is not None, _tell)
        except InputError as error:
            fail(str(error))
            continue
        for signal in signals:
            record = (signal.stretch.samples, signal.rate_hz, signal.rpm, geometry)
            tachometer: dict[str, Any] = {"pulse_times_s": signal.pulse_times_s, "pulses": signal.pulses}
            try:
                finding = diagnosis.diagnose(*record, classifier, **tachometer)
            except InputError as error:
                fail(f"{path}, {signal.channel}: {error}")
                continue
            fields = _fields(path, signal.channel, signal.stretch, signal.rate_hz, finding)
            print(json.dumps(fields) if as_json else _text(fields, signal.rpm), flush=True)
            if document:
                document.add(str(path), signal.channel, finding, *record, **tachometer)

    if report and document:
        document.write(report, failures, features)
        _tell(f"wrote {report}")
    if failures:
        raise Exit(InputError.exit_code)


def _tell(message: str) -> None:
    print(f"daqd: {message}", file=sys.stderr)


def _fields(
    path: Path, channel: str, stretch: "Stretch", rate_hz: float, finding: "Finding"
) -> dict[str, Any]:
    family = finding.family
    return {
        "file": str(path),
        "channel": channel,
        "rms_g": finding.rms_g,
        "fault": finding.fault,
        "severity": finding.severity,
        "evidence": finding.evidence,
        "envelope_fault": finding.envelope_fault,
        "model_fault": finding.model_fault,
        "rpm": finding.rpm and round(finding.rpm, 1),
        "speed_variation": round(finding.speed_variation, 4),
        "observation": finding.observation,
        "rate_hz": rate_hz,
        "start_s": stretch.first / rate_hz,
        "duration_s": len(stretch.samples) / rate_hz,
        "comb": family
        and {
            "part": family.part,
            "hz": round(family.hz, 2),
            "order": finding.rpm and round(60 * family.hz / finding.rpm, 3),
            "expected_hz": round(family.expected_hz, 2),
            "harmonics": family.harmonics,
            "sidebands": family.sidebands,
            "depth": round(family.depth, 4),
            "band_hz": [round(family.band.low_hz), round(family.band.high_hz)],
        },
    }


def _text(fields: dict[str, Any], rpm: float | None) -> str:
    severity = f" ({fields['severity']})" if fields["severity"] else ""
    facts = f"{fields['rms_g']:.3g} g RMS over {fields['duration_s']:.3g} s"
    if fields["start_s"]:
        facts += f" from {fields['start_s']:.1f} s on"
    if fields["rpm"]:
        facts += f"; the shaft turns at {fields['rpm']:.0f} rpm"
    elif fields["envelope_fault"]:
        facts += f"; the shaft does not show, so about {rpm:g} rpm is taken on trust"
    if fields["speed_variation"]:
        facts += f"; order tracking removed a wander of {fields['speed_variation']:.1%}"
    head = f"{fields['file']}, {fields['channel']}: {fields['fault']}{severity}"
    return "\n  ".join(filter(None, [head, fields["evidence"], fields["observation"], f"{facts}."]))
