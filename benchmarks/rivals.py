"""The two simple alarms that daqd's stages are compared with."""

import numpy as np


def first_run_of_three(flags, start):
    """The last of the first three snapshots running that are flagged on one channel, or None."""
    held = (flags[start:-2] & flags[start + 1 : -1] & flags[start + 2 :]).any(axis=1)
    return start + 2 + int(held.argmax()) if held.any() else None


def rms_alarm(rms_g, baseline):
    """RMS above the baseline's mean + 3 sigma, three times running."""
    rms_g = np.asarray(rms_g)
    return first_run_of_three(rms_g > rms_g[:baseline].mean(0) + 3 * rms_g[:baseline].std(0), baseline)


def pi_alarm(pi, baseline):
    """The performance index under the baseline's mean - 6 sigma, three times running."""
    pi = np.asarray(pi)
    return first_run_of_three(pi < pi[:baseline].mean(0) - 6 * pi[:baseline].std(0), baseline)
