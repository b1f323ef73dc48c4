"""Numbers for the page's plots, with no more digits than a plot can show."""

import numpy as np

from daqd.signals import Floats


def rounded(values: Floats, digits: int = 4) -> list[float]:
    """To this many significant digits, which makes the JSON a third as long."""
    values = values.astype(np.float64)
    size = np.where(np.isfinite(values) & (np.abs(values) > 1e-15), np.abs(values), 1)
    scale = 10 ** np.maximum(digits - 1 - np.floor(np.log10(size)), 0)
    return list((np.round(values * scale) / scale).tolist())
