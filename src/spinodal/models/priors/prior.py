"""What every prior provides."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from spinodal.core.jit import Array
from spinodal.core.options import Options
from spinodal.models.limits import ERROR_LADDER, limiting_fraction
from spinodal.models.model import Model

_ALL_RESOLVED = 1e4  # an snr, times the finest scale, that tells any two atoms apart to rounding


class PriorAverages(NamedTuple):
    """The rows of `Prior.averages` at one signal-to-noise ratio."""

    overlap: float
    mse: float
    information: float


class Prior(Model):
    """The law of one weight w, known through ln Z(A, B) = ln E exp(B w - A w^2 / 2)."""

    other_names: ClassVar[Mapping[str, str]] = {
        "rademacher": "Weights of +1 or -1 are the prior 'binary'."
    }
    separable: ClassVar[bool] = True
    """Whether the weights are independent. A prior whose weights are not is refused under every key
    that its holder doesn't list in the class variable `non_separable_keys`."""

    def refusal(self) -> str:
        """Say why a prior that isn't separable can't stand for one that is."""
        return (
            f"the prior '{self.name}' ties its weights together, and only independent ones are "
            "taken here. It can be the teacher's prior in glm_theory and glm_amp."
        )

    def _check_holder(self, holder: type[Options], key: str) -> None:
        if not (self.separable or key in getattr(holder, "non_separable_keys", ())):
            raise ValueError(f"{key}: {self.refusal()}")

    @abstractmethod
    def moments(self) -> tuple[float, float]:
        """Return the mean and the variance."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, size: int) -> Array:
        """Draw independent weights."""

    @abstractmethod
    def posterior(self, precision: float, field: Array) -> Array:
        """Return the rows ln Z, posterior mean and posterior variance at A = precision, B = field."""

    @abstractmethod
    def averages(self, snr: Array) -> Array:
        """Return the rows overlap, mean square error and mutual information.

        They describe the estimation of w from sqrt(snr) w + N(0, 1), for snr > 0. The first two add
        up to E w^2, but each keeps its own relative accuracy.
        """

    @abstractmethod
    def scales(self) -> tuple[float, float]:
        """Return the squares of the finest and the coarsest length in the law."""

    def averages_at(self, snr: float) -> PriorAverages:
        """Return `averages` at one signal-to-noise ratio, by name."""
        return PriorAverages(*np.ravel(self.averages(np.array([snr], float))).tolist())

    def path(self, position: Array) -> Array:
        """Return ln snr and the rows of `averages` along a path that passes through all their values.

        The position is ln snr, unless tied weights have several states at one snr.
        """
        return np.vstack([position, self.averages(np.exp(position))])

    def path_folds(self) -> bool:
        """Say whether the snr falls anywhere along `path`."""
        return False

    def susceptibility(self) -> float:
        """Return the slope of the overlap at snr = 0 over the squared variance, for a mean of zero."""
        return 1.0

    def locks(self) -> bool:
        """Say whether zero error is stable at every snr, because the weights pin each other down."""
        return False

    def is_symmetric(self) -> bool:
        """Say whether w and -w have the same law, to rounding. A mean of zero is not enough."""
        finest, coarsest = self.scales()
        w = np.sqrt(coarsest) * np.linspace(0, 4, 41)
        for precision in (1 / coarsest, 10 / finest):
            (_, right, _), (_, left, _) = (
                self.posterior(precision, precision * at) for at in (w, -w)
            )
            if not np.allclose(right, -left, rtol=1e-10, atol=1e-10 * w[-1]):
                return False
        return True

    def continuous_fraction(self) -> float:
        """Return the probability that is not in atoms. By default, the limit of snr times the error."""
        snr = 1 / (ERROR_LADDER * self.scales()[0])
        with np.errstate(all="ignore"):
            _, mse, _ = self.averages(snr)
        return limiting_fraction(snr * mse, f"Define {type(self).__name__}.continuous_fraction().")

    def entropy(self) -> float:
        """Return the Shannon entropy in nats, infinite unless the law is discrete."""
        if self.continuous_fraction():
            return np.inf
        return self.averages_at(_ALL_RESOLVED / self.scales()[0]).information

    def second_moment(self) -> float:
        mean, variance = self.moments()
        return mean**2 + variance
