"""AMP with a student's own model, against `glm_mismatch`."""

import numpy as np
from campaign.agreement import STRONGEST_SIGNAL, log_uniform, solved
from campaign.single_layer import bracket, compared, noise, size, teacher, weights

KIND = "glm_amp"
MODELS = 70

MOST_REPLICON = 0.8  # nearer to 1, AMP converges slowly or never
THRESHOLD_STATUSES = ["unstable", "negative_entropy"]


def student(rng, drawn, labels):
    """Draw a prior that may be far too broad or too narrow, and a channel with another noise."""
    name = rng.choice(["gaussian", "sparse", "laplace", "atoms"], p=[0.4, 0.3, 0.15, 0.15])
    real = labels["name"] == "linear"
    off = 1e10 if name == "gaussian" and real else 4
    scale = float(np.clip(drawn.rho * log_uniform(rng, 1 / off, off), 1e-12, 1e12))
    if real:
        believed = {"name": "linear", "noise_var": rng.choice([0, 1, 1]) * noise(rng, drawn.rho)}
    else:
        believed = {"name": "sign", "noise_var": noise(rng, scale, 0.1), "flip": 0.1}
    return {"prior": weights(rng, scale, [name]).entry, "channel": believed}


def trial(rng):
    while True:
        drawn, model = teacher(rng, channels=["noisy", "noisy", "sign", "flipped", "logistic"])
        model["student"] = student(rng, drawn, model["channel"])
        alpha = log_uniform(rng, 0.3, STRONGEST_SIGNAL ** rng.choice([0.4, 1]))
        matrix = str(rng.choice(["dense", "implicit"]))
        p = size(alpha, matrix, 1024 if matrix == "dense" else 4096)
        alpha = round(alpha * p) / p
        theory = solved({"kind": "glm_mismatch", **model, "alpha": bracket(alpha, p, drawn)})
        if not (theory.status.isin(THRESHOLD_STATUSES) | (theory.replicon > MOST_REPLICON)).any():
            study = {"kind": "glm_amp", **model, "alpha": alpha, "p": p, "matrix": matrix}
            return compared(study, theory, drawn)
