"""What every spectrum provides.

The matrix is M = U S O^T, n by p, with generic U and O. The p eigenvalues l of M^T M, zeros included, have
the mean alpha = n / p. All that the theory needs of them is one function (Takahashi and Kabashima, 2020)::

    r(u, alpha) = u / (t (1 - u) (alpha - u)),    where u = E[t l / (1 + t l)] defines t.

It is the error of a sample's field over that of a weight, and 1 for independent entries.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy.special import xlog1py

from spinodal.core.data_files import found_path
from spinodal.core.jit import Array
from spinodal.models.model import Model

BELOW_ONE = 1 - 2**-52


class Spectrum(Model):
    """The law of the singular values of a matrix whose singular vectors are generic."""

    other_names: ClassVar[Mapping[str, str]] = {
        "unitary": "A unitary matrix is 'spectrum: orthogonal' with 'field: complex'.",
        "iid": "Independent entries have the spectrum 'gaussian'.",
    }
    independent: ClassVar[bool] = False
    """True for independent entries, where r = 1 and plain AMP applies."""

    @classmethod
    def choose(cls, entry: Mapping[str, Any], folder: Path) -> tuple[type[Model], dict[str, Any]]:
        """Read `{path: FILE}` as the member `file`, and make its path absolute."""
        if "path" in entry:
            if not isinstance(entry["path"], str | Path):
                raise ValueError(
                    "takes one path. To compare files, list them: [{path: FILE}, ...]."
                )
            path = found_path(entry["path"], entry.get("sha256"), folder)
            entry = {"name": "file", **entry, "path": path}
        return super().choose(entry, folder)

    @abstractmethod
    def log_ratio(self, u: Array, alpha: Array) -> Array:
        """Return ln r, with its relative accuracy as u vanishes. The arguments broadcast."""

    @abstractmethod
    def integral(self, u: Array, alpha: Array) -> tuple[Array, Array]:
        """Return the integral of ln r from 0 to u, and its derivative in alpha."""

    @abstractmethod
    def alpha_with_spread(self, spread: float, slope: float = 0.0) -> float:
        """Return the least alpha past which E l^2 / alpha - 1 + slope alpha exceeds `spread`."""

    @abstractmethod
    def singular_values(self, n: int, p: int) -> Array:
        """Return min(n, p) quantiles of the law. Their squares add up to n."""

    def column_squares(self) -> Array | None:
        """Return the squared scale of each column, with a mean of 1, if the columns differ in that."""
        return None

    def equalised(self) -> "Spectrum":
        """Return the spectrum that is left when every column is brought to the same scale."""
        return self

    def is_resolved(self) -> bool:
        """Say whether the singular values can be used as they are, without `equalised`."""
        return True

    def rank(self) -> float:
        """Return the greatest rank per weight that any number of samples gives."""
        return 1.0

    def draw(self, rng: np.random.Generator, n: int, p: int, dtype: type) -> Array | None:
        """Draw a matrix. With the default, None, `singular_values` get uniformly random vectors."""
        return None

    def draw_entries(self, n: int, p: int) -> float:
        """Count the numbers that `draw` holds beside the matrix."""
        return 0.0


def log_complement(x: Array) -> Array:
    """Return ln(1 - x), which stays finite where x has rounded to 1."""
    return np.log1p(-np.minimum(x, BELOW_ONE))


def complement_integral(x: Array) -> Array:
    """Return the integral of ln(1 - x) from 0."""
    x = np.minimum(x, 1.0)
    return np.asarray(-xlog1py(1 - x, -x) - x)


def normalised(values: Array, n: int) -> Array:
    """Scale singular values so that their squares add up to n."""
    return values * math.sqrt(n / float(values @ values))


def midpoints(count: int) -> Array:
    """Return the levels of so many quantiles."""
    return (np.arange(count) + 0.5) / count


def standard_normals(rng: np.random.Generator, shape: tuple[int, ...], dtype: type) -> Array:
    """Draw real or circular complex normals with E |x|^2 = 1."""
    if dtype is complex:
        return math.sqrt(0.5) * rng.standard_normal((*shape, 2)).view(complex)[..., 0]
    return rng.standard_normal(shape)
