"""The Gaussian posterior that the messages of the labels and of the weights give together.

The labels give a quadratic log-likelihood with the curvature M^T diag(tau) M, and each weight has a
message of precision G. Then the covariance is S = (G + M^T tau M)^-1, and a weight's cavity, which is
all that the data and the other weights say of it, has the precision A = 1 / S_ii - G.

The likelihood is expanded about an origin near the answer, so that each solve also corrects the
rounding of the one before. That matters with columns such as a year, its square and its cube.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpotrf, dtrtri

from spinodal.core.jit import Array
from spinodal.estimators.matrices import (
    Matrix,
    dense,
    gram,
    row_blocks,
    weighted_squares,
    whitened_squares,
)
from spinodal.glm.messages import Message

_JITTERS = 1e-15, 1e-13, 1e-11  # of the diagonal, for a matrix that is singular but for rounding
_ROUNDING = 1e-14  # of 1, in a difference from 1
VAGUEST = 1e-9
"""The least precision of a cavity, over that of its weight's message."""


def _solve(curvature: Array, diagonal: Array | float, vector: Array) -> tuple[Array, Array]:
    """Solve a positive system, and also return the inverse of its Cholesky factor."""
    for jitter in _JITTERS:
        system = curvature.copy().T  # LAPACK's order
        np.fill_diagonal(system, (1 + jitter) * curvature.diagonal() + diagonal)
        lower, failed = dpotrf(system, lower=1, overwrite_a=1)
        if not failed:
            solution = cho_solve((lower, True), vector, check_finite=False)
            return solution, dtrtri(lower, lower=1, overwrite_c=1)[0]
    raise np.linalg.LinAlgError("the posterior's precision is not positive")


@dataclass(frozen=True)
class Covariance:
    """L^T L, or for more weights than samples D - (L M D)^T (L M D). It is never larger than the data."""

    lower: Array
    diagonal: Array | None = None
    matrix: Matrix | None = None

    def along(self, rows: Matrix) -> Array:
        """Return the variance of each row's product with the weights."""
        if self.matrix is None or self.diagonal is None:
            return whitened_squares(rows, self.lower)
        blocks = (dense(rows[block]) * self.diagonal for block in row_blocks(*rows.shape))
        seen = [whitened_squares((self.matrix @ block.T).T, self.lower) for block in blocks]
        return np.maximum(weighted_squares(rows, self.diagonal) - np.concatenate(seen), 0.0)

    def by_class(self, classes: int, rows: Matrix | None = None) -> Array:
        """Return covariances over (row, class, class), of weights that run over (column, class).

        They are those of each row's fields, or without `rows` those of each column's weights.
        """
        factor = self.lower
        if self.matrix is not None and self.diagonal is not None:
            factor = (self.lower @ dense(self.matrix)) * self.diagonal
        by_column = factor.T.reshape(-1, classes, len(factor))
        if rows is None:
            products = by_column @ by_column.mT
        else:
            flat = by_column.reshape(len(by_column), -1)
            blocks = row_blocks(rows.shape[0], flat.shape[1])
            parts = ((rows[block] @ flat).reshape(-1, classes, len(factor)) for block in blocks)
            products = np.concatenate([part @ part.mT for part in parts])
        if self.diagonal is None:
            return np.asarray(products)
        own = self.diagonal.reshape(-1, classes)
        if rows is not None:
            own = np.column_stack([weighted_squares(rows, each) for each in own.T])
        return np.asarray(own[:, :, None] * np.eye(classes) - products)


class Joint(NamedTuple):
    mean: Array
    variances: Array
    """S_ii."""
    precision: Array
    """A."""
    score: Array
    """The slope of the log-likelihood at the mean. The cavity's field is B = A mean + score."""
    log_volume: float
    """Half of ln det S."""
    covariance: Covariance
    likelihood: "Tall | Wide"

    @property
    def field(self) -> Array:
        return self.precision * self.mean + self.score

    @property
    def freedom(self) -> float:
        """The number of weights that the data fix."""
        return float(self.precision @ self.variances)


@dataclass(frozen=True)
class Tall:
    """A quadratic log-likelihood, by its curvature and its slope at the origin."""

    curvature: Array
    origin: Array
    slope: Array

    def times(self, weights: Message) -> Joint:
        pull = self.slope + weights.precision * (weights.mean - self.origin)
        shift, lower = _solve(self.curvature, weights.precision, pull)
        mean = self.origin + shift
        variances = np.einsum("ij,ij->j", lower, lower)
        return Joint(
            mean,
            variances,
            np.maximum(1 / variances - weights.precision, VAGUEST * weights.precision),
            weights.precision * (mean - weights.mean),
            float(np.log(lower.diagonal()).sum()),
            Covariance(lower),
            self,
        )


@dataclass(frozen=True)
class Wide:
    """A quadratic log-likelihood of fewer samples than weights, for Woodbury's identity."""

    matrix: Matrix
    precisions: Array
    """tau."""
    origin: Array
    slopes: Array
    """In each sample's field, at the origin."""

    def times(self, weights: Message) -> Joint:
        diagonal = 1 / weights.precision
        scales = np.sqrt(self.precisions)
        kernel = scales[:, None] * gram(self.matrix.T, diagonal) * scales
        misfit = self.slopes / scales - scales * (self.matrix @ (weights.mean - self.origin))
        solution, lower = _solve(kernel, 1.0, misfit)
        score = self.matrix.T @ (scales * solution)
        covariance = Covariance(lower * scales, diagonal, self.matrix)
        seen = whitened_squares(self.matrix.T, covariance.lower)
        unseen = np.maximum(1 - diagonal * seen, _ROUNDING)
        return Joint(
            weights.mean + diagonal * score,
            diagonal * unseen,
            np.maximum(seen / unseen, VAGUEST**2 * weights.precision),
            score,
            float(np.log(diagonal).sum() / 2 + np.log(lower.diagonal()).sum()),
            covariance,
            self,
        )


def quadratic(matrix: Matrix, precisions: Array, origin: Array, slopes: Array) -> Tall | Wide:
    """Return the log-likelihood that has these precisions and slopes in the samples' fields."""
    if matrix.shape[0] < matrix.shape[1]:
        return Wide(matrix, precisions, origin, slopes)
    return Tall(gram(matrix, precisions), origin, matrix.T @ slopes)
