"""The estimators on sparse teachers, over four sorts of matrix."""

import itertools
import warnings

import numpy as np
import pytest
from designs import DESIGNS, sparse_teacher
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV

from spinodal import BayesianGLM, BayesianGLMClassifier


@pytest.mark.campaign
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize("prior", ["gauss_bernoulli", "multiscale"])
def test_sparse_teachers(name, prior):
    converged, errors, believed, lasso = [], [], [], []
    for seed, n in itertools.product(range(10), (40, 300) if name == "digits" else (150,)):
        inputs, labels, weights = sparse_teacher(name, seed, n, 200)
        fits = (BayesianGLMClassifier(prior), labels > 1), (BayesianGLM(prior), labels)
        for estimator, y in fits:
            with warnings.catch_warnings(record=True) as raised:
                warnings.simplefilter("always")
                fit = estimator.fit(inputs, y)
            assert fit.converged_ != any(w.category is ConvergenceWarning for w in raised)
            converged.append(fit.converged_)
        if name in ("gaussian", "zero_one"):
            errors.append(np.mean((fit.coef_ - weights) ** 2))
            believed.append(fit.coef_var_.mean())
            lasso.append(np.mean((LassoCV().fit(inputs, labels).coef_ - weights) ** 2))
    print(name, np.mean(converged), errors and np.sum([believed, lasso], axis=1) / sum(errors))
    assert np.mean(converged) >= 0.9
    if errors:
        assert np.mean(errors) < np.mean(lasso)
        # The default prior can't rule out small coefficients, of which these teachers have none.
        most = 1.25 if prior == "gauss_bernoulli" else 1.5
        assert 0.75 < np.mean(believed) / np.mean(errors) < most
