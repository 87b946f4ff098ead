"""Contract tests for every built-in optimiser except the language-model agents, which are tested separately."""

import ast
import importlib
import inspect
import subprocess
import sys

import moocore
import numpy as np
import pytest

import baselines
from baselines.contract.registry import (
    BUILTINS,
    MULTI_OBJECTIVE_BASELINES,
    PAPER_BASELINES,
    SINGLE_OBJECTIVE_BASELINES,
    get_paper_params,
)

NAMES = [name for name, builtin in BUILTINS.items() if not (builtin.needs_model or builtin.function_name)]
QUICK_PARAMS = {"rf-lcb-pbi": {"trees": 8}, "scalarized-ei": {"generations": 8}}


def make_quadratics(objectives):
    """Return a function of `objectives` conflicting quadratics on the unit cube; a single objective is a float."""
    centres = np.linspace(0.2, 0.8, objectives)[:, None]

    def evaluate_quadratics(unit):
        values = ((unit - centres) ** 2).mean(axis=1)
        return values if objectives > 1 else float(values[0])

    return evaluate_quadratics


class OptimiserRunner:
    def __init__(self, name):
        self.builtin = BUILTINS[name]
        if self.builtin.extra == "torch":
            pytest.importorskip("bofire")
        if self.builtin.extra == "optuna":
            pytest.importorskip("optuna")
        self.cls = getattr(baselines, self.builtin.class_name)
        self.objectives = 1 if self.builtin.single_objective_only else 2
        # The budget exceeds every initial design in two variables. A step on torch takes half a second.
        self.budget = 3 if self.builtin.slow else 16

    def run_optimiser(self, objective_function=None, *, dim=2, budget=None, seed=0, lower=-1.0, upper=3.0, **params):
        """Run the optimiser on `objective_function`, and assert that `budget` and the bounds are respected.

        Also check the returned front. Return the evaluated points, scaled to the unit cube, and their values.
        """
        objective_function, budget = objective_function or make_quadratics(self.objectives), budget or self.budget
        bounds = np.array([np.broadcast_to(lower, dim), np.broadcast_to(upper, dim)], dtype=float)
        widths = np.where(bounds[1] > bounds[0], bounds[1] - bounds[0], 1)
        points, values = [], []

        def record_evaluation(x):
            points.append(x.copy())
            values.append(objective_function((x - bounds[0]) / widths))
            return values[-1]

        params = QUICK_PARAMS.get(self.builtin.name, {}) | params
        front = self.cls(budget, dim, bounds, seed=seed, **params)(record_evaluation)
        X, F = np.array(points), np.array(values, dtype=float).reshape(len(points), -1)
        assert X.shape == (budget, dim)
        assert ((bounds[0] <= X) & (bounds[1] >= X)).all()
        best = F[moocore.is_nondominated(F)] if F.shape[1] > 1 else F.min(axis=0, keepdims=True)
        assert sorted(front.F.tolist()) == sorted(best.tolist())
        evaluated = np.hstack([X, F]).tolist()
        assert all(row in evaluated for row in np.hstack([front.X, front.F]).tolist())
        return (X - bounds[0]) / widths, F


@pytest.fixture(params=NAMES)
def runner(request):
    return OptimiserRunner(request.param)


def test_points_depend_on_the_seed_and_not_on_global_random_state(runner):
    np.random.seed(1)
    first = runner.run_optimiser(seed=7)[0]
    np.random.seed(2)
    assert np.array_equal(first, runner.run_optimiser(seed=7)[0])
    assert not np.array_equal(first, runner.run_optimiser(seed=8)[0])


@pytest.mark.parametrize(
    ("name", "objectives"),
    [(name, m) for name in NAMES for m in range(1, 2 if BUILTINS[name].single_objective_only else 7)],
)
def test_one_to_six_objectives(name, objectives):
    runner = OptimiserRunner(name)
    assert runner.run_optimiser(make_quadratics(objectives))[1].shape[1] == objectives


def test_one_variable(runner):
    assert len(np.unique(runner.run_optimiser(dim=1)[0])) > 1


