"""How an end of low-rank AMP is judged without the truth: its free entropy, and three checks.

At a right end each row's field is B = A x + sqrt(A) z, with x from the prior and z standard normal.
The posterior's means of z^2, of x^2 and of the groups' sizes then match their laws, to within the
scatter that a sample of so many rows has.
"""

import math

import numpy as np

from spinodal.low_rank.data import Data
from spinodal.low_rank.factors import Belief, Factor

_STANDARD_ERRORS = 6
_RESIDUAL_BIAS = 0.25
"""Of finite size, relative to the noise's variance."""
_NORM_BIAS = 0.05
"""Of finite size, relative to the prior's second moment."""
_TELLING = 1e-3
"""The snr below which a field tells nothing, in units of that at which the law begins to show."""
_LEAST_PRECISION = 1e-8
"""Relative to the sum over all directions. Fainter ones hold only rounding errors."""


def free_entropy(law: Factor, belief: Belief, order: int) -> float:
    """Return one factor's part of Bethe's free entropy at a fixed point, in nats.

    With Q the second moment of the estimates a, and C their mean covariance, each row gives

        ln Z(A, B) - (1 - 1 / order) (B.a - tr A (Q / 2 + C)).
    """
    mean = belief.mean
    squares = mean.T @ mean / 2 + len(mean) * belief.response
    counted_twice = np.vdot(belief.field, mean) - np.vdot(belief.precision, squares)
    return law.log_partition(belief) - (1 - 1 / order) * float(counted_twice)


def _residuals_fit(law: Factor, belief: Belief, data: Data) -> bool:
    precision = belief.precision
    residuals = belief.field - belief.mean @ precision
    least = _TELLING / law.coarsest + _LEAST_PRECISION * np.trace(precision)
    inverse = np.linalg.inv(precision + least * np.eye(law.rank))
    seen = np.vdot(residuals @ inverse, residuals) / residuals.size
    believed = np.vdot(precision, belief.response) / law.rank
    scatter = _STANDARD_ERRORS * math.sqrt(2 / residuals.size)
    rounding = data.rounding * law.rho * np.trace(precision)
    return bool(seen + believed < data.noisiest * (1 + _RESIDUAL_BIAS + scatter) + rounding)


def _norms_fit(law: Factor, belief: Belief) -> bool:
    squares = np.mean(belief.mean**2) + np.trace(belief.response) / law.rank
    scatter = _STANDARD_ERRORS * math.sqrt(law.norm_variance / belief.mean.size)
    return bool(abs(squares / law.rho - 1) < _NORM_BIAS + scatter)


def is_consistent(law: Factor, belief: Belief, data: Data) -> bool:
    """Say whether a factor's belief agrees with its prior and with its own errors."""
    return _residuals_fit(law, belief, data) and _norms_fit(law, belief) and law.sizes_fit(belief)
