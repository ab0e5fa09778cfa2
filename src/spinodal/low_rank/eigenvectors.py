"""The leading eigenvectors of a data matrix, or of Y^T Y if it is rectangular."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import lobpcg

from spinodal.core.jit import Array
from spinodal.low_rank.data import Data
from spinodal.models.problems.problem import Spike

_TOLERANCE = 1e-3  # of an eigenvector's residual, relative to its eigenvalue


class Eigenvectors(NamedTuple):
    vectors: Array
    converged: bool


def leading_eigenvectors(spike: Spike, data: Data, start: Array, max_iter: int) -> Eigenvectors:
    """Improve the columns of `start`, for at most so many iterations."""

    def product(vectors: Array) -> Array:
        image = data.forward(vectors)
        return image if spike.u is None else data.backward(image)

    edge = 2.0 if spike.u is None else (1 + math.sqrt(spike.alpha)) ** 2
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # `converged` says it
        values, vectors = lobpcg(product, start, tol=_TOLERANCE * edge / 2, maxiter=max_iter)
    miss = np.linalg.norm(product(vectors) - vectors * values, axis=0)
    return Eigenvectors(vectors, bool((miss < _TOLERANCE * np.maximum(values, edge)).all()))
