"""`daqd.simulate`."""

from functools import cache
from typing import Literal

from daqd.acquisition.simulated import snapshots
from daqd.api.arguments import Overrides, as_bearing, as_overrides, checked
from daqd.api.scored_run import CollectedPayloads, ScoredRun
from daqd.bearings import Bearing
from daqd.config.analysis import BaselineSettings
from daqd.config.loading import settings_without_file
from daqd.config.simulator import FaultSettings, SimulatorSettings
from daqd.monitor.monitor import Monitor
from daqd.outcome import RunKey
from daqd.signals import Snapshot, Stream
from daqd.training.modelfile import load_model

_USUAL_MINUTES = SimulatorSettings().minutes
_LEAST_BASELINE = 20


@checked
def simulate(
    minutes: float = _USUAL_MINUTES,
    fault: Literal["inner", "outer", "ball", "cage", "none"] = "inner",
    *,
    seed: int = 0,
    rpm: float = 3000,
    bearing: Bearing | str = "6307",
    rate: float = 25_600,
    samples: int | None = 20_480,
    baseline: int | None = None,
    set: Overrides = (),
) -> ScoredRun:
    """A simulated bearing's life, with one snapshot of `samples` a minute, or whole minutes with None.

    The stages of the fault and the default `baseline` keep their share of the life, whatever its length.
    `set` changes any other setting. A waveform is made at once; the first use of a table scores the life.
    """
    share = minutes / _USUAL_MINUTES
    stages = {
        name: max(share, 0) * minute
        for name, minute in FaultSettings().model_dump().items()
        if name.endswith("_minute")
    }
    if baseline is None:
        usual = BaselineSettings().snapshots
        baseline = min(max(round(share * usual), _LEAST_BASELINE), usual)
    values = {
        "rig": "simulated",
        "source": "simulated",
        "rate_hz": rate,
        "snapshot": {"samples": samples},
        "baseline": {"snapshots": baseline},
        "machine": {"rpm": rpm, "bearing": as_bearing(bearing)},
        "simulator": {"minutes": minutes, "seed": seed, "fault": {"part": fault, **stages}},
    }
    settings = settings_without_file(values, as_overrides(set))
    key = RunKey(
        f"simulated-{settings.simulator.fault.part}-{settings.simulator.seed}", settings.rig, "simulated"
    )

    @cache
    def score() -> CollectedPayloads:
        stream, life = snapshots(settings)
        model = load_model(settings.diagnosis.model) if settings.diagnosis.model else None
        monitor, payloads = Monitor(settings, key, stream, model=model), CollectedPayloads()
        for snapshot in life:
            payloads.add(monitor.step(snapshot, resumable=False))
        return payloads

    def waveform(seq: int) -> tuple[Stream, Snapshot] | None:
        stream, life = snapshots(settings, seq)
        return next(((stream, snapshot) for snapshot in life), None)

    return ScoredRun(key, settings.model_dump(mode="json"), score, waveform)
