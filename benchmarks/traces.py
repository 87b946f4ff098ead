"""Runs with a timestamp for every evaluation, for comparing an optimiser with a reference that takes hours."""

import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import moocore
import numpy as np
from threadpoolctl import threadpool_limits

import suites

Optimiser = Callable[[Callable[[np.ndarray], np.ndarray], suites.Problem, int, int], object]


def get_synthetic_spec(name: str) -> suites.OptimisationTask:
    return next(spec for spec in suites.load_suite("synthetic").problems if spec.name == name)


def wrap_builtin(algorithm: type) -> Optimiser:
    return lambda func, problem, budget, seed: algorithm(
        budget, len(problem.lower), [problem.lower, problem.upper], seed=seed
    )(func)


def run_optuna_gp(func: Callable[[np.ndarray], np.ndarray], problem: suites.Problem, budget: int, seed: int) -> None:
    """Minimise `func` with Optuna's `GPSampler` at its defaults."""
    import optuna

    def evaluate_trial(trial: optuna.Trial) -> list[float]:
        bounds = enumerate(zip(problem.lower, problem.upper, strict=True))
        return list(func(np.array([trial.suggest_float(f"x{i}", *pair) for i, pair in bounds])))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    directions = ["minimize"] * len(problem(problem.lower))
    optuna.create_study(directions=directions, sampler=optuna.samplers.GPSampler(seed=seed)).optimize(
        evaluate_trial, budget
    )


def record_trace(
    optimise: Optimiser, problem: suites.Problem, budget: int, seed: int, path: Path | None = None
) -> np.ndarray:
    """Run `optimise`, and return a row per evaluation: its cumulative CPU and wall seconds, objectives and point.

    The times exclude `problem`. Rows are written to `path` incrementally. If `path` already contains a complete run,
    that run is returned instead.
    """
    if path and path.exists() and len(saved := np.loadtxt(path, delimiter=",", ndmin=2)) == budget:
        print(f"Reusing {path}")
        return saved
    rows = []

    def read_clocks() -> np.ndarray:
        return np.array([time.process_time(), time.perf_counter()])

    def evaluate_point(x: np.ndarray) -> np.ndarray:
        nonlocal start
        elapsed, values = read_clocks() - start, problem(x)
        rows.append([*elapsed, *values, *x])
        np.savetxt(log, rows[-1:], delimiter=",")
        start = read_clocks() - elapsed
        return values

    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    with (
        open(path or os.devnull, "w", buffering=1) as log,
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
    ):
        start = read_clocks()
        optimise(evaluate_point, problem, budget, seed)
    return np.array(rows)


def compute_hypervolume(rows: np.ndarray, spec: suites.OptimisationTask) -> float:
    return moocore.hypervolume(rows[:, 2 : 2 + spec.objectives], ref=spec.measure.reference)


def print_comparison(
    spec: suites.OptimisationTask,
    name: str,
    builtin_traces: list[np.ndarray],
    reference_name: str,
    reference_trace: np.ndarray,
) -> None:
    """Print the CPU time and hypervolume of `builtin_traces` and of `reference_trace`."""
    cpu, volumes = (
        np.mean([rows[-1, 0] for rows in builtin_traces]),
        [compute_hypervolume(rows, spec) for rows in builtin_traces],
    )
    print(f"{spec.name}, {len(reference_trace)} evaluations")
    print(
        f"  {reference_name:13} {reference_trace[-1, 0]:8.1f} CPU s   "
        f"hypervolume {compute_hypervolume(reference_trace, spec):.4f}"
    )
    print(f"  {name:13} {cpu:8.2f} CPU s   hypervolume {np.mean(volumes):.4f}", end=" ")
    print(
        f"({min(volumes):.4f} to {max(volumes):.4f} in {len(builtin_traces)} runs)   "
        f"{reference_trace[-1, 0] / cpu:.0f} times faster"
    )
