"""Parisi's solution of the SK model: its free energy, and the overlap q(x).

The functional is convex in x(q), so on fixed cells of q it has one minimum. Cells on which x rises are
then halved, until that no longer matters to the free energy or to q(x).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import LinearConstraint, minimize

from spinodal.core.jit import Array
from spinodal.sk import theory
from spinodal.sk.functional import Functional

_MOST_HALVINGS = 16
_CELL_RATIO = 1.7
"""Of the first cells' distances from 1 + 1 / beta^2."""
_COLD_SLOPE = 0.64
"""At low temperature beta x(q) is near this over sqrt(1 - q). It serves as a first guess."""
_STEEPEST = 4.0
"""A bound on beta x sqrt(1 - q), of which the solution reaches a third. The quadrature needs one."""
_CELL_ERROR = 2e-7
"""The estimated error in the free energy above which a cell is halved."""
_WIDEST = 0.03
"""The width above which a cell is halved wherever x rises, for the sake of q(x)."""
_CLOSE = 0.12
"""The distance of new edges from a plateau, relative to the cell that held it."""
_NO_WEIGHT = 1e-4
"""A rise of beta x that counts as none."""
_VALUE_UNIT = 1e-3
"""The optimiser counts P in this unit."""
_ROUGH_GAIN = 1e-10
"""In P: the gain of a step at which the optimiser stops, while the cells are still being chosen."""
_LEAST_GAIN = 1e-13
"""The same at the end. The functional is so flat that q(x) needs it, though the free energy does not."""


@dataclass(frozen=True)
class Solution:
    free_energy: float
    overlaps: Array
    """The values that the overlap of two replicas takes, in rising order."""
    weights: Array
    """Their probabilities."""
    converged: bool = True

    def overlap_at(self, x: Array) -> Array:
        """Return q(x): the overlap below which two replicas lie with the probability x.

        The least and the greatest overlap are true plateaus. Steps between them stand for a smooth rise.
        """
        overlaps = self.overlaps
        if (
            overlaps.size == 2 and overlaps[0] == 0
        ):  # just below the critical point, q(x) is one ramp
            return np.interp(x, [0, 2 * self.weights[0]], overlaps)
        if overlaps.size < 3:
            return overlaps[np.minimum(np.cumsum(self.weights).searchsorted(x), overlaps.size - 1)]
        # Midway between two overlaps, x is the weight of all below. The plateaus are met at the slope
        # of the rise beside them.
        knots = np.cumsum(self.weights)[:-1]
        middles = (overlaps[1:] + overlaps[:-1]) / 2
        slopes = np.diff(knots) / np.diff(middles)
        first = max(knots[0] - slopes[0] * (middles[0] - overlaps[0]), 0)
        last = min(knots[-1] + slopes[-1] * (overlaps[-1] - middles[-1]), 1)
        return np.interp(x, np.r_[first, knots, last], np.r_[overlaps[0], middles, overlaps[-1]])


def _first_edges(beta: float, overlap: float) -> Array:
    """Return cells that narrow towards q = 1, with the replica-symmetric overlap among their edges."""
    far = 1 + beta**-2
    count = math.ceil(math.log(far * beta**2) / math.log(_CELL_RATIO))
    inner = far - np.geomspace(far, beta**-2, count + 1)[1:-1]
    return np.unique([0.0, *inner, overlap, 1.0])


def _minimise(
    beta: float, field: float, edges: Array, guess: Array, least_gain: float
) -> tuple[float, Array]:
    """Return the least P on some cells, and m there."""
    functional = Functional(beta, field, edges)
    distance = np.sqrt(1 - edges[1:] + beta**-2)
    unit = np.sqrt(_VALUE_UNIT * distance) / np.diff(edges)

    def scaled(point: Array) -> tuple[float, Array]:
        value, gradient = functional(point * unit)
        return value / _VALUE_UNIT, gradient * unit / _VALUE_UNIT

    rises = np.diff(np.diag(unit), axis=0) / unit[1:, None]
    most = np.minimum(beta, _STEEPEST / distance)
    found = minimize(
        scaled,
        np.minimum(guess, most) / unit,
        jac=True,
        method="SLSQP",
        bounds=np.c_[np.zeros(unit.size), most / unit],
        constraints=LinearConstraint(rises, lb=0),
        options={"ftol": least_gain / _VALUE_UNIT, "maxiter": 400},
    )
    slopes = np.maximum.accumulate(np.clip(found.x * unit, 0, most))
    return functional(slopes)[0], slopes


