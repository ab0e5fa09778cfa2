"""Random single-layer teachers at any scale, and the finite-size error of message passing on them.

An instance acts as if alpha were off by a few times 1 / sqrt(count), where the count is that of its
samples or of its weights that are not zero. The theory at those two alphas brackets its error, to which
the scatter of a mean over p weights is added.
"""

import math
from dataclasses import dataclass

import numpy as np
from campaign.agreement import STRONGEST_SIGNAL, Run, any_scale, log_uniform, solved

DEVIATIONS = 5
PERFECT = 1e-7  # of E w^2: what the default tolerance leaves of an error of zero
CLEARANCE = 1.15  # the factor by which a bracket stays away from every threshold


@dataclass(frozen=True)
class Weights:
    entry: dict
    rho: float
    density: float = 1.0
    """The share of the weights that carry E w^2. Heavy tails count as a lower one."""
    gap: float = 0.0
    """The greatest squared error of a weight that is taken for another atom."""


def weights(rng, scale, names=None):
    name = rng.choice(names or ["gaussian", "shifted", "sparse", "atoms", "skewed", "laplace"])
    root = math.sqrt(scale)
    if name == "gaussian":
        return Weights({"name": "gaussian", "var": scale}, scale)
    if name == "shifted":
        mean = rng.uniform(0.3, 2)
        entry = {"name": "gaussian", "mean": mean * root, "var": scale}
        return Weights(entry, scale * (1 + mean**2))
    if name == "sparse":
        density = rng.uniform(0.2, 0.7)
        entry = {"name": "gauss_bernoulli", "density": density, "var": scale}
        return Weights(entry, density * scale, density)
    if name == "atoms":
        plus = rng.choice([0.5, rng.uniform(0.6, 0.8)])
        entry = {"name": "discrete", "values": [-root, root], "probabilities": [1 - plus, plus]}
        return Weights(entry, scale, gap=4 * scale)
    if name == "laplace":
        return Weights({"name": "laplace", "scale": root}, 2 * scale, 0.5)
    share = rng.uniform(0.2, 0.35)
    means = root * np.array([-2 * share, 2 * (1 - share)])
    entry = {"name": "mixture", "probabilities": [1 - share, share], "means": means.tolist()}
    rho = scale * (0.2 + 4 * share * (1 - share))
    return Weights({**entry, "variances": [0.2 * scale] * 2}, rho, 0.5)


def noise(rng, rho, least=1e-16):
    """Draw a variance of noise, within the limits of the channels."""
    return min(rho * log_uniform(rng, least, 1), 1e6)


def channel(rng, rho, names=None):
    root = math.sqrt(rho)
    usual = ["linear", "noisy", "noisy", "sign", "flipped", "logistic", "abs", "relu", "door"]
    name = str(rng.choice(names or [*usual, "modulus", "leaky_relu"]))
    if name == "logistic" and 1e-3 < root < 1e2:  # or its gain would be out of range
        return {"name": name, "gain": log_uniform(rng, 1, 5) / root}
    options = {
        "noisy": {"name": "linear", "noise_var": noise(rng, rho)},
        "logistic": {"name": "sign", "noise_var": noise(rng, rho, 1e-2)},
        "flipped": {"name": "sign", "flip": rng.uniform(0.02, 0.15)},
        "door": {"name": "door", "width": rng.uniform(1.1, 1.6) * root},
        "modulus": {"name": "modulus", "noise_var": max(noise(rng, 0.1 * rho, 1e-12), 1e-12)},
        "leaky_relu": {"name": name, "slope": rng.choice([-1, 1]) * rng.uniform(0.2, 0.9)},
    }
    return options.get(name, {"name": name})


def teacher(rng, priors=None, channels=None):
    drawn = weights(rng, any_scale(rng), priors)
    return drawn, {"prior": drawn.entry, "channel": channel(rng, drawn.rho, channels)}


def bracket(alpha, p, drawn):
    shift = 1 + DEVIATIONS / math.sqrt(p * min(alpha, drawn.density))
    return [alpha / shift, alpha, alpha * shift]


def size(alpha, matrix, most):
    """Return p: `most`, or less where so many samples would take too long."""
    affordable = math.sqrt(6e6 / alpha) if matrix == "dense" else 1e5 / alpha
    return int(min(most, 64 * max(affordable // 64, 4)))


def allowed_mse(errors, p, drawn, *, norm_is_hidden):
    """Return the finite-size error, from the theory's `errors` over a bracket."""
    mse = errors[1]
    if errors.max() < PERFECT * drawn.rho and (drawn.gap or not errors.any()):
        return PERFECT * drawn.rho
    allowed = np.abs(errors - mse).max() + DEVIATIONS * mse * math.sqrt(2 / (drawn.density * p))
    allowed += DEVIATIONS * math.sqrt(mse * drawn.gap / p) + 2 * drawn.gap / p
    if norm_is_hidden and not drawn.gap:  # the teacher's norm scatters, and signs don't tell it
        allowed += DEVIATIONS**2 * drawn.rho * 3 / (4 * drawn.density * p)
    return allowed


def matched_runs(rng, model, drawn, matrix, most):
    """Run the algorithm at one alpha, from half its threshold to a hundred times that."""
    found = solved({"kind": "glm_theory", **model})
    turns = found.curve_alpha.values[np.flatnonzero(np.diff(found.curve_stable.values))]
    edges = np.append(turns, [found.alpha_amp.item(), found.alpha_stability.item()])
    edges = edges[np.isfinite(edges) & (edges > 0)]
    unit = min(edges.max(), 3) if edges.size else 1.0
    while True:
        alpha = unit * log_uniform(rng, 0.3, STRONGEST_SIGNAL ** rng.choice([0.4, 1]))
        p = size(alpha, matrix, most)
        alpha = round(alpha * p) / p
        alphas = bracket(alpha, p, drawn)
        if not ((edges > alphas[0] / CLEARANCE) & (edges < alphas[2] * CLEARANCE)).any():
            break
    theory = solved({"kind": "glm_theory", **model, "alpha": alphas}).sel(estimator="amp")
    study = {"kind": "glm_amp", **model, "alpha": alpha, "p": p, "matrix": matrix}
    return compared(study, theory, drawn)


def compared(study, theory, drawn):
    store = solved(study)
    errors = theory.mse.values
    hidden = study["channel"]["name"] == "sign"
    allowed = allowed_mse(errors, study["p"], drawn, norm_is_hidden=hidden)
    if "variance" in theory:  # a few weights near a student's atom may snap to it, from afar
        allowed += (2 * DEVIATIONS) ** 2 * theory.variance.values[1] / study["p"]
    status = theory.status.values[1]
    status = store.status.item() if status == "ok" else status
    return [Run(study, status, store.mse.item(), errors[1], allowed)]
