"""Tests of every built-in optimiser with constraints, failed evaluations and discrete variables."""

import importlib
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seed_statistics import compute_seed_median

from baselines import Nsga2, RandomSearch
from baselines.contract.archive import Archive
from baselines.contract.registry import BUILTINS, get_default_baselines

OPTIMISERS = [builtin for builtin in BUILTINS.values() if not (builtin.needs_model or builtin.function_name)]
QUICK_OPTIMISERS = [builtin for builtin in OPTIMISERS if not builtin.slow]
SQUARE = [[0, 0], [1, 1]]


class QuadraticFunction:
    """Quadratics with the sandbox's batch interface and `constraints`. An evaluation fails where `fails` is true."""

    def __init__(self, objectives, constraints=(), fails=None, kinds=("real", "real")):
        self.objectives, self.constraints, self.kinds = objectives, len(constraints), kinds
        self._constraints, self._fails, self.batches = constraints, fails, []

    def evaluate(self, X):
        self.batches.append(X.copy())
        F = np.column_stack([((X - centre) ** 2).sum(axis=1) for centre in (0.1, 0.3)[: self.objectives]])
        G = np.array([[g(x) for g in self._constraints] for x in X], dtype=float)
        if self._fails:
            failed = [self._fails(x) for x in X]
            F[failed], G[failed] = np.nan, np.nan
        return (F if self.objectives > 1 else F[:, 0]), G

    @property
    def X(self):
        return np.vstack(self.batches)


def run_builtin(builtin, budget, bounds=SQUARE, objectives=2, seed=0, **problem):
    if builtin.extra:
        pytest.importorskip({"torch": "bofire"}.get(builtin.extra, builtin.extra))
    func = QuadraticFunction(1 if builtin.single_objective_only else objectives, **problem)
    params = {"rf-lcb-pbi": {"trees": 5}, "scalarized-ei": {"generations": 8}}.get(builtin.name, {})
    cls = getattr(importlib.import_module(builtin.module), builtin.class_name)
    front = cls(budget, len(bounds[0]), bounds, seed=seed, **params)(func)
    assert len(func.X) == budget
    return func.X, front


def parametrize_builtins(builtins):
    return pytest.mark.parametrize("builtin", builtins, ids=lambda builtin: builtin.name)


def get_short_budget(builtin):
    return {"qparego": 3, "qlognehvi": 3, "optuna-gp": 11}.get(builtin.name, 20)


@parametrize_builtins([builtin for builtin in QUICK_OPTIMISERS if builtin.name not in ("random", "de")])
def test_search_converges_to_the_active_constraint_boundary(builtin):
    def measure_coordinate_sums(seed):
        X, front = run_builtin(builtin, 60, seed=seed, constraints=[lambda x: 1.2 - x.sum()])
        best_sum = front.X.sum(axis=1).min(initial=np.inf)  # infinite if no feasible point was found
        assert best_sum >= 1.2  # no seed returns an infeasible point
        return best_sum, np.median(X[-20:].sum(axis=1))

    best_sum, late_sum = compute_seed_median(measure_coordinate_sums)
    assert best_sum < 1.4
    assert late_sum > 0.95  # 0.2 to 0.6 without the constraint


@parametrize_builtins(OPTIMISERS)
def test_failures_consume_budget_and_are_excluded_from_the_front(builtin):
    calls = itertools.count()
    problem = {"constraints": [lambda x: x[0] - 2], "fails": lambda x: next(calls) % 3 == 0}
    X, front = run_builtin(builtin, get_short_budget(builtin), **problem)
    assert len(front.X) and all(x in np.delete(X, np.s_[::3], axis=0).tolist() for x in front.X.tolist())


@parametrize_builtins(QUICK_OPTIMISERS)
@pytest.mark.parametrize("constraints", [[], [lambda x: x[0] - 2]], ids=["free", "constrained"])
def test_front_is_empty_if_every_evaluation_fails(builtin, constraints):
    X, front = run_builtin(builtin, 16, constraints=constraints, fails=lambda x: True)
    assert not len(front.X) and len(np.unique(X, axis=0)) > 1


