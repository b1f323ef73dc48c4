"""A stored run in one sentence."""

from daqd.outputs.summary import summarise, wording
from daqd.storage.run import Run


def conclusion(run: Run) -> str:
    return wording.conclusion(summarise(run))
