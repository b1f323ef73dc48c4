"""The IMS life from text to verdict with numpy.loadtxt, SVD and hmmlearn, as a competent user would write it.

It does less than `daqd replay`: hmmlearn's default of ten iterations, and one alarm on the performance index.
Usage: python -m benchmarks.rival_replay FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GMMHMM
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.rivals import pi_alarm

BASELINE = 200


def features(path):
    frames = np.loadtxt(path).T.reshape(4, -1, 1024)
    frames = frames - frames.mean(axis=-1, keepdims=True)
    return np.linalg.svd(sliding_window_view(frames, 10, axis=-1), compute_uv=False)[..., [0, 1, 2, 3, 5]]


def performance_index(life):
    healthy = life[:BASELINE].reshape(-1, 5)
    life = (life - healthy.mean(axis=0)) / healthy.std(axis=0)
    model = GMMHMM(3, 2, covariance_type="full", random_state=0)
    model.fit(life[:BASELINE].reshape(-1, 5), [life.shape[1]] * BASELINE)
    return [model.score(sequence) / len(sequence) for sequence in life]


if __name__ == "__main__":
    lives = np.stack([features(path) for path in sorted(Path(sys.argv[1]).iterdir())], axis=1)
    print("first alarm at", pi_alarm(np.transpose([performance_index(life) for life in lives]), BASELINE))
