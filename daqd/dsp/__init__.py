"""Signal processing: arrays in, arrays out.

- `spectrum`, `levels`, `bands`, `velocity`: the shared transform, and the levels taken from it.
- `ssa`, `eigenvalues`: singular spectrum analysis.
- `envelope`, `lines`, `families`, `rejection`, `bursts`: envelope spectra and the patterns in them.
- `shaft`, `faint_harmonics`, `tacho`, `tacholess`, `orders`: the shaft's speed, and order tracking.
- `multidomain`, `waveform`, `frequency`, `mfcc`, `harmonic_score`: the classifiers' features.
- `resampling`, `segment_selection`: a change of rate, and the loudest part of a long recording.
"""
