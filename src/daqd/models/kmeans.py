"""k-means, which starts the Gaussian mixtures and builds the codebook."""

import numpy as np

from daqd.models.markov import Indices
from daqd.signals import Doubles

_MAX_POINTS = 5000
"""A random sample of this size places a few centres as well as all the points would."""
_MAX_ROUNDS = 30


def nearest(points: Doubles, centres: Doubles) -> Indices:
    """The number of the centre nearest to each of the (T, D) points."""
    labels: Indices = (points @ centres.T - 0.5 * (centres * centres).sum(axis=1)).argmax(axis=1)
    return labels


def kmeans(points: Doubles, count: int, random: np.random.Generator) -> Doubles:
    """Lloyd's rounds from a k-means++ start. Centres repeat if there are too few distinct points."""
    if len(points) > _MAX_POINTS:
        points = points[random.choice(len(points), _MAX_POINTS, replace=False)]
    centres = np.empty((count, points.shape[1]))
    squares = np.ones(len(points))
    for k in range(count):
        shares = np.cumsum(squares)
        centres[k] = points[np.searchsorted(shares, random.random() * shares[-1])]
        distances = ((points - centres[k]) ** 2).sum(axis=1)
        squares = np.minimum(squares, distances) if k else distances
    labels = None
    for _ in range(_MAX_ROUNDS):
        labels, previous = nearest(points, centres), labels
        if previous is not None and np.array_equal(labels, previous):
            break
        members = (labels == np.arange(count)[:, None]).astype(np.float64)
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ points, sizes, out=centres, where=sizes > 0)
    return centres
