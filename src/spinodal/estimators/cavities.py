"""What the data and the other weights say of each weight, and the message that its prior sends back."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import helmert

from spinodal.core.jit import Array
from spinodal.estimators.gaussian import VAGUEST, Joint
from spinodal.glm.messages import Message

_LEAST_PRECISION = 0.1  # of a weight's message, times its prior's mean square
SHARPEST = 1e6
"""The greatest precision of a weight's message, over its cavity's."""


class Tilted(NamedTuple):
    """The posterior of each weight, given its cavity."""

    mean: Array
    variance: Array
    reach: Array
    """The mean square that the prior gives each weight, to which floors are relative."""


@dataclass(frozen=True)
class Cavities:
    """The Gaussians exp(B w - A w^2 / 2), one for each weight that follows the prior."""

    precision: Array
    """A."""
    field: Array
    """B."""

    @classmethod
    def of(cls, joint: Joint, drawn: int) -> Self:
        return cls(joint.precision[:drawn], joint.field[:drawn])

    def by_weight(self, tilted: Tilted) -> tuple[Array, Array]:
        """Return the weights' means and variances."""
        return tilted.mean, tilted.variance

    def precisions(self, tilted: Tilted) -> Array:
        """Return the precisions of the messages that give the weights their tilted variances.

        A weight that may or may not be zero can have more variance than its cavity, which would take a
        negative precision. Cutting that excess off would make every other cavity too sure, by about 15%
        under a sparse prior. So the other weights take it on, in proportion to the room that they have.
        """
        least = _LEAST_PRECISION / tilted.reach
        room = 1 / (self.precision + least) - tilted.variance
        spare = np.maximum(room, 0.0)
        excess = float(np.vdot(self.precision, spare - room))
        total = float(np.vdot(self.precision, spare))
        carried = tilted.variance + spare * (excess / total if excess < total else excess > 0)
        carried = np.maximum(carried, np.minimum(1 / self.precision, tilted.reach) / SHARPEST)
        return np.asarray(np.maximum(1 / carried - self.precision, least))

    def message(self, tilted: Tilted, precisions: Array) -> Message:
        """Return the messages with these precisions that give the weights their tilted means."""
        pull = self.precision * tilted.mean - self.field
        return Message(precisions, tilted.mean + pull / precisions)

    def log_messages(self, joint: Joint, old: Message) -> float:
        """Return ln of the integrals of message times cavity, which the prior's own will replace."""
        drawn = slice(self.precision.size)
        squares = joint.score[drawn] ** 2 / self.precision
        return float(np.sum(np.log(joint.variances[drawn]) - squares)) / 2


@dataclass(frozen=True)
class GroupCavities(Cavities):
    """Over (column, axis), for a prior that gives the K classes' weights of a column one width.

    Such a prior has no preferred direction, so a column's cavity is taken along its own K - 1 axes. Its
    message has one precision. Were each class to have its own width, the posterior would have a mode
    for each choice of the class whose weight is zero.
    """

    axes: Array
    """Over (column, class, axis)."""

    @classmethod
    def grouped(cls, joint: Joint, old: Message, classes: int) -> Self:
        """`old` is the message of the weights that follow the prior."""
        own = old.precision[::classes, None]
        basis = helmert(classes)
        blocks = joint.covariance.by_class(classes)[: own.size]
        variances, axes = np.linalg.eigh(basis @ blocks @ basis.T)
        axes = basis.T @ axes
        precision = np.maximum(1 / variances - own, VAGUEST * own)
        field = precision * _along(axes, joint.mean) + _along(axes, joint.score)
        return cls(precision, field, axes)

    def by_weight(self, tilted: Tilted) -> tuple[Array, Array]:
        return _back(self.axes, tilted.mean), _back(self.axes**2, tilted.variance)

    def precisions(self, tilted: Tilted) -> Array:
        each = super().precisions(tilted)
        shared = np.average(each, axis=1, weights=1 / (self.precision + each))
        return np.asarray(shared).repeat(self.axes.shape[1])

    def message(self, tilted: Tilted, precisions: Array) -> Message:
        along_axes = super().message(tilted, precisions[:: self.axes.shape[1], None])
        return Message(precisions, _back(self.axes, along_axes.mean))

    def log_messages(self, joint: Joint, old: Message) -> float:
        own = old.precision[:: self.axes.shape[1], None]
        squares = _along(self.axes, joint.score) ** 2 / self.precision
        return -float(np.sum(np.log(self.precision + own) + squares) + np.log(own).sum()) / 2


def _along(axes: Array, weights: Array) -> Array:
    columns, classes, _ = axes.shape
    return np.asarray(np.einsum("jka,jk->ja", axes, weights.reshape(-1, classes)[:columns]))


def _back(axes: Array, values: Array) -> Array:
    return np.asarray(np.einsum("jka,ja->jk", axes, values)).ravel()
