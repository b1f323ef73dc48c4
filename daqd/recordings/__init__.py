"""Reads and writes waveform files.

- `reader`, `formats`, `unpacking`, `contents`: reading one file of any format.
- `facts`, `kinds`, `axes`, `units`, `times`: what its columns, keys and titles mean.
- `channels`, `calibration`, `rates`, `process_columns`: the channels, units and rates that are used.
- `life`, `series`, `series_files`, `folder`, `order`, `cutting`, `prefetch`: a folder or a long file as a
  series of snapshots.
- `archivefile`, `archived`, `quantised`: the waveform archive's files.
- `writers`: TDMS, CSV and WAV output.
- `inspection`: the data for `daqd inspect`.
- `tables`, `catalogue`: small text tables, such as a user's bearings.
"""
