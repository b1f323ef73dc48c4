"""The page: a read-only view of the runs in a state folder, served by the daemon or by `daqd view`."""
