"""The daemon: its threads, its control socket and its dealings with systemd."""
