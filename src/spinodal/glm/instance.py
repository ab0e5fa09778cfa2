"""A drawn teacher with its data."""

from dataclasses import dataclass

from spinodal.core.jit import Array
from spinodal.core.seeds import generator
from spinodal.glm.precision import matrix_class
from spinodal.models.channels.channel import Channel
from spinodal.models.matrices import Matrix, Storage
from spinodal.models.priors.prior import Prior


@dataclass(frozen=True)
class Instance:
    prior: Prior
    channel: Channel
    teacher: Array
    matrix: Matrix
    labels: Array
    noise: Array
    """Standard normals, one a weight, from which a start is made."""

    @classmethod
    def draw(
        cls, prior: Prior, channel: Channel, n: int, p: int, seed: int, storage: Storage = "dense"
    ) -> "Instance":
        """Draw the instance that the model, the sizes and the seed name.

        The two storages share the teacher and the law of the matrix, but not its entries.
        """
        identity = ("glm", prior, channel, n, p, seed)
        rng, matrix_rng = generator(*identity).spawn(2)
        teacher = prior.sample(rng, p)
        matrix = matrix_class(storage, prior, channel)(matrix_rng, n, p)
        noise = rng.standard_normal(p)
        return cls(
            prior, channel, teacher, matrix, channel.sample(rng, matrix.forward(teacher)), noise
        )
