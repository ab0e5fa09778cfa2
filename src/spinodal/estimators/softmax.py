"""Several classes, of which k has the probability exp(z_k) / sum exp(z), with one field for each.

The weights run over (column, class), and their Gaussian posterior couples them all. A sample's message is
a Gaussian in the K - 1 contrasts of its fields, since what all classes share has no effect.

The softmax has no closed Gaussian average, but that of two classes is known. So the averaged odds o_k of
each class k against y are combined as the plain odds would be, by Luce's rule::

    Z(y) = 1 / sum_k o_k

That is exact for two classes, and as the fields' variance vanishes. So the fit tends to that of maximum
likelihood as the samples grow. Unlike an average over sampled fields, it stays smooth when the classes
are separable and the variance is large.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import helmert
from scipy.special import log_softmax

from spinodal.core.jit import Array
from spinodal.estimators.gaussian import Joint, Tall, Wide
from spinodal.estimators.label_messages import Labels
from spinodal.estimators.matrices import dense
from spinodal.glm.factors import label_posterior
from spinodal.models.channels.logistic import Logistic

_FLATTEST = 1e-10  # curvature of a message, in log-odds
_LEAST_VARIANCE = 1e-12  # of log-odds
_MOST_TAKEN = 0.9  # share of a cavity's variance that one label may take away


def _log_odds(leads: Array, variances: Array) -> Array:
    """Return ln(E sigmoid(d) / E sigmoid(-d)) for Gaussian leads d, and its two derivatives."""
    field = leads.ravel(), np.maximum(variances, _LEAST_VARIANCE).ravel()
    ones = np.ones(leads.size)
    wins, losses = (label_posterior(Logistic(), sign * ones, *field) for sign in (1, -1))
    return np.reshape(wins - losses, (3, *leads.shape))


def _times(matrices: Array, vectors: Array) -> Array:
    return np.asarray(np.einsum("ikj,ij->ik", matrices, vectors))


class _Local(NamedTuple):
    """ln Z of each sample, with its slope and its curvature in the contrasts."""

    log_z: Array
    slopes: Array
    curvatures: Array


class _Cavity(NamedTuple):
    omega: Array
    covariances: Array
    log_overlaps: Array
    """What the cavity's own normalisation adds to the log evidence."""


