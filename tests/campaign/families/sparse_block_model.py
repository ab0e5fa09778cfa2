"""Belief propagation against population dynamics, for groups that attract or repel, from both starts."""

import math

from campaign.agreement import STRONGEST_SIGNAL, Run, log_uniform, solved

KIND = "sparse_block_model"
MODELS = 24

NODES = 6000
SIGMAS = 4
MARGIN = 1.5  # the least ratio between a degree and a threshold
MOST_DEGREE = 200


def trial(rng):
    groups = int(rng.choice([2, 3, 5, 10]))  # each number of groups compiles its own kernels
    repel = groups < 10 and rng.random() < 0.35
    theta = -rng.uniform(0.7, 1) / (groups - 1) if repel else rng.uniform(0.3, 0.98)
    stability = theta**-2
    strongest = min(STRONGEST_SIGNAL * stability, MOST_DEGREE)
    degrees = [
        stability * rng.uniform(0.1, 1 / MARGIN),
        stability * log_uniform(rng, MARGIN, 3),
        log_uniform(rng, 3 * stability, strongest),
    ]
    study = {"kind": KIND, "groups": groups, "theta": theta, "degree": degrees, "nodes": NODES}
    study |= {"population": 500, "init": ["random", "informed"]}
    store = solved(study)
    runs = []
    for degree in store.degree.values.tolist():
        for init, estimator in (("random", "amp"), ("informed", "informed")):
            if init == "informed" and 1 / MARGIN < degree / store.degree_spinodal.item() < MARGIN:
                continue
            point = store.sel(degree=degree, init=init, estimator=estimator)
            expected = point.overlap.item()
            # A node's error has a variance below its mean, and its neighbours feel it too.
            response = 1 / (1 - min(degree / stability, stability / degree))
            scatter = response * math.sqrt(2 * (max(1 - expected, 0) + 1 / NODES) / NODES)
            allowed = SIGMAS * math.hypot(scatter, point.overlap_stderr.item())
            status = point.sim_status.item() if point.status == "ok" else point.status.item()
            where = study | {"degree": degree, "init": init}
            runs.append(Run(where, status, point.sim_overlap.item(), expected, allowed))
    return runs
