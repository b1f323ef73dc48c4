"""The settings that `daqd rescore` uses, and how its stages compare with the published ones."""

from collections.abc import Iterator, Mapping, Sequence

from daqd.cli.terminal import progress
from daqd.config.settings import Settings
from daqd.errors import InputError
from daqd.monitor.rescore import Rescoring
from daqd.monitor.results import results_of
from daqd.monitor.scoring_settings import differences, scoring_values, with_values
from daqd.monitor.state import RUN_KEY, RunState
from daqd.monitor.stored import load
from daqd.outputs.words import counted
from daqd.payloads import STAGE_CODES, STAGES_BY_CODE, Event
from daqd.storage.run import Run

MEASURING_SECTIONS = ("machine", "snapshot", "diagnosis")
MOST_LISTED = 20


def chosen_settings(configured: Settings, run: Run, overrides: Sequence[str]) -> tuple[Settings, list[str]]:
    """The run's own scoring settings with the user's on top, and a line that says what differs."""
    if next(run.measurements(), None) is None:
        raise InputError(
            f"run {run.name} has no stored measurements: it is empty, or an earlier daqd recorded it. "
            f"`daqd replay {run.waveform_folder}` scores its waveforms"
        )
    own = with_values(configured, run.settings)
    state = load(RunState, run.state().get(RUN_KEY))
    own = with_values(own, state.applied.applied) if state and state.applied else own
    settings = with_values(own, scoring_values(configured, only_given=True))
    _refuse_measuring_settings(with_values(configured, run.settings), run, overrides)
    changes = "; ".join(differences(scoring_values(own), scoring_values(settings)))
    return settings, [f"Run {run.name}, with {changes or 'its own settings'}."]


def _refuse_measuring_settings(configured: Settings, run: Run, overrides: Sequence[str]) -> None:
    given = configured.model_dump(mode="json", include=set(MEASURING_SECTIONS))
    keys = [override.partition("=")[0].strip() for override in overrides]
    for change in differences(run.settings, given):
        if change.startswith(tuple(keys)):
            raise InputError(
                f"changing {change} needs the samples, and rescore has only measurements. "
                f"Use `daqd replay {run.waveform_folder}`"
            )


class Comparison:
    def __init__(self, settings: Settings, run: Run) -> None:
        self._run, self._events = run, run.events()
        self._rescoring = Rescoring(settings, run.record, run.state())
        self._stages: dict[str, dict[int, int]] = {}
        self._warnings: list[Event] = []

    def score(self, print_results: bool) -> None:
        run, rescoring = self._run, self._rescoring
        measurements = progress(run.measurements(rescoring.first_seq), "Scoring", run.record.snapshots)
        for measurement, assessment in rescoring.feed(measurements, self._events):
            for each in assessment.channels:
                self._stages.setdefault(each.measured.name, {})[assessment.seq] = STAGE_CODES[each.stage]
            self._warnings += (event for event in assessment.events if event.kind == "stage")
            if print_results:
                results = results_of(run.record, measurement, assessment, rescoring.assessor)
                print(*(result.model_dump_json() for result in results), sep="\n")

    def lines(self) -> Iterator[str]:
        rescoring, differing = self._rescoring, 0
        for channel, stages in self._stages.items():
            live = dict(
                zip(
                    *self._run.trend(channel, ("seq", "stage_code"), rescoring.first_seq).values(),
                    strict=True,
                )
            )
            seqs = [seq for seq, code in stages.items() if live.get(seq, code) != code]
            differing += len(seqs)
            if seqs:
                yield f"{channel} would differ in {counted(len(seqs), 'snapshot')}, from {seqs[0]:,} on."
                yield f"  Published: {_course(live)}"
                yield f"  Rescored:  {_course(stages)}"
        if differing:
            yield from (f"Snapshot {e.seq:,}. {e.message}" for e in self._warnings[:MOST_LISTED])
        else:
            yield f"No stage would differ in {counted(rescoring.scored, 'snapshot')}."
        yield from self._caveats(bool(differing))

    def _caveats(self, differs: bool) -> Iterator[str]:
        rescoring = self._rescoring
        if rescoring.first_seq:
            yield f"Those before snapshot {rescoring.first_seq:,} stand, since an earlier daqd recorded them."
        if (missing := rescoring.assessor.progress.seq - rescoring.first_seq - rescoring.scored) > 0:
            yield f"No measurement is on record for {counted(missing, 'snapshot')}."
        changed = [
            e.seq
            for e in self._events
            if e.code in ("settings_changed", "rescored") and e.seq > rescoring.first_seq
        ]
        if differs and changed:
            yield f"The run's settings changed at snapshot {changed[-1]:,}; here one set applies throughout."


def _course(stages: Mapping[int, int]) -> str:
    """Such as "learning from 0, normal from 300"."""
    judged = [(seq, code) for seq, code in stages.items() if code >= 0]
    changes = [now for before, now in zip([(0, -1), *judged], judged, strict=False) if now[1] != before[1]]
    listed = ", ".join(f"{STAGES_BY_CODE[code]} from {seq:,}" for seq, code in changes[:MOST_LISTED])
    return listed + ", and more" * (len(changes) > MOST_LISTED)
