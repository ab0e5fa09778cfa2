"""The scikit-learn estimators, against closed forms, exact sums and a cross-validated LASSO."""

import itertools
import warnings

import numpy as np
import pytest
from designs import sparse_teacher
from scipy.special import expit, softmax
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from spinodal import BayesianGLM, BayesianGLMClassifier, channels, priors
from spinodal.estimators.bayesian_glm import CalibrationWarning

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [BayesianGLM(), BayesianGLMClassifier()], ids=repr)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert len(passed) > 40
    assert {f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse")} <= passed


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_a_gaussian_prior_gives_the_exact_posterior_in_the_users_units(shape):
    rng, (n, p) = np.random.default_rng(0), shape
    inputs = 5 + rng.standard_normal((n + 3, p)) * np.geomspace(0.01, 10, p)
    (inputs, fresh), labels = np.split(inputs, [n]), 100 + rng.standard_normal(n)
    model = priors.Gaussian(mean=0.2, var=2), channels.Linear(noise_var=0.5)
    fit = BayesianGLM(*model, tol=1e-14).fit(inputs, labels)
    rows, fresh_rows = (np.column_stack([x, np.ones(len(x))]) for x in (inputs, fresh))
    precision = np.append(np.full(p, 1 / 2), 0)
    covariance = np.linalg.inv(np.diag(precision) + rows.T @ rows / 0.5)
    mean = covariance @ (0.2 * precision + rows.T @ labels / 0.5)
    assert (fit.prior_, fit.channel_, fit.status_) == (*model, "ok")
    np.testing.assert_allclose([*fit.coef_, fit.intercept_], mean, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose([*fit.coef_var_, fit.intercept_var_], covariance.diagonal(), 1e-4)
    std = np.sqrt(0.5 + ((fresh_rows @ covariance) * fresh_rows).sum(axis=1))
    np.testing.assert_allclose(fit.predict(fresh, return_std=True), [fresh_rows @ mean, std], 1e-4)


def test_a_sparse_posterior_is_near_the_sum_over_all_supports():
    inputs, labels, _ = sparse_teacher("gaussian", 0, 25, 8, density=0.3, noise=0.3)
    labels, odds, means = labels - 1, [], []
    for on in map(np.array, itertools.product([0.0, 1.0], repeat=8)):
        kernel = (inputs * on) @ inputs.T + 0.3 * np.eye(25)
        dual = np.linalg.solve(kernel, labels)
        odds.append(on.sum() * np.log(3 / 7) - (np.linalg.slogdet(kernel)[1] + labels @ dual) / 2)
        means.append(on * (dual @ inputs))
    model = priors.GaussBernoulli(density=0.3), channels.Linear(noise_var=0.3)
    fit = BayesianGLM(*model, fit_intercept=False).fit(inputs, labels)
    assert (np.abs(fit.coef_ - softmax(odds) @ means) < 0.1 * np.sqrt(fit.coef_var_)).all()


def test_the_units_of_columns_and_labels_do_not_matter():
    inputs, labels, _ = sparse_teacher("zero_one", 0, 80, 60)
    units = np.geomspace(1e-6, 1e6, 60)
    plain = BayesianGLM().fit(inputs, labels)
    other = BayesianGLM().fit(units * (inputs + 50), 1e8 * (labels - 7))
    np.testing.assert_allclose(other.coef_ * units / 1e8, plain.coef_, atol=1e-5)
    np.testing.assert_allclose(other.coef_var_ * (units / 1e8) ** 2, plain.coef_var_, rtol=1e-3)
    predicted = other.predict(units * (inputs + 50)) / 1e8 + 7
    np.testing.assert_allclose(predicted, plain.predict(inputs), atol=1e-4)


@pytest.mark.parametrize("algorithm", ["ep", "gvamp", "amp"])
@pytest.mark.parametrize("prior", ["multiscale", "gauss_bernoulli"])
def test_each_algorithm_learns_the_noise_and_knows_its_error(algorithm, prior):
    inputs, labels, weights = sparse_teacher("zero_one", 0, 400, 300, density=0.2)
    fit = BayesianGLM(prior, algorithm=algorithm).fit(inputs, labels)
    assert fit.channel_.noise_var == pytest.approx(0.05, rel=0.25)
    if prior == "gauss_bernoulli":
        assert fit.prior_.density == pytest.approx(0.2, abs=0.06)
    # The error of 60 weights scatters by 20%.
    assert fit.coef_var_.mean() == pytest.approx(np.mean((fit.coef_ - weights) ** 2), rel=0.5)


@pytest.mark.parametrize("algorithm", ["ep", "gvamp", "amp"])
def test_noiseless_labels_give_the_teacher(algorithm):
    inputs, labels, weights = sparse_teacher("gaussian", 0, 100, 200, noise=0)
    fit = BayesianGLM(algorithm=algorithm).fit(inputs, labels)
    np.testing.assert_allclose(fit.coef_, weights, atol=1e-4)


@pytest.mark.slow
def test_the_choice_follows_the_design_and_its_size():
    cases = {("gaussian", 50): "ep", ("zero_one", 900): "amp", ("correlated", 200): "ep"}
    for (name, size), algorithm in cases.items():
        inputs, labels, _ = sparse_teacher(name, 0, size, 3 * size // 2, density=0.05)
        assert BayesianGLM().fit(inputs, labels).algorithm_ == algorithm


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "channel"),
    [
        (priors.Binary(), channels.Sign()),
        (priors.Laplace(), channels.Relu(noise_var=0.1)),
        (priors.Gaussian(), channels.Abs()),
    ],
    ids=lambda model: model.name,
)
@pytest.mark.parametrize("named", [False, True])
def test_other_models(prior, channel, named):
    rng = np.random.default_rng(0)
    inputs, weights = rng.standard_normal((300, 50)) / 7, prior.sample(rng, 50)
    estimator = BayesianGLMClassifier if channel.name == "sign" else BayesianGLM
    model = (prior.name, channel.name) if named else (prior, channel)
    labels = channel.sample(rng, inputs @ weights)
    fit = estimator(*model).fit(inputs, labels)
    assert min(np.mean((fit.coef_ - sign * weights) ** 2) for sign in (1, -1)) < 0.1
    assert fit.score(inputs, labels) > 0.8


@pytest.mark.slow
def test_many_samples_give_logistic_regression_with_its_errors():
    rng = np.random.default_rng(0)
    inputs = 2 + rng.standard_normal((3000, 3))
    chance = expit(inputs @ [1, -2, 0.5] - 1)
    labels = np.where(rng.random(3000) < chance, "yes", "no")
    fit, peer = BayesianGLMClassifier("gaussian").fit(inputs, labels), LogisticRegression(C=1e6)
    rows = np.column_stack([inputs, np.ones(3000)])
    chance = peer.fit(inputs, labels).predict_proba(inputs)[:, 1]
    variances = np.linalg.inv((rows.T * chance * (1 - chance)) @ rows).diagonal()
    np.testing.assert_allclose([*fit.coef_var_, fit.intercept_var_], variances, rtol=0.03)
    np.testing.assert_allclose(fit.predict_proba(inputs)[:, 1], chance, atol=0.01)


def test_predictive_probabilities_are_calibrated():
    rng = np.random.default_rng(0)
    inputs, weights = rng.standard_normal((5200, 100)), rng.standard_normal(100)
    labels = inputs @ weights > 0
    fit = BayesianGLMClassifier(priors.Gaussian(), channels.Sign()).fit(inputs[:200], labels[:200])
    believed = fit.predict_proba(inputs[200:]).max(axis=1).mean()
    assert believed == pytest.approx(fit.score(inputs[200:], labels[200:]), abs=0.05)
    assert believed > 0.75


def test_a_fit_that_cannot_be_trusted_warns():
    inputs, labels, _ = sparse_teacher("gaussian", 0, 200, 50, noise=0.5)
    with pytest.warns(ConvergenceWarning, match="2 iterations"):
        assert not BayesianGLM(max_iter=2).fit(inputs, labels).converged_
    with pytest.warns(CalibrationWarning, match="residuals contradict"):
        BayesianGLM("gaussian", channels.Linear(noise_var=0.02)).fit(inputs, labels)
    with pytest.warns((CalibrationWarning, ConvergenceWarning)):
        BayesianGLM(algorithm="amp").fit(*sparse_teacher("correlated", 0, 200, 50)[:2])


def test_a_constant_column_changes_nothing():
    inputs, labels, _ = sparse_teacher("gaussian", 0, 50, 20)
    plain = BayesianGLM().fit(inputs, labels)
    fit = BayesianGLM().fit(np.insert(inputs, 3, 0.1, axis=1), labels)
    np.testing.assert_allclose(fit.coef_, np.insert(plain.coef_, 3, 0), atol=1e-4)
    np.testing.assert_allclose(BayesianGLM().fit(inputs, np.full(50, 3.0)).predict(inputs), 3)


X = np.arange(12.0).reshape(6, 2) ** 2


@pytest.mark.parametrize(
    ("estimator", "inputs", "labels", "message"),
    [
        (BayesianGLM(), np.where(X == 4, np.nan, X), X[:, 0], "NaN"),
        (BayesianGLM(), X, X[:5, 0], "inconsistent numbers of samples"),
        (BayesianGLM(), 0 * X + 1, X[:, 0], "every column of X is constant"),
        (BayesianGLM("gaus"), X, X[:, 0], "prior: unknown name 'gaus'. Did you mean 'gaussian'"),
        (BayesianGLM("mixture"), X, X[:, 0], "prior.probabilities: is missing"),
        (BayesianGLM(channel=channels.Abs()), X, -X[:, 0], "never gives the label -100"),
        (BayesianGLMClassifier(), X, np.ones(6), "only one class"),
        (BayesianGLMClassifier(channel="sign"), X, np.arange(6) % 3, "logistic takes any number"),
        (BayesianGLMClassifier(channel="linear"), X, np.arange(6) % 2, "gives no classes"),
    ],
)
def test_bad_input_is_refused_by_its_cause(estimator, inputs, labels, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(inputs, labels)


@pytest.mark.slow
def test_on_diabetes_it_is_as_good_as_the_lasso():
    data, folds = load_diabetes(return_X_y=True), KFold(5, shuffle=True, random_state=0)
    ours, lasso = (cross_val_score(e, *data, cv=folds).mean() for e in (BayesianGLM(), LassoCV()))
    assert ours == pytest.approx(lasso, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gaussian", "zero_one"])
def test_on_independent_columns_it_beats_the_lasso_and_knows_its_error(name):
    errors, variances = [], []
    for seed in range(30):  # one fit's error scatters by 40%
        inputs, labels, weights = sparse_teacher(name, seed, 150, 300)
        fit = BayesianGLM().fit(inputs, labels)
        errors.append(np.mean((fit.coef_ - weights) ** 2))
        variances.append(fit.coef_var_.mean())
        if not seed:
            lasso = LassoCV(max_iter=10_000).fit(inputs, labels)
            assert errors[-1] < np.mean((lasso.coef_ - weights) ** 2)
    assert np.mean(variances) == pytest.approx(np.mean(errors), rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "n"), [("correlated", 80), ("digits", 40), ("digits", 300)])
def test_on_dependent_columns_nine_fits_in_ten_converge_and_the_rest_warn(name, n):
    converged = 0
    for seed in range(10):
        inputs, labels, _ = sparse_teacher(name, seed, n, 100)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fit = BayesianGLM().fit(inputs, labels)
        assert fit.converged_ != any(each.category is ConvergenceWarning for each in caught)
        converged += fit.converged_
    assert converged >= 9
