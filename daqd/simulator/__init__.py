"""The physics of the simulated rig. Every sample depends only on the seed and its own number.

- `rig`: `Rig`, which combines the rest into samples.
- `shaft`, `rolling`, `impacts`, `housing`: the speed, the healthy vibration, the impacts and the resonances.
- `process`: load, temperature and the tachometer.
- `sensors`: hum, sensor faults and the converter.
- `incidents`: stops, knocks and other incidents.
- `rng`: random numbers by index.
"""
