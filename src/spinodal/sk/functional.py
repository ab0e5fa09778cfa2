"""Parisi's functional for the SK model, with its gradient.

The order parameter is a rising step function x(q) on cells 0 = q_0 < ... < q_K = 1. With m = beta x,

    f_K(y) = ln(2 cosh beta y) / beta
    f_i(y) = ln E exp(m_i f_(i+1)(y + sqrt(q_(i+1) - q_i) z)) / m_i
    P      = f_0(field) - sum_i m_i (q_(i+1)^2 - q_i^2) / 4.

Any x gives the lower bound -P on the free energy, and the least P gives the free energy itself. P is
convex in x. Each f is even, and is kept at nodes y = sinh(t) / beta, which follow its bend at any
temperature.
"""

import math

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray

from spinodal.core.jit import Array, jit

_NODE_STEP = 0.12  # in t
_REACH = 8.0
"""Standard deviations of y beyond the field. From there on f has the slope 1."""
_STENCIL = 8
_NORMAL_NODES = 16
_TINY_TILT = 1e-7
"""The product of m and a step's standard deviation, below which two cumulants give the average."""


@jit
def _stencils(nodes: Array, points: Array) -> tuple[NDArray[np.int64], Array]:
    """Return the nodes and Lagrange's weights that interpolate an even function at points >= 0."""
    last = nodes.size - 1
    which = np.empty((points.size, _STENCIL), np.int64)
    weights = np.empty((points.size, _STENCIL))
    at = np.empty(_STENCIL)
    for point in range(points.size):
        y = min(points[point], nodes[last])
        first = min(np.searchsorted(nodes, y) - _STENCIL // 2, last + 1 - _STENCIL)
        for a in range(_STENCIL):
            which[point, a] = abs(first + a)
            at[a] = math.copysign(nodes[abs(first + a)], first + a)
        for a in range(_STENCIL):
            above = 1.0
            below = 1.0
            for b in range(_STENCIL):
                if b != a:
                    above *= y - at[b]
                    below *= at[a] - at[b]
            weights[point, a] = above / below
    return which, weights


@jit
def _average(
    values: Array, normal: Array, m: float, std: float, tilted: Array
) -> tuple[float, float]:
    """Return ln E exp(m v) / m and its derivative in m. `tilted` gets its derivatives in v."""
    mean = 0.0
    for z in range(normal.size):
        mean += normal[z] * values[z]
    excess = 0.0
    variance = 0.0
    for z in range(normal.size):
        gain = math.expm1(m * (values[z] - mean))
        excess += normal[z] * gain
        variance += normal[z] * (values[z] - mean) ** 2
        tilted[z] = normal[z] * (1 + gain)
    shift = 0.0
    for z in range(normal.size):
        tilted[z] /= 1 + excess
        shift += tilted[z] * (values[z] - mean)
    if abs(m) * std < _TINY_TILT:
        return mean + m * variance / 2, variance / 2
    rise = math.log1p(excess) / m
    return mean + rise, (shift - rise) / m


@jit(reorder=True)
def _descend(
    top: Array,
    slopes: Array,
    stds: Array,
    which: NDArray[np.int64],
    weights: Array,
    beyond: Array,
    normal: Array,
) -> tuple[float, Array]:
    """Return f_0 at the field, and its gradient in m, which `slopes` holds.

    The stencils are over (cell, node, z). The first cell has the field in the place of its first node.
    """
    cells, count, _ = beyond.shape
    tilted = np.empty(beyond.shape)
    by_slope = np.empty((cells, count))
    values = np.empty(normal.size)
    f = top
    for i in range(cells - 1, -1, -1):
        lower = np.empty(count)
        for j in range(count if i else 1):
            for z in range(normal.size):
                total = beyond[i, j, z]
                for a in range(_STENCIL):
                    total += weights[i, j, z, a] * f[which[i, j, z, a]]
                values[z] = total
            lower[j], by_slope[i, j] = _average(values, normal, slopes[i], stds[i], tilted[i, j])
        f = lower

    # The law of y flows back up through the same averages.
    gradient = np.zeros(cells)
    law = np.ones(1)
    for i in range(cells):
        upper = np.zeros(count)
        for j in range(law.size):
            gradient[i] += law[j] * by_slope[i, j]
            for z in range(normal.size):
                share = law[j] * tilted[i, j, z]
                for a in range(_STENCIL):
                    upper[which[i, j, z, a]] += share * weights[i, j, z, a]
        law = upper
    return f[0], gradient


class Functional:
    """P on given cells, as a function of m on each.

    A cell must be no wider than its distance from 1 + 1 / beta^2, so that f is smooth over one step.
    """

    def __init__(self, beta: float, field: float, edges: Array) -> None:
        end = math.asinh(beta * (abs(field) + _REACH))
        nodes = np.sinh(np.arange(0, end + _NODE_STEP, _NODE_STEP)) / beta
        z, normal = hermegauss(_NORMAL_NODES)
        self._normal = normal / normal.sum()
        self._stds = np.sqrt(np.diff(edges))
        starts = np.tile(nodes, (self._stds.size, 1))
        starts[0, 0] = field
        points = np.abs(starts[:, :, None] + self._stds[:, None, None] * z)
        which, weights = _stencils(nodes, points.ravel())
        self._which = which.reshape(*points.shape, _STENCIL)
        self._weights = weights.reshape(*points.shape, _STENCIL)
        self._beyond = np.maximum(points - nodes[-1], 0)
        self._top = np.logaddexp(beta * nodes, -beta * nodes) / beta
        self._costs = np.diff(edges**2) / 4

    def __call__(self, slopes: Array) -> tuple[float, Array]:
        """Return P and its gradient at m = `slopes`."""
        value, gradient = _descend(
            self._top, slopes, self._stds, self._which, self._weights, self._beyond, self._normal
        )
        return value - float(self._costs @ slopes), gradient - self._costs
