"""Fractions that a model's own averages tend to, for the models that don't state them."""

import math

import numpy as np

from spinodal.core.jit import Array

ERROR_LADDER = 10.0 ** -np.arange(6, 25, 2)
"""Errors, relative to a model's own scale, at which its averages are followed towards zero error."""

_AGREEMENT = 1e-5  # between two rungs, for a fraction of 1
_MOST_DECIMALS = 9


def limiting_fraction(values: Array, remedy: str) -> float:
    """Return the limit of a fraction that was taken along `ERROR_LADDER`, to the digits that settled.

    The last two rungs that agree give it, since rounding may spoil the ones after them.

    Examples
    --------
    >>> limiting_fraction(0.3 + np.sqrt(ERROR_LADDER), "")
    0.3
    """
    gaps = np.abs(np.diff(values))
    settled = np.flatnonzero((gaps < _AGREEMENT) & (np.abs(values[1:] - 0.5) < 0.5 + _AGREEMENT))
    if not settled.size:
        raise ValueError(f"its averages have no limit as the error vanishes. {remedy}")
    last = settled[-1]
    gap = max(gaps[last], 10.0**-_MOST_DECIMALS)
    return min(abs(round(float(values[last + 1]), math.floor(-math.log10(gap)))), 1.0)
