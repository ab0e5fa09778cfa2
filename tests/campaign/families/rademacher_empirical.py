"""Exact searches on Gaussian inputs in any unit, beside the replica theory."""

import math
import tempfile

import numpy as np
from campaign.agreement import STRONGEST_SIGNAL, Run, any_scale, log_uniform, solved

KIND = "rademacher_empirical"
MODELS = 30
SEEDS = 48

# Weights and units, with the p at which an exact search is quick up to 100 times the capacity.
MACHINES = [("binary", 1, 14), ("spherical", 1, 3), ("binary", 3, 7)]


def trial(rng):
    weights, units, p = MACHINES[rng.integers(len(MACHINES))]
    model = {"weights": weights, "hidden_units": units}
    capacity = solved({"kind": "rademacher_theory", **model}).capacity.item()
    samples = round(p * capacity * log_uniform(rng, 2, STRONGEST_SIGNAL))
    model["alpha"] = samples / p
    theory = solved({"kind": "rademacher_theory", **model}).sel(ansatz="1rsb")
    with tempfile.TemporaryDirectory() as folder:
        np.save(
            file := f"{folder}/inputs.npy", any_scale(rng) * rng.standard_normal((8 * samples, p))
        )
        inputs = {"path": file, "preprocess": "none"}
        study = {"kind": KIND, **model, "inputs": inputs, "solver": "exact", "seeds": SEEDS}
        store = solved(study)

    # One label moves R by 2 / n at most. The best of exp(c p) labellings falls short of the limit,
    # by up to a relative ln p / p or so, and the band runs from there to the limit.
    limit = theory.rademacher.item()
    shortfall = limit * (1 + math.log(p)) / (1.5 * p)
    expected = limit - shortfall / 2
    allowed = 3 / math.sqrt(SEEDS * samples) + shortfall / 2
    statuses = [theory.status.item(), *store.status.values.ravel()]
    status = next((each for each in statuses if each != "ok"), "ok")
    return [Run(study, status, float(np.mean(store.rademacher)), expected, allowed)]
