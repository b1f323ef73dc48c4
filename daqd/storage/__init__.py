"""What is kept: the SQLite journal and the waveform archive."""
