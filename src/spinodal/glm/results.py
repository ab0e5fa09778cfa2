"""What `glm.theory.Theory` returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spinodal.core.jit import Array


@dataclass(frozen=True)
class LearningCurve:
    """Results over (alpha, estimator), with estimators in the order bayes, amp, informed."""

    overlap: Array
    mse: Array
    gen_error: Array
    gen_mse: Array
    free_entropy: Array
    phase: NDArray[np.str_]


@dataclass(frozen=True)
class FixedPoints:
    """Points along the curve, in the order of increasing overlap."""

    alpha: Array
    overlap: Array
    free_entropy: Array
    stable: NDArray[np.bool_]
