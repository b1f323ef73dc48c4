"""The codebook that turns observations into symbols, sized by the largest jump in distortion.

Sugar and James, "Finding the Number of Clusters in a Dataset: An Information-Theoretic Approach".
"""

import numpy as np

from daqd.models.kmeans import grown, kmeans, nearest
from daqd.models.markov import Indices
from daqd.signals import Doubles

SMALLEST, LARGEST = 2, 30
_POINTS_PER_SYMBOL = 10
"""With fewer, the distortion falls only because each point gets a centre of its own."""
_POINTS = 1500
"""In all, unless there are very many groups."""


def build_codebook(
    points: Doubles, groups: Indices, random: np.random.Generator, smallest: int = SMALLEST
) -> Doubles:
    """The centres, (symbols, D), of normalised (T, D) points. Each group gets a like say."""
    members = [random.permutation(np.flatnonzero(groups == group)) for group in np.unique(groups)]
    points = points[
        np.concatenate([numbers[: max(_POINTS // len(members), _POINTS_PER_SYMBOL)] for numbers in members])
    ]
    largest = max(smallest, min(LARGEST, len(points) // _POINTS_PER_SYMBOL))
    # Each book grows from the last. Separate starts would differ by luck, and luck would fake jumps.
    codebooks = [kmeans(points, smallest - 1, random)]
    while len(codebooks[-1]) < largest:
        codebooks.append(grown(points, codebooks[-1], random))
    distortions = (
        np.array([((points - codebook[nearest(points, codebook)]) ** 2).mean() for codebook in codebooks])
        + 1e-12
    )
    transformed = (distortions / distortions[-1]) ** (-points.shape[1] / 2)
    return codebooks[1 + int(np.diff(transformed).argmax())]