def test_a_hundred_variables(runner):
    # These designs take all of a small budget, which would leave the model untested.
    budget = {"samo-cobra": 112, "rf-parego": 210}.get(runner.builtin.name)
    assert len(np.unique(runner.run_optimiser(dim=100, budget=budget)[0], axis=0)) > 1


@pytest.mark.parametrize("budget", [1, 2, 3])
def test_a_budget_below_the_initial_design(runner, budget):
    assert len(runner.run_optimiser(dim=5, budget=budget)[0]) == budget


@pytest.mark.parametrize(
    "distort",
    [lambda f: np.full_like(f, 0.1), lambda f: np.append(f[:-1], 0), lambda f: np.round(4 * f), lambda f: f[0] + 0 * f],
    ids=["constant", "one constant", "plateaus", "equal objectives"],
)
def test_constant_and_duplicate_values(runner, distort):
    objective_function = make_quadratics(runner.objectives)
    assert len(np.unique(runner.run_optimiser(lambda x: distort(np.atleast_1d(objective_function(x))))[0], axis=0)) > 1


@pytest.mark.parametrize("scales", [(1e-6, 1e9), (1e9, 1e-6)])
def test_scales_of_objectives_and_variables(runner, scales):
    objective_function, factors = make_quadratics(runner.objectives), np.array(scales[: runner.objectives])
    points, _ = runner.run_optimiser(
        lambda x: factors * (objective_function(x) - 0.1), lower=-0.3 * np.array(scales), upper=scales
    )
    assert (np.ptp(points, axis=0) > 0.01).all()


def test_a_fixed_variable(runner):
    assert not runner.run_optimiser(lower=[0, 2], upper=[1, 2])[0][:, 1].any()


def test_exception_from_the_function_propagates_to_the_caller(runner):
    calls = iter(range(runner.budget - 1))
    objective_function = make_quadratics(runner.objectives)

    def evaluate_failing_objective(x):
        if next(calls, None) is None:
            raise OSError("the simulator is down")
        return objective_function(x)

    with pytest.raises(OSError, match="simulator"):
        runner.run_optimiser(evaluate_failing_objective)


def test_space_is_a_literal_whose_bounds_are_valid_parameters(runner):
    module = importlib.import_module(runner.builtin.module)
    (literal,) = (
        node.value
        for node in ast.parse(inspect.getsource(module)).body
        if isinstance(node, ast.Assign | ast.AnnAssign) and ast.unparse(node).startswith("SPACE")
    )
    space = ast.literal_eval(literal)
    assert set(space) <= set(inspect.signature(runner.cls).parameters) - {"budget", "dim", "bounds", "seed"}
    for end in (0, -1):
        params = {key: (values if isinstance(values, list) else values[:2])[end] for key, values in space.items()}
        runner.run_optimiser(budget=2 if runner.builtin.slow else 12, **params)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "random" and not BUILTINS[name].slow])
def test_optimiser_outperforms_random_search(name):
    runner = OptimiserRunner(name)
    objective_function = make_quadratics(runner.objectives)

    # A population method needs several generations: SciPy's first population alone has 60 members.
    budget = {"de": 600, "nsga2": 200, "nsga3": 200, "sms-emoa": 200, "moead": 200}.get(name, 60)

    def measure_front_distance(algorithm):
        """Return the median distance of `algorithm` from the front, where points have equal coordinates."""
        last_points = [
            algorithm.run_optimiser(objective_function, dim=4, budget=budget, seed=seed)[0][-20:] for seed in range(3)
        ]
        return np.median([np.median(points.std(axis=1)) for points in last_points])

    assert measure_front_distance(runner) < 0.75 * measure_front_distance(OptimiserRunner("random"))


def test_baseline_sets_and_paper_parameters_match_the_registry():
    assert {*MULTI_OBJECTIVE_BASELINES, *PAPER_BASELINES, *SINGLE_OBJECTIVE_BASELINES} <= set(BUILTINS)
    for name in MULTI_OBJECTIVE_BASELINES:
        for objectives in (2, 3):
            OptimiserRunner(name).run_optimiser(make_quadratics(objectives), **get_paper_params(name, objectives))


def test_the_registry_and_random_search_import_no_large_library():
    script = """
import sys
import baselines.contract.registry
assert "numpy" not in sys.modules
from baselines import RandomSearch
assert not {"scipy", "pymoo", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
