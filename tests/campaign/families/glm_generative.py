"""Multi-layer AMP under a generative prior."""

from campaign.agreement import any_scale
from campaign.single_layer import Weights, channel, matched_runs, weights

KIND = "glm_amp"
MODELS = 15


def trial(rng):
    inner = weights(rng, any_scale(rng), ["gaussian", "gaussian", "sparse", "skewed"])
    activation = str(rng.choice(["linear", "relu"]))
    latent = rng.uniform(0.15, 0.45)
    prior = {"name": "generative", "inner": inner.entry, "activation": activation, "latent": latent}
    rho = inner.rho / (2 if activation == "relu" else 1)
    drawn = Weights(prior, rho, latent * inner.density)  # the latent variables are what scatters
    model = {"prior": prior, "channel": channel(rng, rho, ["linear", "noisy", "flipped", "abs"])}
    return matched_runs(rng, model, drawn, "implicit", 4096)
