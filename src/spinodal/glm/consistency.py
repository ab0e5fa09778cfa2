"""Checks of an end of message passing that need no teacher.

A student with the teacher's model is as wrong as it believes (Nishimori's identities). So its residuals
are as large as its variance says, and its posterior has the prior's second moment. The limits are wide:
they are for ends that are wrong, and not for the fluctuations of a small instance.
"""

import math

import numpy as np

from spinodal.core.jit import Array
from spinodal.glm.factors import LabelFactor
from spinodal.models.priors.prior import Prior

_RESIDUALS = 2.0  # times the believed size, which their squares may have in any instance
_NORM = 0.5  # the fraction by which the second moment may be off in any instance
_DEVIATIONS = 10.0  # standard deviations that chance may add to either

UNSETTLED = 1e3
"""Times the tolerance: the error that a run may still have when its steps have become that small."""


def residuals_agree(output: LabelFactor, labels: Array, omega: Array, variance: float) -> bool:
    """Say whether the labels lie no farther from the cavity fields than E g^2 = -E dg / domega allows."""
    with np.errstate(all="ignore"):
        g, slopes = output.scores(labels, omega, variance)
    # Labels that teach little have small slopes, and 1 / V is what a single one can bring.
    chance = _DEVIATIONS * (np.linalg.norm(slopes) + 1 / variance)
    return bool(np.vdot(g, g).real <= _RESIDUALS * np.abs(slopes).sum() + chance)


def norm_agrees(prior: Prior, estimate: Array, variance: float) -> bool:
    """Say whether the posterior of independent weights has the second moment of their prior."""
    rho = prior.second_moment()
    squares = np.abs(estimate) ** 2
    # The first bounds the scatter of w^2 in a mixture of Gaussians, and the second sees heavy tails.
    moment = float(squares.mean()) + variance
    scatter = max(
        math.sqrt(3 * prior.scales()[1] * rho), rho * float(squares.std()) / (moment or rho)
    )
    allowed = _NORM * rho + _DEVIATIONS * scatter / math.sqrt(estimate.size)
    return abs(moment - rho) <= allowed
