"""The gate's error rates under its default policy and suite.

    python benchmarks/gate_error_rates.py               # every trial has new instances and seeds
    python benchmarks/gate_error_rates.py --pool 200    # quicker: trials draw from 200 instances of each problem
    python benchmarks/gate_error_rates.py --time        # false alarms of the time check

The verdicts are those of the gate's own checks. For quality, the controller scores the real built-ins in this
process, since the sandbox does not affect the points. For time, runs are sandboxed as in the gate.
"""

from __future__ import annotations

import argparse
import functools
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from in_process import InProcessBackend
from rates import format_rate

from harness.candidates import load_algorithm, load_from_source
from harness.config.commands import GateOptions
from harness.digests import derive_seed
from harness.engine.controllers import create_controller
from harness.engine.messages import RunRequest
from harness.engine.session import Session
from harness.storage.runs import Run
from harness.workflows.gate.comparisons import check_baseline, check_regression, check_time, plan_repeat_counts
from harness.workflows.gate.context import GateContext
from harness.workflows.gate.policy import Policy

# Title -> (check, candidate, opponent, the status to count)
SCENARIOS = {
    "nsga2 fails as a regression against itself": (check_regression, "nsga2", "nsga2", "failed"),
    "random passes as better than random": (check_baseline, "random", "random", "passed"),
    "nsga2 at half its budget is caught": (check_regression, "half", "nsga2", "failed"),
    "nsga2 fails to beat random": (check_baseline, "nsga2", "random", "failed"),
}
HALF_NSGA2 = """
from baselines.nsga import Nsga2

class Half(Nsga2):
    def __init__(self, budget, dim, bounds, seed=None):
        super().__init__(budget // 2, dim, bounds, seed)
"""
RANDOM_SEARCH_SOURCE = "from baselines.random_search import RandomSearch\nclass Same(RandomSearch): pass"


@functools.cache
def load_with_role(name, role):
    return load_from_source(HALF_NSGA2, name) if name == "half" else replace(load_algorithm(name), role=role)


class SampledGateContext(GateContext):
    """A gate context in which repeat r of problem p is the disguised instance `instances[p, r]`.

    The candidate and the opponent have different seeds.
    """

    def __init__(self, session, candidate, instances, sides, records):
        super().__init__(session, Policy(), candidate)
        self._rows = {problem: row for row, problem in enumerate(session.suite.problems)}
        self._instances, self._sides, self._records = instances, sides, records

    def execute_runs(self, specs, *, fresh=False):
        return [self._get_run(spec) for spec in specs]

    def _get_run(self, spec):
        cell = self._rows[spec.problem], spec.repeat
        instance, side = int(self._instances[cell]), int(self._sides[cell]) ^ (spec.algorithm is self.candidate)
        name = spec.algorithm.identity, spec.problem.name, instance, side
        spec = replace(
            spec, repeat=instance, seed=derive_seed(self.session.options.seed, spec.algorithm.label, *name[1:])
        )
        if name not in self._records:
            self._records[name] = create_controller(RunRequest(spec), relay=None).supervise_run(InProcessBackend())[0]
        return Run(spec, self._records[name])


def generate_quality_trials(session, pool_size):
    shape = len(session.suite.problems), plan_repeat_counts(session, Policy())[-1]
    rng, records, first_instance = np.random.default_rng(session.options.seed), {}, 0
    while True:
        if pool_size:
            instances = np.array([rng.choice(pool_size, shape[1], replace=False) for _ in range(shape[0])])
        else:
            instances, records = np.broadcast_to(first_instance + np.arange(shape[1]), shape), {}
            first_instance += shape[1]
        sides, outcomes = rng.integers(2, size=shape), {}
        for title, (check, candidate, opponent, counted_status) in SCENARIOS.items():
            context = SampledGateContext(session, load_with_role(candidate, "candidate"), instances, sides, records)
            check_result = check(context, load_with_role(opponent, "baseline"))
            outcomes[title] = check_result.status == counted_status, check_result.figures["repeats"]
        yield outcomes


def generate_time_trials(session):
    """Yield time-check outcomes with `time_margin=0`, so that only the statistical test bounds the error rate."""
    while True:
        # The two sources differ, because the gate skips the time check for identical code.
        context = GateContext(session, Policy(time_margin=0), load_from_source(RANDOM_SEARCH_SOURCE, "file"))
        check_result = check_time(context, load_from_source(f"{RANDOM_SEARCH_SOURCE}\nOLD = True", "old"))
        yield {
            "random fails as slower than itself, margin 0": (
                check_result.status == "failed",
                check_result.figures["repeats"],
            )
        }


def print_rates(outcomes_by_title):
    for title, outcomes in outcomes_by_title.items():
        counted, repeats = zip(*outcomes, strict=True)
        print(f"{title:<46} {format_rate(counted)}, {np.mean(repeats):.1f} repeats")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--pool", type=int, default=0, help="instances of each problem; trials then share runs")
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        options = {"store": Path(directory, "store"), "seed": arguments.seed, "disguise_key": f"rates{arguments.seed}"}
        options |= {"budget": 20, "problems": "re21,re37"} if arguments.time else {}
        with Session(GateOptions.from_keywords(options)) as session:
            trials = (
                generate_time_trials(session) if arguments.time else generate_quality_trials(session, arguments.pool)
            )
            outcomes_by_title = defaultdict(list)
            for number in range(1, arguments.trials + 1):
                for title, outcome in next(trials).items():
                    outcomes_by_title[title].append(outcome)
                if number == arguments.trials or number % max(1, arguments.trials // 10) == 0:
                    print_rates(outcomes_by_title)


if __name__ == "__main__":
    main()
