"""The codebook that turns observations into symbols, sized by the largest jump in distortion.

Sugar and James, "Finding the Number of Clusters in a Dataset: An Information-Theoretic Approach".
"""

import numpy as np

from daqd.models.kmeans import grown, kmeans, nearest
from daqd.models.markov import Indices
from daqd.signals import Doubles

SMALLEST, LARGEST = 2, 30
_POINTS_PER_SYMBOL = 10
"""With fewer points for each symbol, distortion would fall merely because each point has its own centre."""
_POINTS = 1500
"""The most points used, unless there are so many groups that each would get too few."""


def build_codebook(
    points: Doubles, groups: Indices, random: np.random.Generator, smallest: int = SMALLEST
) -> Doubles:
    """The centres, (symbols, D), of normalised (T, D) points. Each group contributes equally many points."""
    members = [random.permutation(np.flatnonzero(groups == group)) for group in np.unique(groups)]
    points = points[
        np.concatenate([numbers[: max(_POINTS // len(members), _POINTS_PER_SYMBOL)] for numbers in members])
    ]
    largest = max(smallest, min(LARGEST, len(points) // _POINTS_PER_SYMBOL))
    # Each codebook grows from the last, since separate random starts would cause false jumps.
    codebooks = [kmeans(points, smallest - 1, random)]
    while len(codebooks[-1]) < largest:
        codebooks.append(grown(points, codebooks[-1], random))
    distortions = (
        np.array([((points - codebook[nearest(points, codebook)]) ** 2).mean() for codebook in codebooks])
        + 1e-12
    )
    transformed = (distortions / distortions[-1]) ** (-points.shape[1] / 2)
    return codebooks[1 + int(np.diff(transformed).argmax())]
