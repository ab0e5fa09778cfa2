"""What scikit-learn's users expect: weights, sparse X, several classes and nested parameters."""

import numpy as np
import pytest
from data_sets import data_set
from scipy import sparse
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from spinodal import BayesianGLM, BayesianGLMClassifier, channels, priors
from spinodal.estimators import design

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ESTIMATORS = {
    "tall": BayesianGLM(),
    "wide_sparse": BayesianGLM(),
    "outliers": BayesianGLM(channel="outliers"),
    "counts_by_group": BayesianGLM(channel="poisson"),
    "classes": BayesianGLMClassifier(),
    "several_classes": BayesianGLMClassifier(),
}


def assert_same_fit(fit, other, inputs, share=0.02):
    """Each value agrees to this share of its error."""
    assert (np.abs(fit.coef_ - other.coef_) <= share * np.sqrt(fit.coef_var_)).all()
    np.testing.assert_allclose(fit.coef_var_, other.coef_var_, rtol=5 * share)
    np.testing.assert_allclose(fit.intercept_var_, other.intercept_var_, rtol=5 * share)
    assert fit.predict(inputs).shape == (inputs.shape[0],)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_weight_counts_a_sample_so_many_times(name):
    inputs, labels, *_ = data_set(name, 0)
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 4, labels.size)
    weighted = clone(ESTIMATORS[name]).fit(inputs, labels, sample_weight=counts)
    repeated = inputs.repeat(counts, axis=0)
    repeated = repeated + 1e-12 * rng.standard_normal(repeated.shape)  # so that none is merged
    assert_same_fit(weighted, clone(weighted).fit(repeated, labels.repeat(counts)), inputs)


def test_fractional_weights_give_the_weighted_likelihood():
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((1500, 2))
    labels = inputs @ [1, -1] + inputs[:, 0] ** 2 + rng.standard_normal(1500)
    weights = np.exp(inputs[:, 0]) / 2
    for ours, peer, y in [
        (BayesianGLM(), LinearRegression(), labels),
        (BayesianGLMClassifier(), LogisticRegression(C=1e9, tol=1e-8), labels > 1),
    ]:
        ours.fit(inputs, y, weights)
        misses = ours.coef_ - peer.fit(inputs, y, weights).coef_
        assert (np.abs(misses) < 0.2 * np.sqrt(ours.coef_var_)).all()


@pytest.mark.parametrize("shape", [(150, 12), (30, 50)])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_sparse_matrix_gives_the_dense_fit(shape, classes, monkeypatch):
    monkeypatch.setattr(design, "_SMALL", 0)
    rng = np.random.default_rng(0)
    inputs = rng.random(shape) * (rng.random(shape) < 0.08)
    inputs[:, 0] = 1e6 + rng.standard_normal(shape[0])
    labels = inputs[:, 0] + 3 * inputs[:, 1] + rng.standard_normal(shape[0])
    labels = labels.argsort().argsort() * classes // labels.size if classes else labels
    weights = rng.uniform(0.5, 2, labels.size)
    estimator = BayesianGLMClassifier() if classes else BayesianGLM()
    rows = sparse.csc_matrix(inputs)
    fit = clone(estimator).fit(rows, labels, weights)
    assert_same_fit(fit, estimator.fit(inputs, labels, weights), rows, share=1e-4)
    if classes:
        np.testing.assert_allclose(fit.predict_proba(rows), estimator.predict_proba(inputs), 1e-4)
    else:
        np.testing.assert_allclose(fit.predict(rows, True), estimator.predict(inputs, True), 1e-4)


def test_a_pipeline_with_one_hot_columns_finds_the_groups_means():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 150, (8000, 1))
    means = rng.standard_normal(150)
    labels = means[groups[:, 0]] + 0.1 * rng.standard_normal(8000)
    fit = make_pipeline(OneHotEncoder(), BayesianGLM()).fit(groups, labels)
    np.testing.assert_allclose(fit.predict(np.arange(150)[:, None]), means, atol=0.06)


def several_classes(n, coef):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((n, coef.shape[1]))
    return inputs, rng.multinomial(1, softmax(inputs @ coef.T, axis=1)).argmax(axis=1)


def test_many_samples_give_multinomial_regression_with_its_errors():
    inputs, labels = several_classes(3000, np.array([[1, 0], [-1, 1], [0, -1], [0.5, 0.5]]))
    inputs += 2
    fit = BayesianGLMClassifier().fit(inputs, np.array(list("abcd"))[labels])
    peer = LogisticRegression(C=1e6, tol=1e-8).fit(inputs, labels)
    chances = peer.predict_proba(inputs)
    rows = np.column_stack([inputs, np.ones(3000)])
    curvatures = chances[:, :, None] * (np.eye(4) - chances[:, None, :])
    fisher = np.einsum("ikl,ia,ib->kalb", curvatures, rows, rows).reshape(12, 12)
    variances = np.linalg.pinv(fisher, 1e-10).diagonal().reshape(4, 3)
    ours = np.column_stack([fit.coef_var_, fit.intercept_var_])
    np.testing.assert_allclose(ours, variances, rtol=0.03)
    np.testing.assert_allclose(fit.coef_, peer.coef_, atol=0.01)
    np.testing.assert_allclose(fit.predict_proba(inputs), chances, atol=0.01)


