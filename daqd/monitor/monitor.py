"""The one scoring path: the daemon, replay and the benchmarks all feed their snapshots to a Monitor."""

from collections.abc import Mapping

from daqd.config.settings import Settings
from daqd.models.classifier import Classifier
from daqd.monitor.assess import Assessor
from daqd.monitor.extract import Extraction, Extractor, Mapper
from daqd.monitor.features import LEAST_SAMPLES, frame_length
from daqd.monitor.results import baseline_rms_g, process_of, results_of
from daqd.outcome import Outcome, RunKey
from daqd.signals import Snapshot, Stream


class Monitor:
    """Extracts and assesses one run's snapshots. Its arguments are as for `Extractor` and `Assessor`."""

    def __init__(
        self,
        settings: Settings,
        run: RunKey,
        stream: Stream,
        state: Mapping[str, bytes] | None = None,
        model: Classifier | None = None,
        lost: bool = False,
        each: Mapper = map,
    ) -> None:
        self.assessor = Assessor(settings, run, state or {}, lost)
        self._settings, self._run, self._stream, self._model = settings, run, stream, model
        self._each = each
        self.extractor: Extractor | None = None
        """None until a snapshot has fixed the length of a frame."""

    @property
    def position(self) -> tuple[int, float | None]:
        """The number of snapshots so far, and the end of the last one's period."""
        return self.assessor.progress.seq, self.assessor.progress.end_time

    def reload(self, state: Mapping[str, bytes]) -> None:
        """Go on from a state that a command has changed."""
        self.assessor = Assessor(self._settings, self._run, state)

    def notices(self, time: float) -> Outcome:
        """What was found wrong with the stored state, once."""
        events = tuple(self.assessor.open_log(time).events)
        return Outcome(events=events, state=self.assessor.changes() if events else {})

    def step(self, snapshot: Snapshot, resumable: bool = True) -> Outcome:
        """Extract and assess one snapshot. Unless it is `resumable`, no state or measurement is encoded."""
        count = snapshot.samples[:, : self._settings.snapshot.samples].shape[1]
        return self.assess(self._extractor_for(count).extract(snapshot), resumable)

    def assess(self, extraction: Extraction, resumable: bool = True) -> Outcome:
        """The second half of a step, for a snapshot that `extractor` has been given elsewhere."""
        measurement, spectra_db = extraction
        assessment = self.assessor.assess(measurement)
        return Outcome(
            results=results_of(self._run, measurement, assessment, self.assessor),
            events=tuple(assessment.events),
            spectra_db=spectra_db,
            top_hz=self._stream.rate_hz / 2,
            measurement=measurement.encode() if resumable else None,
            state=self.assessor.changes() if resumable else {},
            abnormal=any(each.scored and each.scored.abnormal for each in assessment.channels),
            process=process_of(self._run, measurement, assessment),
            baseline_rms_g=baseline_rms_g(assessment, self.assessor),
        )

    def _extractor_for(self, count: int) -> Extractor:
        """The settings fix the frame's length. In a recording, the first snapshot that can be scored does."""
        if self.extractor:
            return self.extractor
        wanted = self._settings.snapshot
        if self._stream.source != "replay":
            frame = frame_length(wanted.samples or round(wanted.interval_s * self._stream.rate_hz))
        else:
            known = (
                each.setups[each.setup].frame for each in self.assessor.run_state.channels if each.setups
            )
            frame = next(known, frame_length(count))
        extractor = Extractor(self._settings, self._stream, frame, self._model, self._each)
        if count >= LEAST_SAMPLES:
            self.extractor = extractor
        return extractor
