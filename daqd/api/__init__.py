"""The functions for Python users. `daqd` exports them.

- `recorded`: `read` and `replay`.
- `simulated`: `simulate`.
- `stored`: `open_run`.
- `scored_run`, `tables`: `ScoredRun` and its DataFrames.
- `arguments`: checks on the functions' arguments.
"""
