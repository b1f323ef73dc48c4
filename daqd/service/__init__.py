"""The daemon, and the work behind the commands.

- `process`, `daemon`, `inbox`, `workers`, `memory`: the process, its main thread and its other threads.
- `kernels`: compiles or loads the kernels before acquisition starts.
- `pipeline`, `scorer`: from the source to the journal.
- `trip`, `latch`: the trip and its file.
- `control`, `client`, `commands`, `engineer`: the control socket and the commands that use it.
- `runs`, `folder`, `without_daemon`: beginning runs, and changing a state folder.
- `status`, `systemd`, `units`: the status, and the dealings with systemd.
- `preflight`, `calibration`, `first_settings`: `daqd check` and `daqd init`.
- `replay`, `replay_pool`, `file_extraction`, `process_pool`: `daqd replay`, and its work on several cores.
- `diagnosis_input`, `demo`: `daqd diagnose` and `daqd demo`.
"""
