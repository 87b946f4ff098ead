"""How often a report calls one of two equal algorithms better or worse.

    python benchmarks/verdict_error_rates.py [--trials 1000] [--seed 0]

One randomised algorithm is compared with itself, with new seeds in every run of every trial. It runs in this process,
since the sandbox does not affect the points, and the report's code computes the verdicts.
"""

from __future__ import annotations

import argparse
import itertools

import numpy as np
import pandas as pd
from rates import format_rate

import reports
import suites
from suites.builtin.tsp import Tour
from suites.disguise import create_instance_rng
from suites.instances import has_instance_per_repeat
from suites.metrics import Scale, build_trace, get_metric_class
from suites.oracle import Oracle

PROBLEM_COUNTS = (1, 3, 6, 12)
BUDGET, REPEATS, TASK_REPEATS = 30, 5, 10


def run_random_search(spec: suites.OptimisationTask, repeat: int, rng: np.random.Generator) -> dict:
    problem = suites.build_instance(spec, repeat)
    oracle = Oracle(spec, problem, repeat, None, 0)
    oracle.evaluate_points(rng.uniform(problem.lower, problem.upper, (BUDGET, spec.dim)), False)
    metric, trace = (
        get_metric_class(spec)(spec, Scale(spec.measure.ideal, spec.measure.reference)),
        build_trace(oracle.get_log(), BUDGET, problem.metadata),
    )
    scores = metric.compute_columns(trace) | {"measure": metric.get_measure(trace), "objectives": spec.objectives}
    return scores | {
        "instance": str(repeat) if has_instance_per_repeat(spec) else "",
        "front": metric.compute_front(trace),
    }


def run_noisy_greedy_tour(node_count: int, instance: int, rng: np.random.Generator) -> dict:
    def select_next_node(current, destination, unvisited, distances):
        return min(unvisited, key=lambda node: distances[current][node] * (1 + rng.random()))

    length = Tour(nodes=node_count).score(select_next_node, create_instance_rng(None, f"tour-{node_count}", instance))
    return {"best": length, "measure": "best", "paired": True}


def make_runs(run, problems, repeats: int, trial_count: int, rng: np.random.Generator) -> pd.DataFrame:
    cells = itertools.product(enumerate(problems), range(repeats), range(2 * trial_count))
    return pd.DataFrame(
        {"algorithm": str(algorithm), "problem": f"p{index:02}", "repeat": repeat} | run(problem, repeat, rng)
        for (index, problem), repeat, algorithm in cells
    )


def tabulate_fronts(runs: pd.DataFrame) -> pd.DataFrame:
    frames = []
    for _, rows in runs.groupby("problem"):
        points = np.vstack(rows["front"].tolist())
        run_keys = rows.loc[rows.index.repeat(rows["front"].map(len)), ["algorithm", "problem", "repeat"]]
        frames.append(run_keys.assign(**{f"f{index + 1}": column for index, column in enumerate(points.T)}))
    return pd.concat(frames, ignore_index=True)


def print_rates(title: str, runs: pd.DataFrame, trial_count: int) -> None:
    for problem_count in PROBLEM_COUNTS:
        selected = runs[runs["problem"] < f"p{problem_count:02}"].reset_index(drop=True)
        fronts = tabulate_fronts(selected) if "automatic_reference" in runs else pd.DataFrame()
        analysis = reports.Analysis(reports.Results(selected.drop(columns="front", errors="ignore"), fronts=fronts))
        results = [
            analysis.head_to_head.compare_quality(str(2 * trial), str(2 * trial + 1)) for trial in range(trial_count)
        ]
        rate = format_rate([result.is_decided for result in results])
        print(f"{title:<36} {problem_count:>2} problems: {rate}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    trial_count, rng = arguments.trials, np.random.default_rng(arguments.seed)

    runs = make_runs(run_random_search, suites.SUITES["synthetic"].problems, REPEATS, trial_count, rng)
    print_rates("hypervolume", runs, trial_count)
    print_rates("hypervolume, automatic reference", runs.assign(automatic_reference=True), trial_count)
    bbob = [spec.with_fields(metric="aocc") for spec in suites.SUITES["bbob"].problems[:24:2]]
    runs = make_runs(run_random_search, bbob, REPEATS, trial_count, rng)
    for measure in ("regret", "best", "aocc"):
        print_rates(measure, runs.assign(measure=measure), trial_count)
    runs = make_runs(run_random_search, suites.SUITES["bbob-biobj"].problems[:48:4], REPEATS, trial_count, rng)
    print_rates("hypervolume gap", runs, trial_count)
    print_rates(
        "a task's score", make_runs(run_noisy_greedy_tour, range(8, 20), TASK_REPEATS, trial_count, rng), trial_count
    )


if __name__ == "__main__":
    main()
