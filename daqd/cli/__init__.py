"""The `daqd` command. Heavy dependencies are imported inside the command that needs them.

Each command has a module of its own name, except that `engineer` holds `dismiss`, `condition` and `note`.

- `main`: the entry point and the list of commands.
- `options`, `recipe_options`, `run_details`: options that several commands share.
- `terminal`: tables and progress bars.
- `demo_view`, `replay_summary`, `rescore_summary`: what those commands print.
"""
