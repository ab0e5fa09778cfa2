"""Seeded families of the awkward data that users bring, each with its true coefficients."""

from typing import NamedTuple

import numpy as np
from designs import design
from scipy.special import softmax

HELD_OUT = 2000


class Family(NamedTuple):
    channel: str
    """linear, outliers, poisson, logistic or softmax."""
    columns: str = "gaussian"
    truth: str = "dense"
    samples: tuple[int, int] = (60, 400)
    features: tuple[int, int] = (5, 30)
    intercept: tuple[float, float] = (-1.0, 1.0)

    @property
    def tall(self):
        return self.samples[0] > self.features[1]


WIDE = {"samples": (40, 70), "features": (80, 160)}
MANY = {"samples": (600, 1500), "features": (4, 12)}
FAMILIES = {
    "tall": Family("linear"),
    "few_samples": Family("linear", samples=(14, 25), features=(3, 8)),
    "sparse": Family("linear", truth="sparse"),
    "one_strong": Family("linear", truth="one_strong"),
    "wide_dense": Family("linear", **WIDE),
    "wide_sparse": Family("linear", truth="few", **WIDE),
    "wide_collinear": Family("linear", "correlated", "few", **WIDE),
    "collinear": Family("linear", "correlated"),
    "collinear_sparse": Family("linear", "correlated", "sparse"),
    "polynomial": Family("linear", "years", "differences", features=(3, 8)),
    "dummies": Family("linear", "dummies"),
    "any_unit": Family("linear", "any_unit", "sparse"),
    "outliers": Family("outliers", intercept=(-100, 100)),
    "outliers_collinear": Family("outliers", "years", "differences", features=(3, 8)),
    "rare_counts": Family("poisson", intercept=(-3.5, -1.5), **MANY),
    "large_counts": Family("poisson", "any_unit", intercept=(3, 14)),
    "counts_by_group": Family("poisson", "dummies", samples=(200, 600)),
    "classes": Family("logistic"),
    "classes_collinear": Family("logistic", "twins", "differences", (200, 500), (3, 8)),
    "rare_classes": Family("logistic", intercept=(-6, -4), **MANY),
    "wide_classes": Family("logistic", truth="few", **WIDE),
    "several_classes": Family("softmax", samples=(100, 400), features=(3, 10)),
}


class DataSet(NamedTuple):
    inputs: np.ndarray
    labels: np.ndarray
    fresh_inputs: np.ndarray
    fresh_labels: np.ndarray
    coef: np.ndarray


def _inputs(name, rng, n, p):
    if name == "dummies":  # two factors with levels of unequal size, each without its first
        sizes = p // 2 + 1, p - p // 2 + 1
        levels = [rng.choice(k, n, p=rng.dirichlet(np.full(k, 3))) for k in sizes]
        return np.hstack([np.eye(k)[each, 1:] for k, each in zip(sizes, levels, strict=True)])
    inputs = design("correlated" if name == "correlated" else "gaussian", rng, n, p)
    if name == "any_unit":
        return (inputs + rng.uniform(-20, 20, p)) * 10 ** rng.uniform(-8, 8, p)
    if name == "years":
        inputs[:, :2] = rng.uniform(1990, 2020, (n, 1)) ** [1, 2]
    if name == "twins":
        inputs[:, 1] = inputs[:, 0] + 10 ** rng.uniform(-3, -1) * inputs[:, 1]
    return inputs


def _coef(truth, rng, inputs):
    """Draw coefficients whose field has a variance of 1."""
    p = inputs.shape[1]
    centred = inputs - inputs.mean(axis=0)
    spreads = centred.std(axis=0)
    coef = rng.standard_normal(p)
    if truth in ("sparse", "few"):
        coef *= rng.permutation(p) < (p * rng.uniform(0.2, 0.5) if truth == "sparse" else 4)
    if truth == "one_strong":
        coef = np.append(1, 10 ** rng.uniform(-2, -1) * np.sign(coef[1:]))
    if truth == "differences":  # as large along the columns' every principal axis
        _, sizes, axes = np.linalg.svd(centred / spreads, full_matrices=False)
        coef = (coef / sizes) @ axes
    return coef / spreads / (centred @ (coef / spreads)).std()


def data_set(name, seed):
    family = FAMILIES[name]
    rng = np.random.default_rng([seed, *name.encode()])
    n = rng.integers(*family.samples)
    inputs = _inputs(family.columns, rng, n + HELD_OUT, rng.integers(*family.features))
    rows = len(inputs)
    fields = rng.integers(3, 6) if family.channel == "softmax" else 1
    coef = np.array([_coef(family.truth, rng, inputs) for _ in range(fields)])
    coef *= rng.uniform(0.3, 1) if family.channel == "poisson" else rng.uniform(1, 3)
    z = (inputs - inputs.mean(axis=0)) @ coef.T + rng.uniform(*family.intercept, fields)
    if family.channel == "softmax":
        labels = rng.multinomial(1, softmax(z, axis=1)).argmax(axis=1)
        return DataSet(inputs[:n], labels[:n], inputs[n:], labels[n:], coef - coef.mean(axis=0))
    z = z.ravel()
    if family.channel == "poisson":
        labels = rng.poisson(np.exp(z))
    elif family.channel == "logistic":
        labels = (z > rng.logistic(size=rows)).astype(int)
    else:
        labels = z + 10 ** rng.uniform(-1.5, 0.3) * rng.standard_normal(rows)
    if family.channel == "outliers":  # none is held out, or they would be all of the score
        wild = rng.choice([1, n // 20, n // 5])
        labels[:wild] += 10 ** rng.uniform(1, 6) * rng.standard_normal(wild)
    return DataSet(inputs[:n], labels[:n], inputs[n:], labels[n:], coef[0])
