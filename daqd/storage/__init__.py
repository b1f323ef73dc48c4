"""Stores results in the SQLite journal, and waveforms in the archive.

- `journal`, `batch`, `outbox`: writing, and the queue for the broker.
- `run`, `channel_samples`: reading a stored run.
- `schema`, `database`, `migrations`, `upkeep`: the journal's file, its formats and its background work.
- `recovery`, `checkpoint`, `survey`, `salvage`, `pages`: start-up, and the repair of damage.
- `archive`, `archive_folder`, `archive_budget`: the waveform archive and its budget.
- `run_files`, `move`: a run's details, and moving a run away.
- `disk`, `durable`: free space, and writes that survive a crash.
"""
