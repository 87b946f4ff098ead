"""The cost of a race among 100 varied algorithms, and how often the best algorithm survives.

    python benchmarks/racing.py --suite bbob      # the 24 functions in 5 variables
    python benchmarks/racing.py --suite synthetic

Every algorithm runs ten repeats in this process, since the sandbox does not affect the points. Each trial samples five
repeats for each problem, shuffles the problems and races with the rule of `harness run --top`. The best algorithm is
the one that the report ranks first when no algorithm is eliminated.
"""

from __future__ import annotations

import argparse
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import reports
import suites
from harness.checks.racing import ProblemScores, eliminate_algorithms
from reports.statistics.measures import MEASURES
from suites.metrics import Scale, build_trace, get_metric_class
from suites.oracle import Oracle

ALGORITHM_COUNT, POOL_SIZE, REPEATS, BUDGET = 100, 10, 5, 100


def make_search(number: int):
    """Return one of four population methods, with random hyperparameters of varied quality, seeded by `number`."""
    settings_rng = np.random.default_rng(number)
    family, size, elite = (
        number % 4,
        int(settings_rng.choice([2, 4, 5, 10, 20])),
        int(settings_rng.choice([1, 2, 4, 8])),
    )
    step, decay, rate = 10 ** settings_rng.uniform(-2, -0.3), settings_rng.uniform(0, 3), settings_rng.uniform(0.2, 1)

    def run_search(evaluate_unit_points, dim, rng):
        points = rng.random((size, dim))
        values = evaluate_unit_points(points)
        while len(points) < BUDGET:
            scaled = (values - values.min(axis=0)) / (np.ptp(values, axis=0) + 1e-300)
            ranked = points[np.argsort(scaled @ rng.dirichlet(np.ones(values.shape[1])))]
            parents, mates, others = (ranked[rng.integers(min(n, len(ranked)), size=size)] for n in (elite, 10, 10))
            width = step * np.exp(-decay * len(points) / BUDGET)
            moves = [
                width * rng.standard_normal((size, dim)),
                0.3 * width * rng.standard_cauchy((size, dim)),
                0.7 * (mates - others) + 0.2 * width * rng.standard_normal((size, dim)),
                ranked[:elite].mean(axis=0) - parents + width * rng.standard_normal((size, dim)),
            ][family]
            children = np.clip(parents + moves * (rng.random((size, dim)) < rate), 0, 1)
            points, values = np.vstack([points, children]), np.vstack([values, evaluate_unit_points(children)])

    return run_search


def measure_scores(problems, set_index: int) -> np.ndarray:
    """Return the scores of the algorithm set `set_index` on `problems`, with shape (algorithms, problems, repeats)."""
    qualities = np.empty((ALGORITHM_COUNT, len(problems), POOL_SIZE))
    for (number, column, repeat), _ in np.ndenumerate(qualities):
        spec = problems[column]
        problem = suites.build_instance(spec, repeat)
        oracle = Oracle(spec, problem, repeat, None, 0)

        def evaluate_unit_points(unit, oracle=oracle, problem=problem):
            return oracle.evaluate_points(problem.lower + unit * (problem.upper - problem.lower), False)

        make_search(set_index * ALGORITHM_COUNT + number)(
            evaluate_unit_points, spec.dim, np.random.default_rng([number, column, repeat])
        )
        metric = get_metric_class(spec)(spec, Scale(spec.measure.ideal, spec.measure.reference))
        columns = metric.compute_columns(build_trace(oracle.get_log(), BUDGET, problem.metadata))
        qualities[number, column, repeat] = columns["hv"] if "hv" in columns else -max(columns["regret"], 1e-8)
    return qualities


def rank_algorithms(qualities: np.ndarray) -> list[int]:
    runs = pd.MultiIndex.from_product(map(range, qualities.shape), names=["algorithm", "problem", "repeat"])
    column = {"hv": qualities.ravel()} if (qualities >= 0).all() else {"best": -qualities.ravel()}
    frame = runs.to_frame(index=False).astype({"algorithm": str, "problem": str}).assign(**column)
    return list(map(int, reports.rank_algorithms(reports.Results(frame))))


def run_trial(pool: np.ndarray, top: int, rng: np.random.Generator) -> tuple[float, bool, float]:
    sampled_scores = np.stack(
        [pool[:, p, rng.permutation(POOL_SIZE)[:REPEATS]] for p in rng.permutation(pool.shape[1])], axis=1
    )
    ordered_scores, run_counts = sampled_scores.swapaxes(1, 2).reshape(ALGORITHM_COUNT, -1), np.zeros(ALGORITHM_COUNT)

    measure, problem_count = MEASURES["hv" if (pool >= 0).all() else "regret"], pool.shape[1]

    def get_scores(active_indices, count):
        run_counts[active_indices] = count
        scores = measure.sign * ordered_scores[active_indices, :count]
        return active_indices, [
            ProblemScores(measure, scores[:, index::problem_count]) for index in range(min(count, problem_count))
        ]

    survivors, best = (
        eliminate_algorithms(ALGORITHM_COUNT, ordered_scores.shape[1], top, get_scores),
        rank_algorithms(sampled_scores)[:top],
    )
    run_counts[survivors] = ordered_scores.shape[1]
    return run_counts.sum() / ordered_scores.size, best[0] in survivors, np.isin(best, survivors).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--suite", choices=["bbob", "quick", "synthetic"], default="bbob")
    parser.add_argument("--field", type=int, default=1, help="which hundred algorithms; the rule was chosen on 0")
    parser.add_argument("--top", type=int, default=3)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--cache", type=Path, help="a file that keeps the runs' scores")
    arguments = parser.parse_args()
    if arguments.cache and arguments.cache.exists():
        pool = pickle.loads(arguments.cache.read_bytes())
    else:
        pool = measure_scores(suites.SUITES[arguments.suite].problems[:24], arguments.field)
        if arguments.cache:
            arguments.cache.write_bytes(pickle.dumps(pool))
    rng = np.random.default_rng(0)
    run_fraction, best_survival_rate, top_survival_rate = np.mean(
        [run_trial(pool, arguments.top, rng) for _ in range(arguments.trials)], axis=0
    )
    print(
        f"{run_fraction:.1%} of the runs; the best survived in {best_survival_rate:.1%} of {arguments.trials} trials",
        end="",
    )
    print(f", and {top_survival_rate:.1%} of the best {arguments.top}")


if __name__ == "__main__":
    main()
