"""A short simulated life, scored by the monitor and stored as the daemon stores it."""

from dataclasses import replace

from daqd.acquisition.simulated import snapshots
from daqd.config.loading import archive_path, journal_path, load_settings
from daqd.monitor.monitor import Monitor
from daqd.outcome import RunKey
from daqd.storage.archive import Archive
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.processes import run_daqd

START = 1_772_582_400
"""2026-03-04 00:00 UTC."""
MARKUP = "<script>document.title='run'</script><img src=x onerror=alert(1)>"
CONFIG = f"""
source: simulated
state_dir: state
mqtt: {{host: null}}
web: {{port: 0}}
snapshot: {{samples: 20480}}
baseline: {{snapshots: 20}}
channels:
  - {{name: ch1, location: "{MARKUP}"}}
  - {{name: ch2, location: "=1+1"}}
simulator:
  minutes: 70
  fault: {{part: outer, onset_minute: 40, failure_minute: 55, collapse_minute: 60, size: 2}}
  incidents: [{{kind: gap, minute: 30, minutes: 2}}]
"""


class ShortLife:
    def __init__(self, folder, *overrides, name="life"):
        self.config = folder / "config.yaml"
        self.config.write_text(CONFIG)
        self.settings = load_settings(self.config, overrides)
        self.journal_path = journal_path(self.settings)
        self.run = RunKey(name, self.settings.rig, "simulated")
        self.stream, life = snapshots(self.settings)
        self.snapshots = [
            replace(
                snapshot,
                time=START + snapshot.time,
                gaps=tuple(replace(gap, start=START + gap.start) for gap in snapshot.gaps),
            )
            for snapshot in life
        ]
        monitor = Monitor(self.settings, self.run, self.stream)
        self.outcomes = [monitor.step(snapshot) for snapshot in self.snapshots]
        with Journal(self.journal_path, durable=False) as journal:
            journal.start_run(self.run, self.settings.model_dump_json(), START)
            for outcome in self.outcomes:
                journal.commit(self.run, outcome)
        self.stored = Run.open(self.settings.state_dir)

    def archive(self, seqs):
        archive = Archive(archive_path(self.settings), self.settings, self.run, self.stream)
        for seq in seqs:
            archive.keep(seq, self.snapshots[seq])
        return self

    def waveform(self, seq):
        return self.stream, self.snapshots[seq]

    def cli(self, *words):
        return run_daqd(*words, cwd=self.config.parent)
