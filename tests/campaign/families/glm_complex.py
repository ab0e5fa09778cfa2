"""G-VAMP in the complex field."""

from campaign.agreement import log_uniform
from campaign.single_layer import matched_runs, teacher

KIND = "glm_amp"
MODELS = 20


def trial(rng):
    drawn, model = teacher(rng, ["gaussian", "sparse"], ["linear", "noisy", "modulus", "modulus"])
    geometric = {"name": "geometric", "condition": log_uniform(rng, 2, 30)}
    model["spectrum"] = ["gaussian", "orthogonal", geometric][rng.integers(3)]
    return matched_runs(rng, {**model, "field": "complex"}, drawn, "implicit", 2048)
