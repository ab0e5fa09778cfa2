"""G-VAMP on real matrices with a spectrum."""

from campaign.agreement import log_uniform
from campaign.single_layer import matched_runs, teacher

KIND = "glm_amp"
MODELS = 60


def trial(rng):
    drawn, model = teacher(rng)
    worst = 1e6 if model["channel"]["name"] == "linear" else 30
    spectra = [
        {"name": "orthogonal"},
        {"name": "geometric", "condition": log_uniform(rng, 2, worst)},
        {"name": "product", "width": log_uniform(rng, 1.2, 4)},
        {"name": "correlated", "ar1": rng.uniform(0.3, 0.9)},
    ]
    model["spectrum"] = spectra[rng.integers(len(spectra))]
    matrix = "dense" if rng.random() < 0.2 else "implicit"
    return matched_runs(rng, model, drawn, matrix, 512 if matrix == "dense" else 4096)
