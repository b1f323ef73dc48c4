"""A run's results, events and waveforms as files for other tools.

- `selection`: the runs and times to export.
- `tables`: CSV and JSON Lines. Waveforms are written by `daqd.recordings.writers`.
"""
