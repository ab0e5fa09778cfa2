"""Descent over many passes, against the mean of a few real training runs.

In one run the norm and the training loss are sums over about min(n, p) terms. They scatter by
sqrt(kurtosis / min(n, p)) of their size, where the kurtosis is that of the labels, and 3 at least.
"""

import math

import numpy as np
from campaign.agreement import LEAST_SCALE, Run, log_uniform, solved

KIND = "gd_dynamics"
MODELS = 45

SAMPLES_TIMES_P = 1e6
SEEDS = 4
DEVIATIONS = 3  # the scatter above is an upper bound


def real_labels(rng):
    """Return a channel and the kurtosis of its labels."""
    fraction, gain = log_uniform(rng, 0.03, 0.3), rng.uniform(0.2, 0.8)
    outliers = {"name": "outliers", "fraction": fraction, "outlier_var": log_uniform(rng, 1, 1e4)}
    return [
        ({"name": "linear", "noise_var": log_uniform(rng, LEAST_SCALE, 1e6)}, 3),
        (outliers, 3 / fraction),
        (
            {"name": "poisson", "gain": gain, "rate": log_uniform(rng, 1, 1e4)},
            3 * math.exp(4 * gain**2),
        ),
    ][rng.integers(3)]


def model(rng):
    """Return its keys, the kurtosis of its labels, and a bound on the curvature of its loss."""
    sort = rng.integers(3)
    if sort == 0:
        channel, kurtosis = real_labels(rng)
        return {"loss": str(rng.choice(["square", "huber"])), "channel": channel}, kurtosis, 1
    if sort == 1:
        channel = {"name": "sign", "flip": rng.uniform(0, 0.3)}
        return {"loss": str(rng.choice(["logistic", "hinge", "square"])), "channel": channel}, 3, 1
    name = str(rng.choice(["erf", "relu", "linear"]))
    teachers, units = (int(count) for count in rng.integers(1, 3, 2))
    scale = log_uniform(rng, LEAST_SCALE, 2 if name == "erf" else 1e5)
    keys = {
        "activation": name,
        "teacher_units": teachers,
        "student_units": units,
        "teacher_overlap": (scale * np.eye(teachers)).tolist(),
        "noise_std": scale**0.5 * log_uniform(rng, 0.01, 1),
        "init_norm": scale * rng.uniform(0.2, 1),
        "init_overlap": scale * rng.uniform(0.1, 0.3),
    }
    return keys, 9 if name == "relu" else 3, units


def trial(rng):
    keys, kurtosis, curvature = model(rng)
    alpha = log_uniform(rng, 0.3, 100)
    p = round(math.sqrt(SAMPLES_TIMES_P / alpha))
    fraction = 1 if rng.random() < 0.7 else rng.uniform(0.4, 0.9)
    edge = 2 * fraction / (curvature * (1 + math.sqrt(alpha)) ** 2)
    study = keys | {
        "kind": KIND,
        "alpha": alpha,
        "learning_rate": edge * log_uniform(rng, 0.05, 0.6),
        "ridge": log_uniform(rng, 0.01, 1),
        "momentum": rng.choice([0, 0.5]).item(),
        "batch_fraction": fraction,
        "steps": int(rng.integers(3, 10)),
        "p": p,
        "seeds": SEEDS,
    }
    store = solved(study)
    end = store.isel(step=-1)
    status = str(min({end.status.item(), *end.sim_status.values} - {"ok"}, default="ok"))
    share = math.sqrt(kurtosis / (SEEDS * p * min(alpha, 1)))
    runs = []
    for name in ("norm" if "norm" in end else "eps_g", "train_loss"):
        # An error that has fallen keeps the geometric mean of its own scatter and that of the start.
        size = math.sqrt(end[name].item() * store[name].max().item())
        allowed = DEVIATIONS * math.hypot(share * size, end[f"{name}_stderr"].item())
        runs.append(Run(study, status, end[f"sim_{name}"].mean().item(), end[name].item(), allowed))
    return runs
