"""A drawn teacher under a generative prior, and multi-layer AMP on it."""

import math
from dataclasses import dataclass

from spinodal.core.jit import Array
from spinodal.core.seeds import generator
from spinodal.glm.amp import Solution, scored
from spinodal.glm.instance import Instance
from spinodal.glm.iteration import Data, SideInformation
from spinodal.glm.layered_iteration import LayeredAmp
from spinodal.glm.precision import matrix_class
from spinodal.models.channels.channel import Channel
from spinodal.models.matrices import Matrix, Storage
from spinodal.models.priors.generative import Generative


@dataclass(frozen=True)
class LayeredInstance(Instance):
    prior: Generative
    layer: Matrix
    latent: Array
    latent_noise: Array


def draw_layered(
    prior: Generative, channel: Channel, n: int, p: int, seed: int, storage: Storage = "dense"
) -> LayeredInstance:
    """Draw the instance that the model, the sizes and the seed name. Both matrices are stored alike."""
    rng, matrix_rng, layer_rng = generator("layered glm", prior, channel, n, p, seed).spawn(3)
    d = prior.latent_size(p)
    form = matrix_class(storage, prior, channel)
    matrix = form(matrix_rng, n, p)
    layer = form(layer_rng, p, d)
    latent, noise, latent_noise = prior.inner.sample(rng, d), *map(rng.standard_normal, (p, d))
    teacher = prior.layer.apply(layer.forward(latent))
    labels = channel.sample(rng, matrix.forward(teacher))
    return LayeredInstance(
        prior, channel, teacher, matrix, labels, noise, layer, latent, latent_noise
    )


def solve_layered(
    instance: LayeredInstance,
    snr: float = 0.0,
    max_iter: int = 500,
    damping: float | None = None,
    tolerance: float = 1e-10,
) -> Solution:
    """Iterate as `glm.amp.solve` does. The start observes the latent variables at this `snr`.

    Examples
    --------
    >>> from spinodal.models.channels.linear import Linear
    >>> instance = draw_layered(Generative(latent=0.1), Linear(), n=200, p=500, seed=0)
    >>> solution = solve_layered(instance)
    >>> solution.status, bool(solution.mse_trace[-1] < 1e-8)
    ('ok', True)
    """
    side = SideInformation(snr, snr * instance.latent + math.sqrt(snr) * instance.latent_noise)
    model = instance.prior, instance.layer, instance.channel
    amp = LayeredAmp(Data(instance.matrix, instance.labels), *model, side=side, tolerance=tolerance)
    return scored(amp, instance, max_iter, damping)