@parametrize_builtins(QUICK_OPTIMISERS)
def test_front_is_empty_without_feasible_points(builtin):
    _, front = run_builtin(builtin, 20, constraints=[lambda x: 1 + x[0], lambda x: 1])
    assert not len(front.F)


@parametrize_builtins([builtin for builtin in OPTIMISERS if builtin.extra == "torch"])
def test_one_objective_under_a_constraint(builtin):
    assert len(run_builtin(builtin, 3, objectives=1, constraints=[lambda x: x[0] - 2])[1].F) == 1


@parametrize_builtins(QUICK_OPTIMISERS)
def test_small_discrete_space_is_exhausted_before_any_design_repeats(builtin):
    X, front = run_builtin(builtin, 30, [[-0.5, -0.5], [3.5, 2.5]], kinds=("integer", "choice"))
    assert sorted(map(tuple, X[:12])) == list(itertools.product(range(4), range(3)))
    assert front.X.tolist() == [[0, 0]]


@parametrize_builtins(QUICK_OPTIMISERS)
def test_a_mixed_space_has_no_repeats(builtin):
    problem = {"kinds": ("real", "integer", "choice"), "constraints": [lambda x: 1 - x[1]]}
    X, _ = run_builtin(builtin, 24, [[0.5, -0.5, -0.5], [1, 2.5, 2.5]], **problem)
    assert len(np.unique(X, axis=0)) == 24 and np.array_equal(X[:, 1:], X[:, 1:].round())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(1, 5)), min_size=1, max_size=3), st.floats(0, 1))
def test_repeated_proposal_of_one_point_visits_every_design(variables, position):
    first, levels = np.transpose(variables)
    func, size = QuadraticFunction(1, kinds=("integer",) * len(first)), levels.prod()
    archive = Archive(func, size + 1, np.array([first - 0.5, first + levels - 0.5]), np.random.default_rng(0))
    rows = archive.evaluate_to_rows(np.full((size + 1, len(first)), position))
    assert not rows.any()
    assert sorted(map(tuple, func.X[:size])) == list(itertools.product(*map(range, first, first + levels)))


def test_penalised_values_rank_feasible_then_infeasible_then_failed():
    func = QuadraticFunction(1, constraints=[lambda x: 0.5 - x[0]], fails=lambda x: x[0] == 0.1)
    archive = Archive(func, 5, np.array(SQUARE, dtype=float))
    archive.evaluate(np.array([[0.1, 0.1], [0.2, 0.1], [0.4, 0.1]]))
    assert archive.front().tolist() == [2] and not len(archive.get_feasible_front().F)
    archive.evaluate(np.array([[0.9, 0.1], [0.6, 0.1]]))
    assert archive.front().tolist() == [4] and np.argsort(archive.penalised[:, 0]).tolist() == [4, 3, 2, 1, 0]
    assert archive.F[0] == archive.F[3] and archive.G[0] > 0


@pytest.mark.parametrize("non_finite_value", [np.nan, np.inf])
def test_non_finite_return_value_is_a_failed_evaluation(non_finite_value):
    front = RandomSearch(20, 1, [[0], [1]], seed=0)(lambda x: [x[0], non_finite_value if x[0] < 0.5 else 1 - x[0]])
    assert front.X.min() >= 0.5


def test_a_population_is_one_batch():
    func = QuadraticFunction(2)
    Nsga2(22, 2, SQUARE, population=10)(func)
    assert list(map(len, func.batches)) == [10, 10, 2]


def test_default_baselines_exclude_model_based_methods_at_a_large_budget():
    assert {"cobyqa", "cma-es"} <= set(get_default_baselines(1, 200))
    assert get_default_baselines(1, 10_000) == ("random", "de", "cma-es")
    assert get_default_baselines(2, 10_000) == ("random", "nsga2", "nsga3")
