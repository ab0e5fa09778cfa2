"""Data on which a fit once collapsed or misjudged its errors, against plain maximum likelihood."""

import warnings

import numpy as np
import pytest
from designs import sparse_teacher
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from spinodal import BayesianGLM, BayesianGLMClassifier, channels, priors
from spinodal.estimators.bayesian_glm import CalibrationWarning
from spinodal.estimators.problem import Problem

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COEF = np.array([0.5, -0.3, 0, 0, 0.2])
PRIORS = ["multiscale", "gauss_bernoulli"]


def with_ones(inputs):
    return np.column_stack([inputs, np.ones(len(inputs))])


def standard_errors(inputs, precisions=1.0):
    rows = with_ones(inputs)
    return np.sqrt(np.linalg.inv((rows.T * precisions) @ rows).diagonal())[:-1]


def assert_near(fit, coef, errors):
    """A learnt prior may shrink a clear coefficient, by a part of its error."""
    clear = COEF != 0
    assert (np.abs(fit.coef_ - coef) < errors)[clear].all()
    np.testing.assert_allclose(np.sqrt(fit.coef_var_[clear]), errors[clear], rtol=0.25)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(
    ("count", "shift", "leverage"), [(1, 100, 0), (1, -1e12, 0), (130, 5, 0), (4, 0, 30)]
)
def test_outliers_leave_the_fit_of_the_clean_rows(prior, count, shift, leverage):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((400, 5))
    labels = 7 + inputs @ COEF + 0.1 * rng.standard_normal(400)
    labels[:count] += shift
    inputs[:count, 0] += leverage
    clean = np.linalg.lstsq(with_ones(inputs[count:]), labels[count:])[0]
    fit = BayesianGLM(prior, "outliers").fit(inputs, labels)
    assert_near(fit, clean[:-1], 0.1 * standard_errors(inputs[count:]))
    assert fit.channel_.fraction == pytest.approx(count / 400, rel=0.6)


@pytest.mark.parametrize("size", [0.22, 0.3, 0.45])  # 88%, 75% and 56% of the ratings are 3
@pytest.mark.parametrize("count", [0, 5])
def test_labels_that_are_mostly_equal_do_not_make_the_others_outliers(size, count):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((300, 3))
    labels = np.round(3 + size * (inputs[:, 0] + rng.standard_normal(300)))
    labels[:count] = 99
    clean, squares, _, _ = np.linalg.lstsq(with_ones(inputs[count:]), labels[count:])
    errors = np.sqrt(squares / 300) * standard_errors(inputs[count:])
    # With the most ties it rightly says that its errors are too large.
    with warnings.catch_warnings(action="ignore", category=CalibrationWarning):
        fit = BayesianGLM(channel="outliers").fit(inputs, labels)
    assert fit.status_ == "ok"
    assert abs(fit.coef_[0] - clean[0]) < errors[0]
    assert 0.8 < np.sqrt(fit.coef_var_[0]) / errors[0] < 2


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(("n", "log_rate"), [(2000, -2), (400, 3), (100, 25)])
def test_rare_and_large_counts_give_maximum_likelihood(prior, n, log_rate):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((n, 5))
    counts = rng.poisson(np.exp(log_rate + inputs @ COEF))
    rows = with_ones(inputs)
    best = np.append(COEF, log_rate)
    for _ in range(8):
        rates = np.exp(rows @ best)
        best += np.linalg.solve((rows.T * rates) @ rows, rows.T @ (counts - rates))
    fit = BayesianGLM(prior, "poisson").fit(inputs, counts)
    assert_near(fit, best[:-1], standard_errors(inputs, rates))
    assert fit.predict(inputs).sum() == pytest.approx(counts.sum(), rel=0.01)


def test_a_group_without_counts_is_predicted_to_have_few():
    rng = np.random.default_rng(0)
    group = np.arange(600) < 3
    inputs = np.column_stack([group, rng.standard_normal(600)])
    counts = rng.poisson(5 * np.exp(inputs[:, 1] / 2)) * ~group
    assert BayesianGLM(channel="poisson").fit(inputs, counts).predict([[1, 0]]) < 1


@pytest.mark.parametrize(
    ("prior", "degree", "columns"),
    [
        ("multiscale", 2, 2),
        ("multiscale", 2, 5),
        ("multiscale", 4, 4),
        ("gauss_bernoulli", 2, 2),
        ("gaussian", 3, 3),
    ],
)
def test_powers_of_a_year_fit_as_well_as_least_squares(prior, degree, columns):
    rng = np.random.default_rng(0)
    years = rng.uniform(2000, 2020, 300)
    labels = ((years - 2010) / 10) ** degree + 0.05 * rng.standard_normal(300)
    misses = labels - np.polynomial.Polynomial.fit(years, labels, degree)(years)
    inputs = years[:, None] ** np.arange(1, columns + 1)
    score = BayesianGLM(prior).fit(inputs, labels).score(inputs, labels)
    assert score == pytest.approx(1 - misses.var() / labels.var(), abs=1e-3)


@pytest.mark.parametrize("channel", ["logistic", "sign"])
@pytest.mark.parametrize("prior", PRIORS)
def test_classes_that_depend_on_the_difference_of_two_columns(prior, channel):
    shared, signal, noise = np.random.default_rng(0).standard_normal((3, 600))
    inputs = np.column_stack([shared, shared + 0.01 * signal])
    labels = signal + 0.3 * noise > 0
    fits = BayesianGLMClassifier(prior, channel), LogisticRegression(C=1e12, solver="newton-cg")
    ours, best = (f.fit(inputs[:300], labels[:300]).score(inputs[300:], labels[300:]) for f in fits)
    assert ours == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize("algorithm", ["auto", "gvamp"])
