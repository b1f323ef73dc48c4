"""Eigenvalues of many small symmetric matrices at once.

LAPACK spends its time on overhead at this size. Here the matrices lie side by side on the last axis,
so every step of the algorithm is one vector instruction across them.
"""

import numpy as np

from daqd.compiled import kernel
from daqd.signals import Doubles

LANES = 32
"""Matrices side by side: enough to fill the vector units, few enough to stay in cache."""
_NEGLIGIBLE = 1e-32
"""A squared off-diagonal element that cannot move an eigenvalue of a matrix whose trace is 1."""
_MAX_SWEEPS = 60


def eigenvalues(matrices: Doubles) -> Doubles:
    """Map (batches, L, L, lanes) to (batches * lanes, L), ascending. `matrices` is overwritten.

    Only lower triangles are read. Each matrix is finite and scaled to a trace of 1, or is zero.
    """
    batches, size, _, lanes = matrices.shape
    if lanes < LANES and size > lanes:
        return np.asarray(np.linalg.eigvalsh(matrices.transpose(0, 3, 1, 2)), np.float64).reshape(-1, size)
    diagonals, squares = np.empty((2, batches, size, lanes))
    work = np.empty((size + 4, lanes))
    _tridiagonalise(matrices, diagonals, squares, work)
    _diagonalise(diagonals, squares, work)
    values: Doubles = diagonals.transpose(0, 2, 1).reshape(-1, size)
    values.sort()
    return values


@kernel
def _tridiagonalise(a: Doubles, diagonals: Doubles, squares: Doubles, work: Doubles) -> None:
    """Householder reduction from the last row up; `squares[i]` couples rows i - 1 and i.

    Golub and Van Loan, "Matrix Computations", section 8.3.1. Row i of `a` holds the reflector.
    """
    batches, size, _, lanes = a.shape
    inverse, along = size, size + 1  # Rows of `work`, after the product of matrix and reflector.
    for b in range(batches):
        for i in range(size - 1, 0, -1):
            work[:] = 0.0
            for j in range(i):
                for n in range(lanes):
                    work[inverse, n] += a[b, i, j, n] * a[b, i, j, n]
            for n in range(lanes):
                square, last = work[inverse, n], a[b, i, i - 1, n]
                norm = np.copysign(np.sqrt(square), last)
                squares[b, i, n] = square
                a[b, i, i - 1, n] = last + norm
                work[inverse, n] = 1.0 / (square + last * norm) if square > _NEGLIGIBLE else 0.0
            for j in range(i):
                for k in range(j):
                    for n in range(lanes):
                        element = a[b, j, k, n]
                        work[j, n] += element * a[b, i, k, n]
                        work[k, n] += element * a[b, i, j, n]
                for n in range(lanes):
                    work[j, n] += a[b, j, j, n] * a[b, i, j, n]
            for j in range(i):
                for n in range(lanes):
                    work[along, n] += work[j, n] * a[b, i, j, n]
            for j in range(i):
                for n in range(lanes):
                    scale = work[inverse, n]
                    work[j, n] = scale * (work[j, n] - 0.5 * scale * work[along, n] * a[b, i, j, n])
                for k in range(j + 1):
                    for n in range(lanes):
                        a[b, j, k, n] -= a[b, i, j, n] * work[k, n] + work[j, n] * a[b, i, k, n]
        for i in range(size):
            for n in range(lanes):
                diagonals[b, i, n] = a[b, i, i, n]


@kernel
def _diagonalise(d: Doubles, squares: Doubles, work: Doubles) -> None:
    """Root-free QR sweeps with Wilkinson's shift, until the last row has split off in every lane.

    The Pal-Walker-Kahan recurrence; Parlett, "The Symmetric Eigenvalue Problem", section 8.15.
    """
    batches, size, lanes = d.shape
    shift, gamma, pivot, cosine, sine = 0, 1, 2, 3, 4  # Rows of `work`; the last three hold squares.
    for b in range(batches):
        for last in range(size - 1, 0, -1):
            for _ in range(_MAX_SWEEPS):
                coupled = 0
                for n in range(lanes):
                    coupled += squares[b, last, n] > _NEGLIGIBLE
                if coupled == 0:
                    break
                for n in range(lanes):
                    square = squares[b, last, n] + 1e-60
                    half = 0.5 * (d[b, last - 1, n] - d[b, last, n])
                    sigma = d[b, last, n] - square / (half + np.copysign(np.sqrt(half * half + square), half))
                    first = d[b, 0, n] - sigma
                    work[shift, n], work[gamma, n], work[pivot, n] = sigma, first, first * first
                    work[cosine, n], work[sine, n] = 1.0, 0.0
                for i in range(last):
                    for n in range(lanes):
                        square = squares[b, i + 1, n] + 1e-60
                        total = work[pivot, n] + square
                        squares[b, i, n] = work[sine, n] * total
                        inverse = 1.0 / total
                        c, s = work[pivot, n] * inverse, square * inverse
                        below, old = d[b, i + 1, n], work[gamma, n]
                        new = c * (below - work[shift, n]) - s * old
                        d[b, i, n] = old + (below - new)
                        work[pivot, n] = new * new / c if c > 1e-200 else work[cosine, n] * square
                        work[gamma, n], work[cosine, n], work[sine, n] = new, c, s
                for n in range(lanes):
                    squares[b, last, n] = work[sine, n] * work[pivot, n]
                    d[b, last, n] = work[shift, n] + work[gamma, n]
