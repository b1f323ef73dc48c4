"""Waveform files, in and out."""
