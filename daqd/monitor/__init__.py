"""Judges a bearing's life: a snapshot goes in, and results and events come out.

- `monitor`: `Monitor`, which extracts and then assesses.
- `extract`, `features`, `sensors`, `readings`, `measurement`: from samples to a `Measurement`.
- `assess`, `scoring`, `rescore`, `scoring_settings`: from a `Measurement` to stages, live or again later.
- `channels`, `machine_state`, `machine_levels`, `load_state`, `operating_points`, `process`: which baseline
  applies.
- `baseline`, `channel_baseline`, `running_level`, `changes`: what the levels are compared with.
- `detectors`, `alarms`, `faults`: scores, stages and the named part.
- `events`, `notices`, `results`: what is published.
- `trip`, `process_limits`, `criteria`: the limits that stop the rig.
- `state`, `stored`, `migration`: the state, its encoding and its earlier format.
- `warm_up`: calls every kernel once, before a run.
- `windows`: lengths of running time.
"""
