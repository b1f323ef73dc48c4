"""Reports, each one self-contained and printable HTML file.

- `run`, `recordings`: the reports of a run and of diagnosed recordings.
- `conditions`, `examples`, `settings`: the snapshots, waveforms and settings that a run's report shows.
- `life_plots`, `spectra_plots`, `signal_plots`, `time_axis`: the figures.
- `document`: filling in the templates.
"""
