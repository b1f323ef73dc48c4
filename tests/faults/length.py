"""The fault suite is short unless DAQD_FAULTS=long."""

import os

LONG = os.environ.get("DAQD_FAULTS") == "long"
