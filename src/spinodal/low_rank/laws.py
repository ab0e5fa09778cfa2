"""Special forms of a prior, which the theory and the algorithm both make use of."""

import numpy as np

from spinodal.core.jit import Array
from spinodal.core.seeds import generator
from spinodal.models.priors.components import ComponentPrior
from spinodal.models.priors.prior import Prior
from spinodal.models.problems.problem import is_centred

_DRAWS = 2**14


def atoms(prior: Prior) -> tuple[Array, Array] | None:
    """Return the distinct values of a discrete prior and their probabilities, or else None."""
    if not isinstance(prior, ComponentPrior) or prior.continuous_fraction():
        return None
    weights, means, _ = (np.array(column, float) for column in prior.components())
    values, which = np.unique(means[weights > 0], return_inverse=True)
    return values, np.bincount(which, weights[weights > 0]) / weights.sum()


def fourth_moment(prior: Prior) -> float:
    """Return E x^4: exactly for Gaussians and atoms, and otherwise from a fixed sample."""
    if not isinstance(prior, ComponentPrior):
        return float(np.mean(prior.sample(generator("fourth moment"), _DRAWS) ** 4))
    weights, means, variances = (np.array(column, float) for column in prior.components())
    return float(np.average(means**4 + 6 * means**2 * variances + 3 * variances**2, 0, weights))


def is_centred_gaussian(prior: Prior) -> bool:
    """Say whether a prior is N(0, variance), whatever its class: only then is its denoiser linear."""
    variance = prior.moments()[1]
    spread = prior.posterior(1 / variance, np.array([0.0, 0.7, -1.9, 4.3]) / np.sqrt(variance))[2]
    return is_centred(prior) and bool((np.abs(2 * spread / variance - 1) < 1e-9).all())
