"""The default prior: zero, or a Gaussian of one of many widths, in proportions that are learnt.

The widths form a fixed geometric ladder, as in adaptive shrinkage (Stephens, Biostatistics 18, 275), so
one strong predictor doesn't set the scale of the weak ones. The proportions have a Dirichlet prior,
which counts as a few imagined weights that are spread over all plausible widths. Each weight's own
prior comes from those and from the *other* weights. So no weight vouches for itself, and a few weights
can't make the prior certain that the next one is small.

That is half of the prior. The other half says that all weights have one width, as in ridge regression,
and the posterior averages over both halves and over that width.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from spinodal.core.jit import Array
from spinodal.estimators.cavities import Tilted
from spinodal.models.priors.mixture import Mixture

_RATIO = 3.0  # between neighbouring variances
_WIDTHS = 50  # which span 23 decades of variance
_IMAGINED_ZEROS = 0.25
# More imagined weights make the intervals safer, but each uses up a sample as a real one does.
_IMAGINED_IF_WIDE = 2.5
_IMAGINED_IF_TALL = 10.0
_VISIBLE = 5.0  # variance, over a cavity's, below which the imagined weights thin out
_FINEST = 1e-2  # of that: a narrower component can't be told from zero
_NEWTON_STEPS = 40
_NEGLIGIBLE = 1e-9  # nats


def _proportions(likelihoods: Array, imagined: Array, start: Array) -> Array:
    """Maximise sum ln(likelihoods @ x) + imagined @ ln x over probabilities x. It is concave."""
    total = len(likelihoods) + imagined.sum()

    def value(x: Array) -> float:
        return float(np.log(likelihoods @ x).sum() + imagined @ np.log(x))

    x = start
    for _ in range(_NEWTON_STEPS):
        # A step of expectation maximisation never loses, and wakes a component that was near zero.
        x = (x * ((1 / (likelihoods @ x)) @ likelihoods) + imagined) / total
        shares = likelihoods * x / (likelihoods @ x)[:, None]
        slope = shares.sum(axis=0) + imagined - total * x  # in relative changes of x
        barrier = imagined + np.maximum(-slope, 0.0)
        step = np.linalg.solve(shares.T @ shares + np.diag(barrier), slope)
        here = value(x)
        for length in (1.0, 0.3, 0.1, 0.01):
            trial = x * np.maximum(1 + length * step, 0.1)
            if value(trial / trial.sum()) >= here:
                x = trial / trial.sum()
                break
        if slope @ step < _NEGLIGIBLE:
            break
    return x


def _past_stirling(x: Array) -> float:
    return float(np.sum(gammaln(x) - (x - 0.5) * np.log(x) + x))


def _log_evidence(likelihoods: Array, imagined: Array, best: Array) -> float:
    """Integrate the proportions out, by Laplace's method about the `best` ones.

    The terms past Stirling's make it exact if each weight's component is certain.
    """
    chances = likelihoods @ best
    shares = likelihoods * best / chances[:, None]
    overlaps = shares.T @ shares
    peak = np.log(chances).sum() + imagined @ np.log(best * imagined.sum() / imagined)
    narrowing = np.linalg.slogdet(overlaps + np.diag(imagined))[1] - np.log(imagined).sum()
    narrowing -= math.log1p(len(shares) / imagined.sum())
    exact = _past_stirling(imagined + overlaps.diagonal()) - _past_stirling(imagined)
    exact -= _past_stirling(imagined.sum() + len(shares)) - _past_stirling(imagined.sum())
    return float(peak - narrowing / 2 + exact)


class _Judged(NamedTuple):
    """What the cavities say of the components that are in use."""

    used: NDArray[np.bool_]
    imagined: Array
    likelihoods: Array
    """Over (weight, component), up to a factor for each weight."""
    best: Array
    """The likeliest proportions, if the weights have several widths."""
    beliefs: Array
    """The probabilities that they have several, and then that all have each width but zero."""
    log_evidence: float


def _by_group(values: Array) -> Array:
    """Lay values out over (group, member, 1). The weights of a group, if any, share their component."""
    return values.reshape(len(values), -1, 1)


def _believed(judged: _Judged, several: Array) -> Array:
    """Average the components' shares, which are `several` if the weights have several widths."""
    return np.asarray(judged.beliefs[0] * several + np.append(0.0, judged.beliefs[1:]))


