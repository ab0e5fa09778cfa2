"""AMP on the SK model against state evolution, step by step and at its end, at any beta and field."""

import math

import numpy as np
from campaign.agreement import LEAST_SCALE, Run, log_uniform, solved

from spinodal.sk import theory

KIND = "sk_amp"
MODELS = 30

SPINS = 2000
SIGMAS = 4
EARLY_STEPS = 4
STABLE = 0.8  # the largest AT parameter that is away from the line


def trial(rng):
    beta = log_uniform(rng, 0.05, 100)
    size = log_uniform(rng, LEAST_SCALE, 1) if rng.random() < 0.4 else rng.uniform(0.1, 4)
    field = size * rng.choice([-1, 1])
    init = log_uniform(rng, 1e-3, 1)
    solution = theory.solve(beta, field)
    is_stable = solution.at_parameter < STABLE
    study = {"kind": KIND, "beta": beta, "field": field, "init": init, "spins": SPINS}
    study["max_iter"] = 600 if is_stable else EARLY_STEPS
    store = solved(study).sel(algorithm="amp", seed=0)

    # Each step adds the scatter of a mean of squares to ln q, and hands on no more than it was given.
    scatter = SIGMAS * math.sqrt(2 / SPINS)
    early = store.isel(iteration=slice(1, EARLY_STEPS + 1))
    found, expected = np.log([early.overlap_trace, early.se_overlap_trace])
    runs = [
        Run(study, store.se_trace_status.item(), found, expected, scatter * early.iteration.values)
    ]
    if is_stable:
        found, expected = np.log([store.overlap.item(), store.se_overlap.item()])
        allowed = scatter / (1 - solution.at_parameter)
        runs.append(Run(study, store.status.item(), found, expected, allowed))
    return runs
