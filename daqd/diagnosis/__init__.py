"""Harmonic families in the envelope, and the rules that name a damaged part from them.

- `finding`, `record`, `envelope_spectrum`: `diagnose` and `envelope_spectrum`, for one record.
- `steady_speed`, `examination`, `evidence`: from spectra to the evidence about each part.
- `ball_bursts`, `other_impacts`, `shaft_vibration`: the rules for what harmonic families do not show.
- `line_tracker`, `accumulation`: the evidence through a run, compared with its baseline.
"""
