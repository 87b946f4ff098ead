"""Tests that each library wrapper proposes the same points as a direct call of the library."""

import warnings
from contextlib import suppress

import cma
import numpy as np
import pytest
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.optimize import minimize as pymoo_minimize
from pymoo.problems.functional import FunctionalProblem
from pymoo.util.ref_dirs import get_reference_directions
from scipy.optimize import differential_evolution, minimize

import baselines

SEED, DIM = 11, 3
CUBE = [(0, 1)] * DIM


def evaluate_valley(x):
    return float((x[0] - 0.3) ** 2 + 20 * (x[1] - x[0] ** 2) ** 2 + abs(x[2] - 0.6) ** 1.5)


def evaluate_linear_objective(x):
    return float(1 - x[0] + x[2])


class BudgetExhausted(Exception):
    pass


def collect_points(run, budget):
    """Return the first `budget` points at which `run(func)` calls `func`."""
    points = []

    def record_evaluation(x):
        if len(points) == budget:
            raise BudgetExhausted
        points.append(np.array(x))
        return evaluate_valley(x)

    with suppress(BudgetExhausted):
        run(record_evaluation)
    assert len(points) == budget
    return np.array(points)


def build_cma_arguments():
    start = np.random.default_rng(SEED).uniform(0.1, 0.9, DIM)
    return start, 0.2, {"bounds": [0, 1], "seed": SEED, "verbose": -9}


def run_cobyqa(func):
    rng = np.random.default_rng(SEED)
    while True:
        minimize(func, rng.random(DIM), method="COBYQA", bounds=CUBE, options={"initial_tr_radius": 0.1})


def make_optuna_runner(sampler):
    def run_study(func):
        optuna = pytest.importorskip("optuna")
        study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=SEED))
        study.optimize(lambda trial: func([trial.suggest_float(f"x{i}", 0, 1) for i in range(DIM)]))

    return run_study


@pytest.mark.parametrize(
    ("name", "budget", "direct"),
    [
        ("CmaEs", 100, lambda func: cma.fmin2(func, *build_cma_arguments())),
        ("LqCmaEs", 40, lambda func: cma.fmin_lq_surr2(func, *build_cma_arguments())),
        ("DifferentialEvolution", 200, lambda func: differential_evolution(func, CUBE, rng=SEED)),
        ("Cobyqa", 200, run_cobyqa),
        ("Tpe", 25, make_optuna_runner("TPESampler")),
        ("OptunaGp", 12, make_optuna_runner("GPSampler")),
    ],
)
def test_single_objective_wrapper_matches_the_library(name, budget, direct, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = collect_points(direct, budget)
    actual = collect_points(getattr(baselines, name)(budget, DIM, np.transpose(CUBE), seed=SEED), budget)
    assert np.array_equal(actual, expected)


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("SmsEmoa", lambda: SMSEMOA(10)),
        ("Moead", lambda: MOEAD(get_reference_directions("das-dennis", 2, n_partitions=9))),
    ],
)
def test_pymoo_wrapper_matches_the_library(name, library):
    def run_pymoo(func):
        problem = FunctionalProblem(DIM, [func, evaluate_linear_objective], xl=0.0, xu=1.0)
        pymoo_minimize(problem, library(), ("n_gen", 20), seed=SEED)

    algorithm = getattr(baselines, name)(100, DIM, np.transpose(CUBE), seed=SEED)
    actual = collect_points(lambda func: algorithm(lambda x: [func(x), evaluate_linear_objective(x)]), 100)
    assert np.array_equal(actual, collect_points(run_pymoo, 100))


@pytest.mark.parametrize("name", ["CmaEs", "LqCmaEs", "DifferentialEvolution", "Cobyqa"])
def test_terminated_library_is_restarted_without_side_effects(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    state = np.random.get_state()[1].copy()
    algorithm = getattr(baselines, name)(150, DIM, np.transpose(CUBE), seed=SEED)
    with warnings.catch_warnings(action="ignore"):
        points = collect_points(lambda func: algorithm(lambda x: 0 * func(x)), 150)
    assert np.ptp(points[75:], axis=0).min() > 0.2
    assert not list(tmp_path.iterdir()) and not capsys.readouterr().out
    assert np.array_equal(state, np.random.get_state()[1])


def test_second_objective_is_rejected():
    with pytest.raises(ValueError, match="one objective, but func returns 2"):
        baselines.Cobyqa(5, DIM, np.transpose(CUBE))(lambda x: x[:2])