def _jumps(beta: float, slopes: Array) -> Array:
    """Return the rise of m at each edge: beta times the weight of that overlap."""
    return np.diff(slopes, prepend=0, append=beta)


def _new_edges(beta: float, edges: Array, slopes: Array) -> Array:
    """Return the middles of the cells that are too wide for the free energy or for q(x)."""
    jumps = _jumps(beta, slopes)
    rise = np.maximum(jumps[:-1], jumps[1:])
    widths = np.diff(edges)
    error = rise**2 * widths**3 / (24 * np.sqrt(1 - edges[:-1]))
    coarse = (error > _CELL_ERROR) | ((rise > _NO_WEIGHT) & (widths > _WIDEST))
    return (edges[:-1] + widths / 2)[coarse]


def _plateau_cells(field: float, jumps: Array) -> NDArray[np.int64]:
    """Return the cells whose two edges share the least or the greatest overlap between them."""
    used = np.flatnonzero(jumps > _NO_WEIGHT)
    cells = [used[-1] - 1, used[0]] if field else [used[-1] - 1]  # without a field, q(0) = 0
    return np.unique([cell for cell in cells if cell in used and cell + 1 in used]).astype(int)


def _around_plateaus(field: float, edges: Array, jumps: Array) -> Array:
    """Return edges close on both sides of each plateau, which lies at its two edges' centre of weight."""
    cells = _plateau_cells(field, jumps)
    share = jumps[cells + 1] / (jumps[cells] + jumps[cells + 1])
    shares = share[:, None] + [-_CLOSE, _CLOSE]
    new = edges[cells, None] + shares * np.diff(edges)[cells, None]
    return new[np.abs(shares - 0.5) < 0.5 - _CLOSE / 2]


def _overlap_law(field: float, edges: Array, jumps: Array) -> tuple[Array, Array]:
    """Return the overlaps and their weights, with each plateau as one."""
    weights = np.where(jumps > _NO_WEIGHT, jumps, 0)
    moments = weights * edges
    for cell in _plateau_cells(field, jumps):
        for values in (weights, moments):
            values[cell + 1] += values[cell]
            values[cell] = 0
    used = weights > 0
    return moments[used] / weights[used], weights[used] / weights.sum()


def solve(beta: float, field: float) -> Solution:
    """Return Parisi's solution, which is the replica-symmetric one where that is stable.

    Examples
    --------
    >>> round(solve(beta=2.0, field=0.0).free_energy, 5)
    -0.79118
    """
    symmetric = theory.solve(beta, field)
    if symmetric.at_parameter <= 1:
        return Solution(symmetric.free_energy, np.array([symmetric.overlap]), np.ones(1))
    edges = _first_edges(beta, symmetric.overlap)
    middles = (edges[1:] + edges[:-1]) / 2
    slopes = _COLD_SLOPE * middles / np.sqrt(1 - middles)

    def on_finer_cells(new: Array, least_gain: float) -> tuple[Array, float, Array]:
        finer = np.union1d(edges, new)
        guess = slopes[edges.searchsorted(finer[:-1], "right") - 1]
        return finer, *_minimise(beta, field, finer, guess, least_gain)

    new = np.empty(0)
    for _ in range(_MOST_HALVINGS):
        edges, value, slopes = on_finer_cells(new, _ROUGH_GAIN)
        new = _new_edges(beta, edges, slopes)
        if not new.size:
            break
    for gain in (_ROUGH_GAIN, _LEAST_GAIN):
        close = _around_plateaus(field, edges, _jumps(beta, slopes))
        edges, value, slopes = on_finer_cells(close, gain)
    # Both are lower bounds, and next to the line they differ by less than the quadrature's error.
    free_energy = max(-value, symmetric.free_energy)
    law = _overlap_law(field, edges, _jumps(beta, slopes))
    return Solution(free_energy, *law, converged=not new.size)
