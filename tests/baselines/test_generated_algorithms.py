"""Tests of the paper's four generated algorithms, for details that the contract tests do not cover."""

import importlib
import warnings

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from baselines import MoeadEi, Nsga3
from baselines.contract.registry import BUILTINS
from baselines.gp.objective_models import ObjectiveModels
from baselines.gp.process import GaussianProcess
from baselines.models.forest import forest_predictions

SQUARE = [[0, 0], [1, 1]]


@pytest.mark.parametrize("name", ["moead-ei", "scalarized-ei", "rf-lcb-pbi", "rf-parego"])
def test_the_untuned_values_run_and_give_other_points(name):
    module = importlib.import_module(BUILTINS[name].module)
    cls = getattr(module, BUILTINS[name].class_name)
    tuned, untuned = (cls(16, 2, SQUARE, 0, **params)(lambda x: [x.sum(), -x.sum()]) for params in ({}, module.UNTUNED))
    assert not np.array_equal(tuned.X, untuned.X)


@pytest.mark.parametrize(
    ("dim", "budget", "initial", "population"), [(30, 400, 61, 60), (4, 400, 9, 9), (30, 40, 11, 11)]
)
def test_the_initial_design_caps_the_subproblems(dim, budget, initial, population):
    algorithm = MoeadEi(budget, dim, [[0] * dim, [1] * dim])
    assert (algorithm.initial, algorithm.population) == (initial, population)


def test_a_new_point_replaces_every_member_that_it_improves():
    values = np.array([[0.0, 1.0], [0.9, 0.9], [0.8, 0.8], [0.4, 0.4], [1.0, 0.1]])
    weights = np.array([[1.0, 0.0], [0.6, 0.4], [0.4, 0.6]])
    assert MoeadEi(9, 2, SQUARE)._replace_incumbents(np.arange(3), np.array([3, 4]), values, weights).tolist() == [
        0,
        3,
        3,
    ]


def test_selection_uses_the_active_objectives_uncertainty_and_deduplicates_children():
    mean, std = np.array([[0.9, 0.1], [0.9, 0.1]]), np.array([[0.01, 5.0], [0.2, 0.01]])
    weights = np.array([[0.5, 0.5], [0.6, 0.4]])
    assert MoeadEi(9, 2, SQUARE)._select_batch(mean, std, weights, np.full((2, 1), 0.4)).tolist() == [1]


def test_cold_fits_are_independent_of_previous_fits_and_warm_fits_are_not():
    X = np.random.default_rng(0).random((40, 3))
    F = np.sin(6 * X[:, :1])

    def fit_windows(cold_every, *windows):
        models = ObjectiveModels([GaussianProcess(3, noise=1e-3)], cold_every, warm_iterations=1)
        for window in windows:
            models.fit(X[window], F[window])
        return models.models[0].theta

    cold_theta = fit_windows(1, slice(5, 40))
    assert np.array_equal(fit_windows(1, slice(35), slice(5, 40)), cold_theta)
    assert not np.array_equal(fit_windows(2, slice(35), slice(5, 40)), cold_theta)


def test_forest_matches_scikit_learn_within_sampling_error():
    rng = np.random.default_rng(0)
    X, candidates = rng.random((60, 4)), rng.random((40, 4))
    y = X[:, 0] + X[:, 1] ** 2
    mean, std = forest_predictions(X, np.column_stack([y, -y]), candidates, rng, 300, 0.5, min_leaf=2)
    forest = RandomForestRegressor(300, max_features=0.5, min_samples_leaf=2, random_state=0).fit(X, y)
    trees = np.array([tree.predict(candidates) for tree in forest.estimators_])
    errors = (mean * [1, -1] - trees.mean(axis=0)[:, None]) / (trees.std(axis=0)[:, None] * np.sqrt(2 / 300))
    assert np.sqrt((errors**2).mean()) < 1.4
    assert std.mean() == pytest.approx(trees.std(axis=0).mean(), rel=0.05)


def test_nsga3_preserves_the_warning_filters():
    original_filters = list(warnings.filters)
    Nsga3(60, 2, SQUARE, seed=0)(lambda x: [x[0], 1 - x[0] + x[1]])
    assert warnings.filters == original_filters
