"""The scales against which message passing measures its floors and its steps.

The prior's variance is the natural unit only while the estimate is about that large, and its error not
far smaller. A flat prior, a narrow one or a faint noise each bring a scale of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from spinodal.core.jit import Array
from spinodal.glm.factors import LabelFactor, WeightFactor

SINGLE_ROUNDING = 1e-12
DOUBLE_ROUNDING = 1e-27
"""The mean square by which rounding keeps an estimate moving, relative to its own."""

_LEEWAY = 10.0  # by which the unit may differ from the scatter of the estimate
_LEAST_UNIT = 1e-20  # of the prior's variance, for an estimate that vanishes altogether
_UNFELT = 1e-4  # a floor, relative to the variance that it must not disturb
_LEAST_FLOOR = 1e-30  # of the unit
_RESOLVED = 10.0  # times the root of the tolerance: a squared step, relative to the error
_DATA_MATTER = 1e-2  # A V, the share of the weights' directions that the labels fix
_FINEST_STEP = 1e-3  # of the prior's finest scale, where the error itself vanishes
_TOO_NARROW = 100.0  # squared misfit of the labels per weight, beyond which the prior is no guide
_SAMPLE = 2000  # labels that are enough to measure that misfit


def mean_square(vector: Array) -> float:
    return float((vector.conj() @ vector).real) / vector.size


class Belief(NamedTuple):
    """What a step has made of the error."""

    variance: float
    before: float
    """The variance before the step."""
    precision: float
    misfit: float
    """E g^2 over -E dg / domega, which is 1 while the labels are as far off as the student believes."""


class Yardstick:
    """The scales of one student on one set of labels.

    Parameters
    ----------
    size
        The number of weights.
    """

    def __init__(
        self, weights: WeightFactor, output: LabelFactor, labels: Array, size: int
    ) -> None:
        prior = weights.prior
        self.mean, self.spread = weights.moments()
        self._drawn = weights.drawn
        squares = np.square(weights.scales)
        self._finest = prior.scales()[0] * float(squares.min())
        self._evenness = float(squares.min() / squares.mean())
        self.discrete = not prior.continuous_fraction()
        exact = output.channel.exact_fraction(self.mean**2 + self.spread) > 0
        self.may_vanish = self.discrete or prior.locks() or exact
        """Whether the error can fall to zero, so that no step is ever small beside it."""
        self.stops_at_zero = self.may_vanish
        """Whether a run may stop on its way there. It may not if the labels are noisier than believed."""
        self.one_weight = self._finest / (4 * size) if self.discrete else 0.0
        """Discrete weights keep the variance of about one of them, or a run can freeze a few short."""
        self.reach = self.spread * max(1.0, self._misfit(output, labels, size) / _TOO_NARROW)
        """The mean square of an estimate that is plausible, given the prior and the labels."""

    def _misfit(self, output: LabelFactor, labels: Array, size: int) -> float:
        """Return how many squared standard deviations the labels lie from zero, per weight."""
        some = labels[:_SAMPLE]
        with np.errstate(all="ignore"):
            g, slopes = output.scores(some, np.zeros_like(some), self.spread)
            misfit = mean_square(g) / np.abs(slopes).mean() * labels.size / size
        return float(misfit) if np.isfinite(misfit) else 0.0

    def expect_noise(self) -> None:
        """Take note that the labels have a noise, even if the student's channel denies it."""
        self.stops_at_zero = self.discrete

    def unit(self, estimate: Array, variance: float) -> float:
        """Return the prior's variance, or the posterior's scatter about its mean if far from that."""
        drawn = estimate[self._drawn]
        scatter = mean_square(drawn - self.mean if self.mean else drawn) + variance
        unit = min(max(self.spread, scatter / _LEEWAY), scatter * _LEEWAY)
        return max(unit, _LEAST_UNIT * self.spread)

    def floor(self, most: float, error: float) -> float:
        """Return a variance to add to that of the fields: `most`, unless the result would feel it."""
        felt = self._finest if self.stops_at_zero else error
        return max(min(most, _UNFELT * felt), _LEAST_FLOOR * most)

    def resolves(self, change: float, belief: Belief, tolerance: float) -> bool:
        """Say whether a step of this mean square is small beside the error of the estimate."""
        error = belief.variance
        # A student who misjudges the noise has another error than it believes, once the data matter.
        if belief.misfit > 1 or belief.variance * belief.precision > _DATA_MATTER:
            error *= belief.misfit
        allowed = _RESOLVED * math.sqrt(tolerance) * error
        if larger := max(belief.variance, belief.before):  # the estimate may wait for V to fall
            change += (belief.variance - belief.before) ** 2 / larger * error / larger
        vanished = _FINEST_STEP * self._finest
        if self._evenness < 1:  # the weights of the faintest columns must meet the tolerance too
            vanished = min(vanished, tolerance * self.spread * self._evenness)
        return change <= allowed + self.stops_at_zero * vanished
