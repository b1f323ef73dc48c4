"""k-means, which initialises the Gaussian mixtures and builds the codebook.

Arthur and Vassilvitskii, "k-means++: The Advantages of Careful Seeding".
"""

import numpy as np

from daqd.models.markov import Indices
from daqd.signals import Doubles

_MAX_POINTS = 5000
"""A random sample of this size places a few centres as well as all the points would."""
_MAX_ROUNDS = 10
_DRAWS = 8


def nearest(points: Doubles, centres: Doubles) -> Indices:
    """The number of the centre nearest to each of the (T, D) points."""
    labels: Indices = (points @ centres.T - 0.5 * (centres * centres).sum(axis=1)).argmax(axis=1)
    return labels


def kmeans(points: Doubles, count: int, random: np.random.Generator) -> Doubles:
    """The (count, D) centres. They repeat if there are too few distinct points."""
    if len(points) > _MAX_POINTS:
        points = points[random.choice(len(points), _MAX_POINTS, replace=False)]
    centres: Doubles = points.mean(axis=0, keepdims=True)
    while len(centres) < count:
        centres = grown(points, centres, random)
    return centres


def grown(points: Doubles, centres: Doubles, random: np.random.Generator) -> Doubles:
    """Add one centre, the best of a few k-means++ draws, and then refine all with Lloyd's algorithm."""
    squares = ((points - centres[nearest(points, centres)]) ** 2).sum(axis=1)
    shares = np.cumsum(squares)
    drawn = points[np.searchsorted(shares, random.random(_DRAWS) * shares[-1])]
    distances = (drawn**2).sum(axis=1, keepdims=True) - 2 * drawn @ points.T + (points**2).sum(axis=1)
    centres = np.vstack([centres, drawn[np.minimum(distances, squares).sum(axis=1).argmin()]])
    labels = None
    for _ in range(_MAX_ROUNDS):
        labels, previous = nearest(points, centres), labels
        if previous is not None and np.array_equal(labels, previous):
            break
        members = (labels == np.arange(len(centres))[:, None]).astype(np.float64)
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ points, sizes, out=centres, where=sizes > 0)
    return centres
