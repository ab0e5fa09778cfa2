"""Where expectation propagation starts: at ridge fits, from a shrunk one to the unpenalised one.

From a shrunk start alone, a signal that needs large coefficients of opposite signs, as in a year and its
square, looks like noise, and the learnt prior then keeps it so.
"""

import math
from typing import NamedTuple

from spinodal.core.jit import Array
from spinodal.estimators.gaussian import Joint
from spinodal.estimators.label_messages import Labels
from spinodal.estimators.propagation import ExpectationPropagation
from spinodal.glm.messages import Message

_RUNG = 100.0  # between the variances of neighbouring ridges
_RUNGS = 8
_NEWTON_STEPS = 30
_HALVINGS = 30
_CLOSE = 0.5  # nats that a last Newton step may gain
_UNPENALISED = 0.3  # degrees of freedom that a ridge may take away, and still count as none
_INTERPOLATING = 0.98  # degrees of freedom a label, past which a better fit shows nothing
_SURE = 3.0  # standard deviations by which a weaker ridge must fit better than chance would


class Ridge(NamedTuple):
    """The mode under a Gaussian prior."""

    labels: Labels
    prior: Message
    joint: Joint


def ridge(labels: Labels, prior: Message) -> Ridge:
    """Climb to the mode by Newton's steps, which are halved until they gain."""

    def height(weights: Array) -> float:
        penalty = prior.precision @ (weights - prior.mean) ** 2 / 2
        return labels.log_likelihood(weights) - float(penalty)

    for _ in range(_NEWTON_STEPS):
        joint = labels.likelihood.times(prior)
        step = joint.mean - labels.origin
        here = height(labels.origin)
        for _ in range(_HALVINGS):
            if (gain := height(labels.origin + step) - here) >= 0:
                break
            step = step / 2
        else:
            break
        labels = labels.expanded(labels.origin + step, joint.freedom)
        if gain < _CLOSE:
            break
    return Ridge(labels, prior, joint)


def least_penalised(shrunk: Ridge, algorithm: ExpectationPropagation) -> Ridge:
    """Weaken the ridge until none is left, and return the last fit that was clearly better.

    Twice the gain in log-likelihood from fitting noise has a chi-squared law.
    """
    best = last = shrunk
    drawn = algorithm.without_intercepts(shrunk.prior)
    data = shrunk.labels.data
    numbers = data.counts.sum() * data.labels.size / data.counts.size
    for rung in range(1, _RUNGS + 1):
        freedom = last.joint.freedom
        if last.joint.mean.size - freedom < _UNPENALISED or freedom > _INTERPOLATING * numbers:
            break
        prior = algorithm.with_intercepts(Message(drawn.precision / _RUNG**rung, drawn.mean))
        last = ridge(last.labels, prior)
        labels = last.labels
        gain = labels.log_likelihood(labels.origin) - labels.log_likelihood(best.labels.origin)
        freed = max(last.joint.freedom - best.joint.freedom, 1.0)
        if 2 * gain > freed + _SURE * math.sqrt(2 * freed):
            best = last
    return best