@pytest.mark.parametrize(("n", "p"), [(20, 2), (5, 6)])
def test_few_samples_give_the_softmax_posterior_of_importance_sampling(n, p):
    rng = np.random.default_rng(1)
    inputs, labels = several_classes(n, rng.standard_normal((3, p)))
    labels[:3] = 0, 1, 2
    draws = rng.standard_normal((60_000, 3, p))
    draws -= draws.mean(axis=1, keepdims=True)
    logs = log_softmax(draws @ inputs.T, axis=1)
    shares = softmax(logs[:, labels, np.arange(n)].sum(axis=1))
    mean = np.tensordot(shares, draws, 1)
    errors = np.sqrt(np.tensordot(shares, (draws - mean) ** 2, 1))
    fit = BayesianGLMClassifier(priors.Gaussian(), fit_intercept=False).fit(inputs, labels)
    assert (np.abs(fit.coef_ - mean) < 0.2 * errors).all()
    np.testing.assert_allclose(np.sqrt(fit.coef_var_), errors, rtol=0.1)
    chances = np.tensordot(shares, np.exp(logs), 1).T
    np.testing.assert_allclose(fit.predict_proba(inputs), chances, atol=0.05)


def test_the_names_of_the_classes_do_not_matter():
    inputs, labels = several_classes(60, 2 * np.eye(3, 4))
    plain = BayesianGLMClassifier().fit(inputs, labels)
    other = BayesianGLMClassifier().fit(inputs, (labels + 1) % 3)
    np.testing.assert_allclose(np.roll(plain.coef_, 1, axis=0), other.coef_, atol=1e-6)


def test_a_models_options_are_nested_parameters():
    inputs, labels, *_ = data_set("sparse", 0)
    given = priors.GaussBernoulli(density=0.5)
    estimator = BayesianGLM(given).set_params(prior__density=0.2, channel__noise_var=3.0)
    assert estimator.prior == priors.GaussBernoulli(density=0.2)
    assert estimator.get_params()["channel__noise_var"] == 3
    grid = {"prior": ["gauss_bernoulli"], "prior__density": [0.2, 0.3]}
    best = GridSearchCV(BayesianGLM(), grid, cv=2).fit(inputs, labels)
    assert best.best_estimator_.prior_.density == best.best_params_["prior__density"]
    with pytest.raises(ValueError, match=r"prior\.density"):
        estimator.set_params(prior__density=2)
    with pytest.raises(ValueError, match="'multiscale' has no option 'density'"):
        BayesianGLM().set_params(prior__density=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_a_generator_draws_the_start(source):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((150, 20))
    labels = np.abs(inputs @ rng.standard_normal(20))
    model = priors.Gaussian(), channels.Abs()

    def coef(seed):
        estimator = BayesianGLM(*model, fit_intercept=False, random_state=source(seed))
        return estimator.fit(inputs, labels).coef_

    np.testing.assert_array_equal(coef(0), coef(0))
    assert not np.array_equal(coef(0), coef(1))


X = np.arange(12.0).reshape(6, 2) ** 2


@pytest.mark.parametrize(
    ("estimator", "weights", "message"),
    [
        (BayesianGLM(), [1, 1, 1, 1, 1, -2], "negative value -2"),
        (BayesianGLM(), [1, 1, 1, 1, 1, np.nan], "sample_weight contains NaN"),
        (BayesianGLM(), np.full(6, 1 / 6), "divide the weights by their mean"),
        (BayesianGLM(algorithm="amp"), 1.5, "amp takes only whole numbers"),
        (BayesianGLMClassifier(algorithm="gvamp"), None, "gvamp takes only two classes"),
        (BayesianGLM(algorithm="EP"), None, "Did you mean 'ep'"),
        (BayesianGLM(damping=1), None, "damping == 1"),
        (BayesianGLM(max_iter=0), None, "max_iter == 0"),
    ],
)
def test_bad_weights_and_parameters_are_refused_by_their_cause(estimator, weights, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, np.arange(6) % 3, sample_weight=weights)


def test_a_softmax_that_is_too_large_is_refused():
    inputs = np.random.default_rng(0).standard_normal((400, 100))
    with pytest.raises(ValueError, match="the limit is 12,000"):
        BayesianGLMClassifier().fit(inputs, np.arange(400) % 150)
