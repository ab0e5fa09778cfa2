"""The overlap that a run of p weights gets by chance, from which state evolution leaves a plateau.

Where zero overlap is a fixed point, or nearly one, state evolution at infinite p would wait there for
ever. A run starts from an estimate of mean square q in a random direction, which has the overlap
sqrt(q / p) N(0, 1). While that grows by a factor l in each step, fresh noise adds the share
1 / (l - 1) to its square. State evolution starts from the median size, and so leaves with the median run.
"""

import math
from collections.abc import Callable

from spinodal.core.jit import Array
from spinodal.glm.mirror import is_nearly_even
from spinodal.glm.state_evolution import zero_overlap_is_fixed
from spinodal.models.channels.channel import Channel
from spinodal.models.priors.prior import Prior

_MEDIAN_SIZE = 0.6744897501960817  # of a standard normal
_PROBE = 1e-7  # a relative overlap that grows linearly, and yet stands clear of rounding
_SLOWEST = 0.02  # growth in a step, below which a run leaves by its noise, and not by growth

Evolution = Callable[[float, int], Array]
"""From the share of the prior's variance that the start explains, and a number of steps, to the errors."""


def chance_overlap(
    prior: Prior, channel: Channel, evolve: Evolution, size: int, start: float
) -> float:
    """Return the share of the prior's variance that chance explains; 0 if there is no plateau.

    Parameters
    ----------
    size
        The number of weights.
    start
        The mean square of a run's random start, in units of the prior's variance over `size`.
    """
    mean, variance = prior.moments()
    hint = 0.0
    if not zero_overlap_is_fixed(prior, channel):
        if not is_nearly_even(channel, mean**2 + variance):
            return 0.0
        hint = mean**2 / variance + max(1 - evolve(0.0, 1)[1] / variance, 0.0)
        if hint > 1 / size:  # what the prior's mean or the labels give away outweighs chance
            return 0.0
    _, first, second = evolve(_PROBE, 2) - evolve(2 * _PROBE, 2)
    growth = second / first if first > 0 else 0.0
    noise = 1 / max(growth - 1, _SLOWEST) if growth > 1 else 0.0
    return _MEDIAN_SIZE * math.sqrt((hint + start / size) * (1 + noise) / size)
