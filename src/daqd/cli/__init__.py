"""The `daqd` command. Each module imports its heavy dependencies inside the command that needs them."""
