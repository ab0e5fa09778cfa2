"""Channels that hide the sign of z, where a fit may end at a false mode or at the mirror image."""

import numpy as np
import pytest

from spinodal import BayesianGLM, BayesianGLMClassifier, channels, priors

pytestmark = pytest.mark.slow

SKEWED = priors.Mixture(probabilities=(0.8, 0.2), means=(-0.5, 2), variances=(0.2, 0.2))
LOPSIDED = channels.LeakyRelu(slope=-0.8, noise_var=0.01)
SEEDS = range(6)


def teacher(seed, channel, unevenness=0.0):
    rng = np.random.default_rng(seed)
    inputs = rng.standard_normal((250, 50)) / np.sqrt(50)
    coef = SKEWED.sample(rng, 50)
    inputs *= np.exp(unevenness * rng.standard_normal((250, 1)))
    return inputs, channel.sample(rng, inputs @ coef), coef


def assert_found(fit, coef):
    assert fit.status_ == "ok"
    assert np.mean((fit.coef_ - coef) ** 2) < min(3 * fit.coef_var_.mean() + 1e-9, 0.2)


@pytest.mark.parametrize(
    ("prior", "channel"),
    [
        (SKEWED, channels.Abs()),
        (SKEWED, channels.Abs(noise_var=0.05)),
        (SKEWED, channels.Door(width=1)),
        ("multiscale", LOPSIDED),
    ],
)
def test_expectation_propagation_finds_the_teacher_and_its_sign(prior, channel):
    estimator = BayesianGLMClassifier if channel.name == "door" else BayesianGLM
    for seed in SEEDS:
        inputs, labels, coef = teacher(seed, channel)
        fit = estimator(prior, channel, algorithm="ep", fit_intercept=seed > 2, random_state=seed)
        assert_found(fit.fit(inputs, labels), coef)


@pytest.mark.parametrize("channel", [channels.Abs(), channels.Abs(noise_var=0.05), LOPSIDED])
def test_rows_may_have_uneven_norms(channel):
    for seed in SEEDS:
        inputs, labels, coef = teacher(seed, channel, unevenness=0.5)
        assert_found(BayesianGLM(SKEWED, channel, random_state=seed).fit(inputs, labels), coef)


def test_weights_need_not_be_whole():
    channel = channels.Abs(noise_var=0.05)
    for seed in SEEDS:
        inputs, labels, coef = teacher(seed, channel)
        counts = np.linspace(0.5, 1.5, labels.size)
        fit = BayesianGLM(SKEWED, channel, random_state=seed).fit(inputs, labels, counts)
        assert_found(fit, coef)
