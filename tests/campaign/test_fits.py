"""The default fits on awkward data, against the best of scikit-learn's linear models."""

import warnings

import numpy as np
import pytest
from data_sets import FAMILIES, data_set
from scipy.special import xlogy
from sklearn import linear_model as lm
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spinodal import BayesianGLM, BayesianGLMClassifier

pytestmark = [pytest.mark.campaign, pytest.mark.filterwarnings("ignore")]

SEEDS = range(15)  # in each of 22 families
COVERAGE_SEEDS = range(60)


def margin(inputs):
    """Return the share of the best peer's held-out loss by which a fit may exceed it.

    Fitting k weights adds about chi^2_k / n of the noise to the loss, so even of two equally good
    methods, one is luckier with a training set by about sqrt(2 k) / n.
    """
    return 0.05 + np.sqrt(2 * min(inputs.shape)) / len(inputs)


def estimator(channel):
    classes = channel in ("logistic", "softmax")
    return BayesianGLMClassifier() if classes else BayesianGLM(channel=channel)


def peers(channel):
    if channel in ("logistic", "softmax"):
        tuned = lm.LogisticRegressionCV(cv=3, scoring="neg_log_loss")
        return [lm.LogisticRegression(C=1e12, solver="newton-cholesky"), tuned]
    if channel == "poisson":
        plain = lm.PoissonRegressor(alpha=0, solver="newton-cholesky")
        return [plain, GridSearchCV(plain, {"alpha": [1e-3, 1e-2, 0.1, 1]}, cv=3)]
    squares = [lm.LinearRegression(), lm.RidgeCV(np.geomspace(1e-6, 1e4, 21)), lm.LassoCV()]
    robust = [lm.HuberRegressor(alpha=0, max_iter=1000), lm.QuantileRegressor(alpha=0)]
    return squares + robust * (channel == "outliers")


def losses(channel, fit, data):
    """Return each held-out row's log-loss, Poisson deviance or square error."""
    inputs, y = data.fresh_inputs, data.fresh_labels
    if channel in ("logistic", "softmax"):
        chances = (fit.predict_proba(inputs) * (y[:, None] == fit.classes_)).sum(axis=1)
        return -np.log(np.maximum(chances, 1e-12))
    mean = fit.predict(inputs)
    return 2 * (xlogy(y, y / mean) - y + mean) if channel == "poisson" else (y - mean) ** 2


def peer_losses(channel, data):
    fits = (make_pipeline(StandardScaler(), peer) for peer in peers(channel))
    each = [losses(channel, fit.fit(data.inputs, data.labels), data) for fit in fits]
    return each[np.nanargmin(np.mean(each, axis=1))]


@pytest.mark.parametrize("name", FAMILIES)
def test_no_fit_is_clearly_worse_than_the_best_peer(name):
    channel = FAMILIES[name].channel
    worse = {}
    for seed in SEEDS:
        data = data_set(name, seed)
        fit = estimator(channel).fit(data.inputs, data.labels)
        assert fit.status_ == "ok", seed
        ours = losses(channel, fit, data)
        best = peer_losses(channel, data)
        error = np.std(ours - best) / np.sqrt(ours.size)
        if not ours.mean() < (1 + margin(data.inputs)) * best.mean() + 3 * error:
            worse[seed] = ours.mean() / best.mean()
    assert not worse


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.tall])
def test_intervals_cover_the_truth(name):
    covered = []
    for seed in COVERAGE_SEEDS:
        data = data_set(name, seed)
        fit = estimator(FAMILIES[name].channel).fit(data.inputs, data.labels)
        if fit.coef_.shape == data.coef.shape:  # or else a class was never drawn
            covered.append(np.mean(np.abs(fit.coef_ - data.coef) < 1.96 * np.sqrt(fit.coef_var_)))
    print(f"{name}: {np.mean(covered):.3f}")
    assert len(covered) > 0.9 * len(COVERAGE_SEEDS)
    assert 0.90 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_the_log_loss_of_three_classes_is_that_of_a_tuned_logistic_regression(load):
    def log_loss(classifier):
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        data = load(return_X_y=True)
        return -cross_val_score(classifier, *data, cv=folds, scoring="neg_log_loss").mean()

    tuned = [lm.LogisticRegressionCV(scoring=each) for each in ("accuracy", "neg_log_loss")]
    best = min(log_loss(make_pipeline(StandardScaler(), peer)) for peer in tuned)
    with warnings.catch_warnings(action="error"):
        ours = log_loss(BayesianGLMClassifier())
    print(f"{load.__name__}: {ours:.3f} against {best:.3f}")
    assert ours < best + 0.03
