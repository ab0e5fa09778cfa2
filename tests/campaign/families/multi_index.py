"""AMP for random links, many of them nearly symmetric, in any unit of the label."""

import math

import numpy as np
from campaign.agreement import STRONGEST_SIGNAL, Run, any_scale, log_uniform, solved

KIND = "multi_index"
MODELS = 48

MOST_SAMPLES = 4000
LEAST_P, MOST_P = 30, 250
AWAY = 1.5  # the factor by which alpha keeps clear of each threshold of AMP


def draw_link(rng):
    """Return a link of order 1, and its number of fields."""
    faint = log_uniform(rng, 0.02, 0.5)
    weight = rng.choice([-1, 1]) * rng.uniform(0.5, 1)
    cut = rng.uniform(-0.8, 0.8)
    choices = [
        (lambda z: z[0] ** 2 + faint * z[0], 1),
        (lambda z: abs(z[0] - faint), 1),
        (lambda z: np.sin(1.5 * z[0] + cut), 1),
        (lambda z: np.sign(abs(z[0] - faint) - 0.7), 1),
        (lambda z: z[0] * z[1] + faint * z[0], 2),
        (lambda z: np.tanh(z[0]) + weight * np.tanh(z[1]), 2),
        (lambda z: z[0].clip(min=0) + weight * z[1].clip(min=0), 2),
        (lambda z: np.sign(z[0] - cut) * np.sign(z[1] + faint * z[0]), 2),
        (lambda z: np.sign(z[0]) + weight * np.sign(z[1] - cut), 2),
    ]
    return choices[rng.integers(len(choices))]


def draw_model(rng):
    if rng.random() < 0.1:
        return {"link": {"name": "argmax", "units": int(rng.integers(2, 5))}}
    rule, units = draw_link(rng)
    scale = any_scale(rng)
    link = {"rule": lambda z: scale * rule(z), "units": units}
    return {"link": link, "noise_std": scale * log_uniform(rng, 0.1 * units**1.5, 1)}


def trial(rng):
    model = {"kind": KIND, **draw_model(rng)}
    thresholds = solved(model).transitions_alpha_amp.values
    thresholds = thresholds[np.isfinite(thresholds)]
    first = min(thresholds, default=1.0)
    alpha = log_uniform(rng, 0.5 * first, STRONGEST_SIGNAL * first)
    while (abs(np.log(alpha / thresholds)) < math.log(AWAY)).any():
        alpha *= AWAY
    p = int(np.clip(MOST_SAMPLES / alpha, LEAST_P, MOST_P))

    # A finite instance behaves as if alpha were off by a few times 1 / sqrt(p), and its errors
    # scatter as the teacher's squared norm does, which a quadratic link squares again.
    shift = math.exp(3 / math.sqrt(p))
    theory = solved({**model, "alpha": [alpha / shift, alpha, alpha * shift]}).sel(estimator="amp")
    study = {**model, "alpha": alpha, "p": p}
    store = solved(study)
    error = "gen_error" if theory.eps_g.isnull().all() else "eps_g"
    values = np.array([1 - theory.overlap, theory[error]])
    expected = values[:, 1]
    allowed = abs(values - expected[:, None]).max(axis=1) + 8 * math.sqrt(2 / p) * expected
    allowed[0] += 4 / math.sqrt(2 * p)  # signs and classes say nothing of the teacher's norm
    status = next((s for s in theory.status.values if s != "ok"), store.sim_status.item())
    simulated = [1 - store.sim_overlap.item(), store[f"sim_{error}"].item()]
    return [Run(study, status, simulated, expected, allowed)]
