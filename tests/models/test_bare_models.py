"""A model that defines only its abstract methods gets the results of the built-in that it copies."""

import math
from pathlib import Path

import numpy as np
import pytest

from spinodal import StudyError, Theory, channels, priors
from spinodal.extend import Channel, Classifier, Prior
from spinodal.glm.prediction import student_error


def bare_prior(inner):
    class Bare(Prior):
        moments = staticmethod(inner.moments)
        sample = staticmethod(inner.sample)
        posterior = staticmethod(inner.posterior)
        averages = staticmethod(inner.averages)
        scales = staticmethod(inner.scales)

    return Bare()


def bare_channel(inner):
    class Bare(Channel):
        kernel = staticmethod(inner.kernel)
        sample = staticmethod(inner.sample)
        averages = staticmethod(inner.averages)
        errors = staticmethod(inner.errors)
        label_moments = staticmethod(inner.label_moments)

    return Bare()


def thresholds(prior, channel):
    theory = Theory(prior, channel)
    return [theory.transition.alpha_it, theory.transition.alpha_amp, theory.alpha_stability]


@pytest.mark.parametrize(
    "prior",
    [
        priors.Gaussian(var=1e-10),
        priors.GaussBernoulli(density=0.3, var=1e10),
        priors.GaussBernoulli(density=1e-3, mean=2),
        priors.Binary(p_plus=0.9),
        priors.Discrete(values=(0, 1e-3, 5), probabilities=(0.5, 0.3, 0.2)),
        priors.Laplace(),
    ],
    ids=repr,
)
def test_atoms_and_entropy_follow_from_the_averages(prior):
    bare = bare_prior(prior)
    assert bare.continuous_fraction() == pytest.approx(prior.continuous_fraction(), abs=1e-9)
    assert bare.entropy() == pytest.approx(prior.entropy(), rel=1e-9)


@pytest.mark.parametrize(
    "channel",
    [
        channels.Linear(),
        channels.Linear(noise_var=1e-12),
        channels.Sign(flip=0.1),
        channels.Sign(noise_var=0.1),
        channels.Door(width=1),
        channels.Abs(),
        channels.Relu(),
    ],
    ids=repr,
)
def test_symmetry_jumps_and_exact_labels_follow_from_the_rest(channel):
    bare = bare_channel(channel)
    assert bare.is_even() == channel.is_even()
    assert bare.exact_fraction(1.0) == pytest.approx(channel.exact_fraction(1.0), abs=1e-9)
    if not channel.exact_fraction(1.0):
        assert bare.has_jump() == channel.has_jump()
    student = 0.5, 0.7, 0.2, 1.0
    expected = pytest.approx(channel.student_error(*student), rel=1e-5, nan_ok=True)
    assert student_error(bare, *student) == expected


@pytest.mark.parametrize(
    ("prior", "channel", "alpha_it"),
    [
        (priors.GaussBernoulli(density=0.3), channels.Linear(), 0.3),
        (priors.Binary(), channels.Sign(), 1.244684),
        (priors.Gaussian(), channels.Abs(), 1.0),
    ],
)
def test_bare_models_have_the_right_thresholds(prior, channel, alpha_it):
    found = thresholds(bare_prior(prior), bare_channel(channel))
    assert found[0] == pytest.approx(alpha_it, abs=1e-6)
    assert found == pytest.approx(thresholds(prior, channel), rel=1e-6, nan_ok=True)


def test_a_classifier_is_not_taken_for_symmetric_unless_it_is():
    step = {"rule": lambda z: 1.0 if z > 0.8 else -1.0}
    member, options = Channel.choose(step, Path())
    inner = member(**options)

    class Shifted(Classifier):
        kernel = staticmethod(inner.kernel)
        sample = staticmethod(inner.sample)
        features = staticmethod(inner.features)

    assert Shifted().averages_at(0.5, 0.5) == pytest.approx(inner.averages_at(0.5, 0.5))

    class ZeroOrOne(Shifted):
        def sample(self, rng, field):
            return 1.0 * (field > 0)

    with pytest.raises(ValueError, match="draws the label 0"):
        ZeroOrOne().check(1.0)


def test_only_a_student_who_inverts_a_saturating_rule_is_refused(run):
    teacher = {"prior": "gaussian", "channel": {"rule": lambda z: math.tanh(z**3 - 3 * z)}}
    drawn = {"kind": "glm_amp", **teacher, "alpha": 3, "p": 100}
    for study in ({"kind": "glm_theory", **teacher}, drawn):
        with pytest.raises(StudyError, match="saturates"):
            run(**study)
    store = run(**drawn, student={"channel": {"name": "linear", "noise_var": 1}})
    assert store.status.item() == "ok"


@pytest.mark.slow
def test_a_jump_at_one_standard_deviation_leaves_no_hole_in_a_sweep(run):
    channel = {"rule": lambda z, r: (z + r) % (2 * r) - r, "r": [0.99, 1, 1.01], "noise_var": 1e-3}
    store = run(kind="glm_theory", prior="gaussian", channel=channel)
    for name in ("alpha_it", "alpha_amp"):
        below, middle, above = store[name].values
        assert middle == pytest.approx(np.sqrt(below * above), rel=0.01)
