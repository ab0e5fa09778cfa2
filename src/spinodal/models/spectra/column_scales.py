"""Telling a matrix whose columns have scales of their own from one whose columns differ by chance."""

import math

import numpy as np

from spinodal.core.jit import Array

_SCATTER = 2.0  # times the variance that chance gives to the squared norms
_OUTLIER = 8.0  # standard deviations of chance, by which the logarithm of one of them may be off
_EQUAL = 1e-3  # a difference of those logarithms that changes no result


def unequal_squares(matrix: Array, singular_values: Array) -> Array | None:
    """Return the columns' squared norms over their mean, or None if a random rotation explains them.

    With generic singular vectors they have the variance 2 Var(l) / (p + 2), where l runs over the p
    eigenvalues of M^T M, in units of their mean.
    """
    p = matrix.shape[1]
    squares = np.square(np.abs(matrix) / singular_values.max()).sum(axis=0)
    squares /= squares.mean()
    eigenvalues = np.square(singular_values / singular_values.max())
    spread = p * (eigenvalues @ eigenvalues) / eigenvalues.sum() ** 2 - 1
    chance = max(2 * spread / (p + 2), _EQUAL**2)
    reach = math.exp(_OUTLIER * math.sqrt(chance))
    within = squares.min() > 1 / reach and squares.max() < reach
    return None if within and squares.var() < _SCATTER * chance else squares
