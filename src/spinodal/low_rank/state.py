"""What low-rank AMP carries from one step to the next."""

from typing import NamedTuple

from spinodal.core.jit import Array
from spinodal.low_rank.factors import Belief, Denoiser


class Side(NamedTuple):
    belief: Belief
    memory: Array
    """The estimate from which the field was made. It is damped as the field is."""

    def transformed(self, law: Denoiser, matrix: Array, order: int = 2) -> "Side":
        """Return the side that the estimate `memory @ matrix` would have given."""
        power = matrix ** (order - 1)  # a tensor has one column
        precision = power.T @ self.belief.precision @ power
        return Side(law.denoise(precision, self.belief.field @ power), self.memory @ matrix)


class State(NamedTuple):
    v: Side
    u: Side | None = None
    started: bool = True
    """False for the start, whose estimate comes from no field."""
    linear_steps: int | None = None
    """The steps that are left to the spectral start. None once the prior's denoiser has taken over."""

    @property
    def estimate(self) -> Array:
        return self.v.belief.mean

    @property
    def has_beliefs(self) -> bool:
        """Whether the estimate is a posterior mean."""
        return self.started and self.linear_steps is None
