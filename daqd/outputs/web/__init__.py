"""The page: a read-only view of the runs in a state folder.

- `live`, `stored`: the page of the daemon, and that of `daqd view`.
- `server`, `routes`: HTTP.
- `overview`, `tiles`: the present state.
- `views`, `trend_view`, `snapshot_view`: the lists and plots.
- `baseline`, `waveforms`: finding a snapshot's baseline and its samples.
- `rounding`: short numbers for JSON.
"""