def test_each_of_correlated_columns_has_its_own_variance(algorithm):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((2000, 250))
    inputs[:, 1:20:2] = 0.99 * inputs[:, 0:20:2] + 0.141 * inputs[:, 1:20:2]
    labels = inputs @ rng.standard_normal(250) + rng.standard_normal(2000)
    fit = BayesianGLM(algorithm=algorithm).fit(inputs, labels)
    np.testing.assert_allclose(np.sqrt(fit.coef_var_), standard_errors(inputs), rtol=0.1)


def test_a_year_and_its_square_are_found_among_more_columns_than_samples():
    rng = np.random.default_rng(0)
    years = rng.uniform(2000, 2020, 200)
    inputs = np.column_stack([years, years**2, rng.standard_normal((200, 150))])
    labels = ((years - 2010) / 10) ** 2 + 0.3 * inputs[:, 2] + 0.05 * rng.standard_normal(200)
    assert BayesianGLM().fit(inputs[:100], labels[:100]).score(inputs[100:], labels[100:]) > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(900, 1300), (1500, 1100)])
def test_one_correlated_pair_in_a_large_matrix_is_not_left_to_amp(shape):
    inputs, _, coef = sparse_teacher("gaussian", 0, *shape, density=0.05)
    inputs[:, 1] = 0.99 * inputs[:, 0] + 0.141 * inputs[:, 1]
    coef[:2] = 0.3, -0.3
    labels = inputs @ coef + 0.05 * np.random.default_rng(1).standard_normal(shape[0])
    fit = BayesianGLM().fit(inputs, labels)
    known = 0.05 * standard_errors(inputs[:, coef != 0])  # were the support given
    np.testing.assert_allclose(np.sqrt(fit.coef_var_[:2]), known[:2], rtol=0.2)


def test_a_column_in_large_units_leaves_a_given_priors_posterior_exact():
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((200, 3)) * [5e4, 1, 1]
    labels = inputs @ [2e-5, 1, -1] + 0.5 * rng.standard_normal(200)
    centred = inputs - inputs.mean(axis=0)
    covariance = np.linalg.inv(centred.T @ centred / 0.25 + np.eye(3) / 100)
    prior = priors.Gaussian(var=100)
    fit = BayesianGLM(prior, channels.Linear(noise_var=0.25)).fit(inputs, labels)
    np.testing.assert_allclose(fit.coef_, covariance @ centred.T @ labels / 0.25, rtol=1e-6)
    np.testing.assert_allclose(fit.coef_var_, covariance.diagonal(), rtol=1e-6)
    for channel in (channels.Logistic(), channels.Sign(noise_var=1)):
        classifier = BayesianGLMClassifier(prior, channel)
        large = classifier.fit(inputs, labels > 0).coef_var_
        plain = classifier.fit(inputs / [5e4, 1, 1], labels > 0).coef_var_
        np.testing.assert_allclose(large[1:], plain[1:], rtol=0.05)


@pytest.mark.parametrize("weak", [0.1, 0.2, 0.5])
def test_intervals_cover_nine_weak_predictors_beside_a_strong_one(weak):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(40):
        coef = np.append(10, weak * rng.choice([-1, 1], 9))
        inputs = rng.standard_normal((100, 10))
        fit = BayesianGLM().fit(inputs, inputs @ coef + rng.standard_normal(100))
        covered.append(np.abs(fit.coef_ - coef) < 1.96 * np.sqrt(fit.coef_var_))
    assert 0.9 < np.mean(covered) < 0.99


def test_few_samples_give_the_variance_of_students_t():
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((9, 2))
    labels = inputs @ [100, -100] + rng.standard_normal(9)
    squares = np.linalg.lstsq(with_ones(inputs), labels)[1]
    variances = squares / (9 - 3 - 2) * standard_errors(inputs) ** 2
    np.testing.assert_allclose(BayesianGLM().fit(inputs, labels).coef_var_, variances, rtol=0.01)


@pytest.mark.parametrize("p", [4, 20])
def test_the_evidence_that_chooses_between_starts_is_exact_for_gaussians(p, monkeypatch):
    solve = Problem.solve
    found = []

    def watched(problem, starts):
        fit = solve(problem, starts)
        found.append(problem.algorithm.log_evidence(fit.state))
        return fit

    monkeypatch.setattr(Problem, "solve", watched)
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((10, p))
    labels = 0.5 * rng.standard_normal(10) + 0.3 * inputs[:, 0]
    exact = []
    for variance, noise in [(1.0, 0.5), (0.1, 2.0)]:
        same_noise = channels.Outliers(noise_var=noise, outlier_var=noise)
        for channel in (channels.Linear(noise_var=noise), same_noise):
            prior = priors.Gaussian(var=variance)
            BayesianGLM(prior, channel, fit_intercept=False, tol=1e-12).fit(inputs, labels)
        kernel = variance * inputs @ inputs.T + noise * np.eye(10)
        exact.append(multivariate_normal(cov=kernel).logpdf(labels))
    np.testing.assert_allclose(np.subtract(found[2:], found[:2]), exact[1] - exact[0], atol=1e-4)
