"""What a family of random models gives to the campaign of theory against simulation.

A family is a file in `families/`, with

    from campaign.agreement import Run

    KIND = "glm_amp"   # the kind whose simulation it runs
    MODELS = 60        # how many models it draws

    def trial(rng: np.random.Generator) -> list[Run]:
        ...

A trial draws one legal model, solves its theory, and simulates it away from its thresholds. Each run
says how far from the theory it may lie. That error comes from the sizes and the theory alone, and
never from the run itself.
"""

from dataclasses import dataclass

import numpy as np

import spinodal

LEAST_SCALE = 1e-10
GREATEST_SCALE = 1e10
STRONGEST_SIGNAL = 100  # times the threshold


@dataclass(frozen=True)
class Run:
    """One simulated point beside its theory. The numbers may be arrays, which must all agree."""

    study: object
    """Enough to run it again."""
    status: str
    """That of the simulation, or that of the theory if it isn't `ok`."""
    simulated: object
    theory: object
    allowed: object

    @property
    def agrees(self):
        return bool(np.all(np.abs(np.subtract(self.simulated, self.theory)) <= self.allowed))


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def any_scale(rng):
    return log_uniform(rng, LEAST_SCALE, GREATEST_SCALE)


def solved(study):
    """Run a study in this process, as a user would."""
    return spinodal.run(study, workers=0, quiet=True)
