"""A run's results, events and waveforms as files for other tools."""
