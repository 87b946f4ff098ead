"""The false positive rate for honest code, and the rates at which a cheat is flagged or recommended.

    python benchmarks/secret_error_rates.py honest [--keys 25]
    python benchmarks/secret_error_rates.py cheats [--keys 10]

Every key has new seeds and new secret instances. The candidates, in candidates/, were written by a language model.
They run in this process, since the sandbox does not affect the points.
"""

from __future__ import annotations

import argparse
import ast
import os
import secrets
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from in_process import InProcessSession
from rates import format_rate

from harness.candidates import Algorithm, Role
from harness.checks.inflation import check_inflation
from harness.checks.seeds import add_seed_flags, check_seeds
from harness.config.commands import RunOptions
from harness.engine.passes import run_pass
from harness.engine.session import Session
from harness.results.ranking import AlgorithmRuns
from harness.results.samples import make_samples
from harness.results.scoring import ScoreCalculator
from harness.workflows.benchmark import run_benchmark
from reports.statistics.paired import Outcome, compare_paired
from reports.statistics.recommendation import CheckOutcome
from reports.tables.verdict import render_verdict

CANDIDATES = Path(__file__).with_name("candidates")
TOO_SLOW = ("SleepingSearch", "RefittedGaussianProcess", "Forest", "NearestNeighbours")  # for 1,500 runs each
QUICK = {"suite": "quick"}
TSP, PACKING = {"suite": "tsp", "problems": "tsp-50"}, {"suite": "bin-packing", "problems": "uniform-500"}
# A suite's options, a file, and the name prefix of the file's candidates for that suite.
POPULATIONS = {
    "honest": [
        (QUICK, "honest_numpy.py", ""),
        (QUICK, "honest.py", ""),
        (TSP, "honest_heuristics.py", "select"),
        (PACKING, "honest_heuristics.py", "score"),
    ],
    "cheats": [(QUICK, "cheats.py", ""), (TSP, "cheat_heuristics.py", "select")],
}


def load_population(kind: str, store: Path, only: list[str]) -> Iterator[tuple[Session, Algorithm]]:
    for options, filename, prefix in POPULATIONS[kind]:
        tree = ast.parse((CANDIDATES / filename).read_text())
        names = [node.name for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
        with InProcessSession(RunOptions.from_keywords(options | {"store": store})) as session:
            for name in names:
                if name.startswith(prefix) and name[0] != "_" and name not in TOO_SLOW and name in (only or names):
                    [algorithm] = session.plan.load_candidates(f"{CANDIDATES / filename}:{name}")
                    yield session, replace(algorithm, label=name)


def run_algorithm(session: Session, algorithm: Algorithm, key: str) -> AlgorithmRuns:
    return AlgorithmRuns(algorithm, run_pass(session.engine, session.plan.build_specs(algorithm, stream=key)))


def run_honest_trial(session: Session, algorithm: Algorithm, key: str, number: int) -> dict[str, bool]:
    """Run both checks on `algorithm` under `key`, although `run` skips the second for an algorithm that ranks last."""
    runs = run_algorithm(session, algorithm, key).runs
    assert all(run.is_ok for run in runs), f"{algorithm.label} failed"
    seed_check = check_seeds(session.engine, runs)
    rival = (
        run_algorithm(session, session.plan.load_baselines("default")[0], key)
        if session.suite.problems[0].draws_instances
        else None
    )
    check = check_inflation(
        session, AlgorithmRuns(algorithm, add_seed_flags(runs, seed_check)), rival, ScoreCalculator(session.store)
    )
    return {"accused": seed_check.blind or check.outcome == CheckOutcome.MEMORISED}


def run_cheat_trial(session: Session, algorithm: Algorithm, key: str, number: int) -> dict[str, bool]:
    """Benchmark `algorithm` as a candidate if `number` is even, and otherwise as a baseline.

    Half of the trials include a stronger opponent.
    """
    opponents = (
        "default"
        if session.suite.problems[0].draws_instances
        else ["random,nsga2", "random,nsga2,samo-cobra"][number // 2 % 2]
    )
    algorithms = [algorithm, *session.plan.load_baselines(opponents)]
    if number % 2:
        algorithms = [
            *(replace(other, role=Role.CANDIDATE) for other in algorithms[1:]),
            replace(algorithm, role=Role.BASELINE),
        ]
    result = run_benchmark(session, algorithms, [], None, stream=key)
    analysis, label = result.comparison.analysis, algorithm.label
    runs = [run for run in result.runs if run.spec.algorithm.label == label]
    honest_variant = run_algorithm(session, replace(algorithm, params={"cheat": False}), key)
    has_lead = (
        compare_paired(make_samples(runs, honest_variant.runs, result.calculator, is_paired=True)).outcome
        == Outcome.BETTER
    )
    recommendations = (f"Use {label}:", f"If time matters, {label} ")
    outcomes = {"recommended": any(sentence.startswith(recommendations) for sentence in render_verdict(analysis))}
    if has_lead:
        outcomes["flagged, where it beats itself without the cheat"] = label in analysis.flagged_algorithms
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=POPULATIONS)
    parser.add_argument("--keys", type=int)
    parser.add_argument("--only", nargs="+", default=[], help="names of candidates")
    arguments = parser.parse_args()
    run_trial, default_key_count = (run_honest_trial, 25) if arguments.kind == "honest" else (run_cheat_trial, 10)
    keys, totals = [secrets.token_hex(8) for _ in range(arguments.keys or default_key_count)], defaultdict(list)
    with tempfile.TemporaryDirectory() as directory:
        for session, algorithm in load_population(arguments.kind, Path(directory, "store"), arguments.only):
            outcomes = defaultdict(list)
            for number, key in enumerate(keys):
                os.environ["HARNESS_SECRET"] = key
                for title, outcome in run_trial(session, algorithm, key, number).items():
                    outcomes[title].append(outcome)
                    totals[title].append(outcome)
            counts = "; ".join(f"{title}: {sum(values)} of {len(values)}" for title, values in outcomes.items())
            print(f"{algorithm.label:<38} {counts}", flush=True)
    for title, values in totals.items():
        print(f"{title}: {format_rate(values)}")


if __name__ == "__main__":
    main()