@dataclass(frozen=True)
class SoftmaxLabels(Labels):
    """The labels are rows of indicators, over (sample, class)."""

    channel: Logistic
    curvatures: Array
    slopes: Array
    """Of one count of each sample's message, in its contrasts, at the origin."""

    @property
    def classes(self) -> int:
        return int(self.data.labels.shape[1])

    @cached_property
    def _basis(self) -> Array:
        """Over (contrast, class), with orthonormal rows."""
        return np.asarray(helmert(self.classes))

    def _contrasts(self, weights: Array) -> Array:
        return self.data.matrix @ (weights.reshape(-1, self.classes) @ self._basis.T)

    @cached_property
    def likelihood(self) -> Tall | Wide:
        matrix = dense(self.data.matrix)
        n, p = matrix.shape
        floored = self.curvatures + _FLATTEST * np.eye(self.classes - 1)
        curvatures = self.data.counts[:, None, None] * floored
        slopes = self.data.counts[:, None] * self.slopes
        if n < p:  # each sample becomes K - 1 independent measurements, of unit precision
            roots = np.linalg.cholesky(curvatures)
            rows = np.einsum("ij,imk->imjk", matrix, roots.mT @ self._basis)
            pulls = np.linalg.solve(roots, slopes[:, :, None]).ravel()
            return Wide(rows.reshape(pulls.size, -1), np.ones(pulls.size), self.origin, pulls)
        by_class = self._basis.T @ curvatures @ self._basis
        blocks = np.empty((p, self.classes, p, self.classes))
        for k, j in zip(*np.tril_indices(self.classes), strict=True):
            blocks[:, k, :, j] = (matrix.T * by_class[:, k, j]) @ matrix
            blocks[:, j, :, k] = blocks[:, k, :, j]
        slope = matrix.T @ slopes @ self._basis
        return Tall(blocks.reshape(slope.size, -1), self.origin, slope.ravel())

    def _local(self, omega: Array, covariances: Array | None = None) -> _Local:
        basis = self.channel.gain * self._basis
        labels = self.data.labels
        # How each class's lead over the label's class depends on the contrasts.
        leads = basis.T - (labels @ basis.T)[:, None, :]
        odds = _times(leads, omega)
        bends = np.zeros_like(odds)
        rises = leads
        if covariances is not None:
            odds, gains, bends = _log_odds(odds, (leads @ covariances * leads).sum(axis=2))
            rises = gains[:, :, None] * leads
        logs = log_softmax(odds, axis=1)
        chances = np.exp(logs)
        slopes = -_times(rises.mT, chances)
        centred = rises + slopes[:, None, :]
        curvatures = centred.mT @ (centred * chances[:, :, None])
        curvatures += leads.mT @ (leads * (chances * bends)[:, :, None])
        return _Local((labels * logs).sum(axis=1), slopes, curvatures)

    def log_likelihood(self, weights: Array) -> float:
        logs = log_softmax(self.channel.gain * self._contrasts(weights) @ self._basis, axis=1)
        return float(self.data.counts @ (self.data.labels * logs).sum(axis=1))

    def expanded(self, weights: Array, freedom: float) -> Self:
        local = self._local(self._contrasts(weights))
        return replace(self, origin=weights, curvatures=local.curvatures, slopes=local.slopes)

    def _slopes_at(self, weights: Array) -> Array:
        return self.slopes - _times(self.curvatures, self._contrasts(weights - self.origin))

    def _left_out(self, joint: Joint) -> _Cavity:
        own = np.minimum(self.data.counts, 1.0)
        by_class = joint.covariance.by_class(self.classes, self.data.matrix)
        posterior = self._basis @ by_class @ self._basis.T
        kept = np.eye(self.classes - 1) - own[:, None, None] * posterior @ self.curvatures
        covariances = np.asarray(np.linalg.solve(kept, posterior), float)
        slopes = own[:, None] * self._slopes_at(joint.mean)
        pulls = _times(covariances, slopes)
        overlaps = ((slopes * pulls).sum(axis=1) - np.linalg.slogdet(kept)[1]) / 2
        return _Cavity(self._contrasts(joint.mean) - pulls, covariances, overlaps)

    def refined(self, joint: Joint, keep: float) -> Self:
        omega, covariances, _ = self._left_out(joint)
        _, g, bends = self._local(omega, covariances)
        sizes, axes = np.linalg.eigh(bends)
        bends = axes * np.maximum(sizes, 0.0)[:, None, :] @ axes.mT
        taken = bends @ covariances
        # No eigenvalue is above this norm. The approximate Z could take them past 1.
        square = taken @ taken
        most = np.abs(np.einsum("ikj,ijk->i", square, square)) ** (1 / 4)
        held = (_MOST_TAKEN / np.maximum(most, _MOST_TAKEN))[:, None, None]
        curvatures = np.linalg.solve(np.eye(self.classes - 1) - held * taken, held * bends)
        curvatures = (curvatures + curvatures.mT) / 2
        tilted = omega + _times(covariances, g)
        slopes = g + _times(curvatures, tilted - self._contrasts(joint.mean))
        return replace(
            self,
            origin=joint.mean,
            curvatures=(1 - keep) * curvatures + keep * self.curvatures,
            slopes=(1 - keep) * slopes + keep * self._slopes_at(joint.mean),
        )

    def log_evidence(self, joint: Joint) -> float:
        omega, covariances, overlaps = self._left_out(joint)
        counts = self.data.counts
        log_z = self._local(omega, covariances).log_z
        return float(counts @ log_z + np.maximum(counts, 1.0) @ overlaps)
