"""The user's samples, as the matrix that message passing works on."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from spinodal.core.jit import Array
from spinodal.core.seeds import generator
from spinodal.estimators.matrices import Matrix, Shifted

_PROBES = 16
_ROUNDING = 1e-14  # of a column's mean: a smaller spread is none
_SMALL = 2**20  # entries, up to which a sparse X is made dense
_FULL = 0.2  # share of non-zero entries, from which dense products are faster


class Samples(NamedTuple):
    inputs: Any
    """An array, or a sparse one in rows."""
    labels: Array
    counts: Array
    """How many times each sample was seen. It is positive, and need not be whole."""

    @classmethod
    def merged(cls, inputs: Any, labels: Array, counts: Array) -> Self:
        """Count equal samples as one, and sort them.

        So neither their order, nor whether they are repeated or weighted, changes a digit of the fit.
        """
        if not counts.all():
            inputs = inputs[counts > 0]
            labels = labels[counts > 0]
            counts = counts[counts > 0]
        size = math.prod(inputs.shape)
        if sparse.issparse(inputs) and (size <= _SMALL or inputs.nnz > _FULL * size):
            inputs = inputs.toarray()
        if sparse.issparse(inputs):
            inputs = sparse.csr_array(inputs)
            rows = sparse.hstack([inputs, sparse.csr_array(labels[:, None])], format="csr")
            rows.sum_duplicates()
            spans = map(slice, rows.indptr[:-1], rows.indptr[1:])
            texts = [rows.data[span].tobytes() + rows.indices[span].tobytes() for span in spans]
            keys = np.array(texts, dtype=object)
        else:
            rows = np.ascontiguousarray(np.column_stack([inputs, labels]))
            keys = rows.view(f"V{rows[0].nbytes}").ravel()
        order = np.argsort(keys)
        keys = keys[order]
        firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        kept = order[firsts]
        return cls(inputs[kept], labels[kept], np.add.reduceat(counts[order], firsts))


def _spreads(inputs: Any, centres: Array, shares: Array) -> Array:
    """Return the root mean square of each column about its centre."""
    if not sparse.issparse(inputs):
        deviations = inputs - centres
        return np.asarray(np.sqrt(np.einsum("ij,ij,i->j", deviations, deviations, shares)))
    entries = inputs.tocoo()

    def total(values: Any) -> Array:
        return np.bincount(entries.col, values, centres.size).astype(float)

    stored = total(shares[entries.row] * (entries.data - centres[entries.col]) ** 2)
    zeros = np.where(total(None) < shares.size, 1 - total(shares[entries.row]), 0.0)
    return np.asarray(np.sqrt(stored + np.maximum(zeros, 0.0) * centres**2))


@dataclass(frozen=True)
class Design:
    """Centres the columns if there is an intercept, and gives the rows a mean square norm of 1."""

    used: NDArray[np.bool_]
    """The columns that tell something: not those of zeros, nor constant ones beside an intercept."""
    centres: Array
    spreads: Array
    ones: bool
    """Whether a last column carries the intercept."""

    @classmethod
    def of(cls, samples: Samples, *, centred: bool, ones: bool) -> Self:
        inputs = samples.inputs
        shares = samples.counts / samples.counts.sum()
        highest = sparse.coo_array(inputs.max(axis=0)).toarray().ravel()
        lowest = sparse.coo_array(inputs.min(axis=0)).toarray().ravel()
        # The mean of many equal numbers is rounded, and may lie outside their range.
        centres = np.clip(shares @ inputs, lowest, highest) if centred else np.zeros(highest.size)
        with np.errstate(over="ignore", invalid="ignore"):
            spreads = _spreads(inputs, centres, shares)
        if not np.isfinite(spreads).all():
            raise ValueError("X has values whose squares overflow. Rescale its columns.")
        used = spreads > _ROUNDING * np.abs(centres)
        if not used.any():
            raise ValueError("every column of X is constant, so there is nothing to fit.")
        return cls(used, centres[used], spreads[used], ones)

    @property
    def root(self) -> float:
        """A weight is this times the coefficient of its standardised column."""
        return math.sqrt(self.spreads.size + self.ones)

    def matrix(self, inputs: Any) -> Matrix:
        inputs = inputs if self.used.all() else inputs[:, self.used]
        if sparse.issparse(inputs):
            return self._shifted(sparse.csr_array(inputs))
        matrix = np.full((len(inputs), self.spreads.size + self.ones), 1 / self.root)
        columns = matrix[:, : self.spreads.size]
        np.subtract(inputs, self.centres, out=columns)
        columns /= self.root * self.spreads
        return matrix

    def _shifted(self, inputs: Any) -> Shifted:
        # A column far from zero, such as a year, has few zeros to keep, and would cancel its digits.
        near = np.where(np.abs(self.centres) > self.spreads, 0.0, self.centres)
        ones = np.ones((inputs.shape[0], 1))
        inputs = inputs - sparse.csr_array(ones) @ sparse.csr_array([self.centres - near])
        units = self.root * self.spreads
        scaled = sparse.csr_array(inputs.multiply(1 / units))
        scaled.resize((len(ones), units.size + self.ones))
        shifts = np.append(near / units, [-1 / self.root] * self.ones)
        return Shifted(scaled, ones.ravel(), shifts)


def looks_independent(matrix: Array) -> bool:
    """Say whether a matrix has the row norms and the spectrum of one with independent entries.

    For those, the eigenvalues of the smaller Gram matrix have the relative variance min(n, p) / max(n, p).
    """
    norms = np.einsum("ij,ij->i", matrix, matrix)
    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
    long, short = tall.shape
    probes = generator("spectrum").standard_normal((short, _PROBES))
    deviations = tall.T @ (tall @ probes) * (short / norms.sum()) - probes
    variance = float(np.sum(deviations**2) / np.sum(probes**2))
    return bool(abs(variance - short / long) < 0.1 and norms.std() < 0.3 * norms.mean())
