"""Lives whose Weibull fits are published."""

import numpy as np

LIEBLEIN_ZELEN = [
    *(17.88, 28.92, 33.00, 41.52, 42.12, 45.60, 48.48, 51.84, 51.96, 54.12, 55.56, 67.80),
    *(68.64, 68.64, 68.88, 84.12, 93.12, 98.64, 105.12, 105.84, 127.92, 128.04, 173.40),
]
"""Millions of revolutions to failure of 23 deep-groove ball bearings (Lieblein and Zelen, 1956)."""

_CAGES_FAILED = [230, 334, 423, 990, 1009, 1510]
_CAGES_IN_SERVICE = [288, 148, 124, 111, 106, 99, 110, 114, 119, 127, 123, 93, 47, 41, 27, 11, 6, 0, 1, 0, 2]
_CAGE_HOURS = np.concatenate([_CAGES_FAILED, np.repeat(np.arange(50, 2100, 100), _CAGES_IN_SERVICE)])
BEARING_CAGES = (_CAGE_HOURS, np.arange(len(_CAGE_HOURS)) < len(_CAGES_FAILED))
"""Hours of 1,703 bearing cages, and which failed (Meeker and Escobar, 1998, table C.5).

The tests of the R package weibullpp list them with the answer of R's `survreg`.
"""