@dataclass(frozen=True)
class ScaleMixture:
    """The prior of weights that are `scale` times the coefficients of standardised columns."""

    scale: float
    largest: float
    """The variance of the widest component. If classes are separable, nothing else bounds the weights."""
    others: float
    """The number of imagined weights that are not zero."""
    proportions: Array

    @classmethod
    def of(cls, scale: float, largest: float, typical: float, alpha: float) -> Self:
        """Start as nearly a Gaussian of the variance `typical`, for `alpha` samples a weight."""
        others = float(np.interp(1 / alpha, [0, 1], [_IMAGINED_IF_TALL, _IMAGINED_IF_WIDE]))
        blank = cls(scale, largest, others, np.empty(0))
        ratios = np.maximum(blank.variances, blank.variances[1]) / typical
        nearness = 1 / (ratios + 1 / ratios) ** 3
        return replace(blank, proportions=nearness / nearness.sum())

    @property
    def variances(self) -> Array:
        return np.append(0.0, self.largest * _RATIO ** np.arange(1 - _WIDTHS, 1))

    @property
    def prior(self) -> Mixture:
        """The law of a standardised coefficient. In the labels' units, it may be past any check."""
        kept = self.proportions > np.finfo(float).eps
        return Mixture.model_construct(
            probabilities=tuple(self.proportions[kept].tolist()),
            means=(0.0,) * int(kept.sum()),
            variances=tuple((self.variances[kept] / self.scale**2).tolist()),
        )

    def _imagined(self, precision: Array) -> Array:
        """Spread the imagined weights evenly in log-width, from a standard error to the largest."""
        variances = self.variances[1:]
        least = np.clip(_VISIBLE / precision.mean(), variances[0], self.largest / _RATIO**3)
        rise = np.maximum(variances / least - _FINEST, 0.0) ** 2
        density = rise / (1 + rise) / (1 + (_RATIO * variances / self.largest) ** 2)
        return np.append(_IMAGINED_ZEROS, self.others * density / density.sum())

    def _judged(self, precision: Array, field: Array) -> _Judged:
        imagined = self._imagined(precision)
        used = imagined > 0
        imagined = imagined[used]
        shrink = 1 / (1 + _by_group(precision) * self.variances[used])
        logs = (np.log(shrink) - _by_group(field**2 / precision) * shrink).sum(axis=1) / 2
        top = logs.max(axis=1, keepdims=True)
        logs -= top
        likelihoods = np.exp(logs)
        best = _proportions(likelihoods, imagined, self.proportions[used] + np.finfo(float).eps)
        one_width = np.log(imagined[1:] / self.others) + logs[:, 1:].sum(axis=0)
        odds = np.append(_log_evidence(likelihoods, imagined, best), one_width)
        total = float(np.logaddexp.reduce(odds))
        beliefs = np.exp(odds - total)
        return _Judged(used, imagined, likelihoods, best, beliefs, total + top.sum() - math.log(2))

    def _moved(self, judged: _Judged, keep: float) -> Self:
        proportions = keep * self.proportions
        proportions[judged.used] += (1 - keep) * _believed(judged, judged.best)
        return replace(self, proportions=proportions)

    def learnt(self, precision: Array, field: Array, keep: float) -> Self:
        """Move the proportions towards those that the cavities (A, B) suggest."""
        return self._moved(self._judged(precision, field), keep)

    def update(self, precision: Array, field: Array, keep: float) -> tuple[Self, Tilted]:
        """Learn the proportions, and return each weight's posterior under the others' prior."""
        judged = self._judged(precision, field)
        shares = judged.likelihoods * judged.best
        shares /= shares.sum(axis=1, keepdims=True)
        others = np.maximum(shares.sum(axis=0) - shares, 0.0)
        shares = judged.likelihoods * (judged.imagined + others)
        shares = _believed(judged, shares / shares.sum(axis=1, keepdims=True))
        variances = self.variances[judged.used]
        # A component's variance, and its mean over B.
        each = variances / (1 + _by_group(precision) * variances)
        average = each @ shares[:, :, None]
        scatter = (_by_group(field) * (each - average)) ** 2 @ shares[:, :, None]
        mean = field * average.reshape(field.shape)
        variance = (average + scatter).reshape(field.shape)
        squares = mean**2 + variance
        reach = np.maximum(squares, squares.mean())
        return self._moved(judged, 0.0), Tilted(mean, variance, reach)

    def log_evidence(self, precision: Array, field: Array) -> float:
        """Return ln E exp(-sum A (w - B / A)^2 / 2) over the weights and the proportions."""
        return self._judged(precision, field).log_evidence

    def log_odds(self, precision: Array, field: Array) -> float:
        """Return ln of the evidence of -B over that of B. The prior is symmetric."""
        return 0.0

    @property
    def settled(self) -> bool:
        return True
