"""The evolution loop's overhead, its worker utilisation, and the speed of its duplicate detection.

    python benchmarks/evolve_overhead.py [overhead] [busy] [duplicates] [--jobs 2]

The model is the tests' scripted server, in this process, so its time is included in the loop's overhead.
"""

import argparse
import random
import re
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from harness.candidates import load_from_source
from harness.checks.assessment import assess_algorithm
from harness.checks.calibration import create_calibrated_calculator
from harness.config.searches import EvolveOptions
from harness.config.strategy import Strategy
from harness.engine.session import Session
from harness.workflows.evolve.workflow import run_search
from harness.workflows.search.duplicates import ProgramIndex, canonicalise_source

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from scripted_model import ScriptedModel, ScriptedResponse  # noqa: E402

PROGRAM = """import time
import numpy as np

class Trivial{number}:
    def __init__(self, budget, dim, bounds, seed=None):
        self.budget, self.bounds, self.rng = budget, bounds, np.random.default_rng([seed, {number}])

    def __call__(self, func):
        for _ in range(self.budget):
            func(self.rng.uniform(*self.bounds))
            time.sleep({run_s} / self.budget)
"""
RUNS_PER_CANDIDATE = 8  # the six problems of `quick`, and two seed checks


def create_scripted_model(run_s, reply_s):
    def generate_response(call):
        number = int(re.search(r"This is candidate (\d+)", call.prompt)[1])
        text = f"# Description: Trivial.\n# Code:\n```python\n{PROGRAM.format(number=number, run_s=run_s)}```"
        return ScriptedResponse(text, delay_s=reply_s * random.Random(number).uniform(0.5, 1.5))

    return ScriptedModel(generate_response)


@contextmanager
def open_warm_session(**options):
    with tempfile.TemporaryDirectory() as temporary_directory:
        defaults = {
            "suite": "quick",
            "budget": 4,
            "repeats": 1,
            "disguise": True,
            "store": Path(temporary_directory, "store"),
        }
        with Session(EvolveOptions.from_keywords(defaults | options)) as session:
            assess_algorithm(
                session,
                load_from_source(PROGRAM.format(number=10**6, run_s=0.1), "warm-up"),
                "key",
                create_calibrated_calculator(session),
            )
            yield session


def run_checked_search(session, strategy, candidate_count):
    options = replace(
        session.options, strategy=Strategy.from_string(strategy), candidates=candidate_count, trials=0, race=False
    )
    evaluated_candidates = run_search(session, options).candidates
    assert len(evaluated_candidates) == candidate_count and all(
        candidate.is_valid and candidate.duplicate_of is None for candidate in evaluated_candidates
    )


def time_call(function):
    """Call `function`, and return the wall seconds and this process's CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall, time.process_time() - cpu


def measure_overhead(jobs, candidate_count=100):
    """Print the time of a (1+1) search of `candidate_count` candidates, and of the same runs without the search.

    The search uses one worker, so that no work overlaps.
    """
    with create_scripted_model(0, 0) as server, open_warm_session(jobs=1, problems="zdt1", **server.options) as session:
        algorithms = [
            load_from_source(PROGRAM.format(number=number, run_s=0), "bare") for number in range(candidate_count)
        ]
        run_times = time_call(
            lambda: [
                assess_algorithm(session, algorithm, "key", create_calibrated_calculator(session))
                for algorithm in algorithms
            ]
        )
        loop_times = time_call(lambda: run_checked_search(session, "1+1", candidate_count))
    for clock, with_loop, without_loop in zip(("wall", "processor"), loop_times, run_times, strict=True):
        print(
            f"{clock} time a candidate: {with_loop / candidate_count:.3f} s in the loop, "
            f"{without_loop / candidate_count:.3f} s for "
            f"its runs alone; the loop costs {(with_loop - without_loop) / candidate_count:.3f} s"
        )


def measure_utilisation(jobs, candidate_count=52):
    """Print the fraction of the time of `jobs` workers spent in runs, from the first request to the last score."""
    candidate_s = jobs / 2  # so that a generation's runs take 8 s
    for reply_s in (1, 2, 4):
        with (
            create_scripted_model(candidate_s / RUNS_PER_CANDIDATE, reply_s) as server,
            open_warm_session(jobs=jobs, **server.options) as session,
        ):
            durations = record_run_durations(session.engine.pool)
            wall_s, _ = time_call(lambda: run_checked_search(session, "4+16", candidate_count))
        print(
            f"{jobs} workers, {candidate_s:g} s of runs a candidate, {reply_s:g} s a reply: "
            f"{sum(durations) / jobs / wall_s:.0%} busy"
        )


def record_run_durations(pool):
    durations, run = [], pool.execute_run

    def record_run_duration(*arguments, **keywords):
        started = time.perf_counter()
        run_result = run(*arguments, **keywords)
        durations.append(time.perf_counter() - started)
        return run_result

    pool.execute_run = record_run_duration
    return durations


def measure_duplicate_lookup(jobs, candidate_count=1_000):
    """Print the time of a duplicate lookup among `candidate_count` similar programs, and of the paper's linear scan."""
    rng, programs = random.Random(0), ProgramIndex()
    texts = [
        canonicalise_source(
            "\n".join((ROOT / "baselines" / name).read_text() for name in ("moead_ei.py", "rf_parego.py"))
        )
    ]
    while len(texts) < candidate_count:
        lines = rng.choice(texts).split("\n")
        for _ in range(rng.randint(1, 8)):
            lines[rng.randrange(len(lines))] += f" + {rng.random():.6f}"
        texts.append("\n".join(lines))
    for number, text in enumerate(texts[:-20]):
        programs.add_program(number, text)
    _, index_s = time_call(lambda: [programs.find_match(text) for text in texts[-20:]])
    _, difflib_s = time_call(lambda: [SequenceMatcher(None, text, texts[-1]).ratio() for text in texts[:20]])
    print(
        f"One program of {len(texts[-1]):,} characters among {candidate_count:,}: "
        f"{index_s / 20:.3f} s of processor time; "
        f"difflib on every one, from a sample of 20: {difflib_s / 20 * candidate_count:.0f} s"
    )


if __name__ == "__main__":
    parts = {"overhead": measure_overhead, "busy": measure_utilisation, "duplicates": measure_duplicate_lookup}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--jobs", type=int, default=2, help="workers for `busy`, whose candidates sleep")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.jobs)
