"""The `daqd` command. Heavy dependencies are imported inside the command that needs them."""
