"""Penalised fits against their theory, with labels and inputs in any unit."""

import math

import numpy as np
from campaign.agreement import Run, any_scale, log_uniform, solved

KIND = "glm_erm"
MODELS = 60
P = 128
SEEDS = 8
# One fit's error scatters by up to about 2 / sqrt(min(n, p)) of itself, and its bias is O(1 / p).
DEVIATIONS = 4
BIAS = 5


def any_of(rng, *choices):
    return choices[rng.integers(len(choices))]


def legal(option, least):
    return float(np.clip(option, least, 1e6))


def draw_prior(rng, variance):
    return any_of(
        rng,
        {"name": "gaussian", "var": variance, "mean": rng.uniform(-1, 1) * variance**0.5},
        {"name": "gauss_bernoulli", "density": 0.5, "var": 2 * variance},
        {"name": "laplace", "scale": (variance / 2) ** 0.5},
    )


def draw_regression(rng, variance):
    """Return a problem whose labels have about this variance, and the unit of its ridge."""
    size = variance**0.5
    noise = legal(variance * log_uniform(rng, 1e-4, 1), 1e-30)
    outliers = {
        "name": "outliers",
        "noise_var": noise,
        "outlier_var": legal(3 * variance, 1e-12),
        "fraction": 0.3,
    }
    channel = any_of(rng, {"name": "linear", "noise_var": noise}, outliers)
    loss = any_of(
        rng, "square", "square", "absolute", {"name": "huber", "delta": legal(size / 2, 1e-6)}
    )
    return {"channel": channel, "loss": loss}, 1 / size if loss == "absolute" else 1.0


def draw_classification(rng, variance):
    channel = any_of(
        rng,
        {"name": "sign", "flip": any_of(rng, 0, 0.1)},
        {"name": "sign", "noise_var": legal(variance * rng.uniform(0.05, 1), 0)},
        {"name": "logistic", "gain": legal(rng.uniform(1, 5) / variance**0.5, 1e-3)},
    )
    return {"channel": channel, "loss": any_of(rng, "square", "logistic", "hinge")}, 1.0


def trial(rng):
    variance = any_scale(rng)
    unit = log_uniform(rng, 1e-4, 1e4)
    variances = any_of(
        rng,
        None,
        unit * rng.choice([0.3, 1, 3], P),
        unit * np.r_[P, np.ones(P - 1)] / 2,
    )
    field_variance = variance * (1 if variances is None else variances.mean())
    problem, ridge_unit = any_of(rng, draw_regression, draw_classification)(rng, field_variance)
    alpha = any_of(rng, 0.5, 3, 8)
    ridge = ridge_unit * log_uniform(rng, 0.03, 3) * (1 if variances is None else unit)
    study = {"kind": KIND, "prior": draw_prior(rng, variance), **problem}
    study |= {"ridge": any_of(rng, ridge, ridge, "optimal"), "alpha": alpha, "p": P, "seeds": SEEDS}
    if variances is not None:
        study["inputs"] = {"name": "covariance", "variances": variances.tolist()}
    store = solved(study)
    name = "gen_mse" if store.gen_error.isnull() else "gen_error"
    statuses = {word for key in ("status", "sim_status") for word in store[key].values.flat}
    status = min(statuses - {"ok", "max_margin", "largest_ridge"}, default="ok")
    teachers = store[f"teacher_{name}"]
    size = min(alpha, 1) * P
    scatter = DEVIATIONS * 2 / math.sqrt(size * SEEDS) + BIAS / size
    among_teachers = DEVIATIONS * float(teachers.std(ddof=1)) / math.sqrt(SEEDS)
    expected = np.array([teachers.mean(), store[name]])
    allowed = scatter * expected + [0, among_teachers]
    return [Run(study, status, float(store[f"sim_{name}"].mean()), expected, allowed)]
