"""The functions for Python users that read, replay, simulate and open runs. `daqd` exports them."""
