"""The marginal cost of a sandboxed run, compared with a script that has no sandbox, store or checks.

The marginal cost is the difference between a large and a small batch of runs, which excludes start-up. The harness and
the script both use every core.

    python benchmarks/run_overhead.py [--rounds 5]
"""

import argparse
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import ioh
import numpy as np
from measurement import HARNESS, measure_command
from pymoo.indicators.hv import HV
from pymoo.problems import get_problem

import harness
from harness.engine.machine import count_usable_cores

RANDOM_SEARCH = """
import numpy as np

def search(func, budget, bounds):
    rng = np.random.default_rng()
    for _ in range(budget):
        func(rng.uniform(*bounds))
"""
# Differential evolution as models write it. Only the body of a generation differs.
EVOLUTION = """
import numpy as np

class Evolution:
    def __init__(self, budget, dim):
        self.budget, self.dim, self.size = budget, dim, 50

    def trial(self, x, i):
        a, b, c = x[np.random.choice(self.size, 3, replace=False)]
        return np.where(np.random.rand(self.dim) < 0.9, np.clip(a + 0.8 * (b - c), -5, 5), x[i])

    def __call__(self, func):
        x = np.random.uniform(-5, 5, (self.size, self.dim))
        f = np.array([func(point) for point in x])
        for _ in range(self.budget // self.size - 1):
"""
POINT_BY_POINT = """
            for i in range(self.size):
                trial = self.trial(x, i)
                if (value := func(trial)) < f[i]:
                    x[i], f[i] = trial, value
"""
SELECTION = """
            values = np.asarray(func(trials))
            better = values < f
            x[better], f[better] = trials[better], values[better]
"""
BATCHES = """
            trials = np.array([self.trial(x, i) for i in range(self.size)])
"""
VECTORISED = """
            a, b, c = x[np.random.rand(self.size, self.size).argsort()[:, :3].T]
            trials = np.where(np.random.rand(*x.shape) < 0.9, np.clip(a + 0.8 * (b - c), -5, 5), x)
"""


def run_random_search(seed):
    """Run random search with `seed` on ZDT1 for 400 evaluations, and return the hypervolume after each evaluation."""
    problem, volume = get_problem("zdt1", n_var=30), HV(ref_point=np.array([1.1, 7.2]))
    rng, values, curve = np.random.default_rng(seed), [], []
    for _ in range(400):
        values.append(problem.evaluate(rng.uniform(problem.xl, problem.xu)))
        curve.append(volume(np.array(values)))
    return curve


def run_evolution(source, seed):
    exec(source, namespace := {})
    np.random.seed(seed)
    problem = ioh.get_problem(15, seed + 1, 5)
    namespace["Evolution"](10_000, 5)(problem)
    return problem.state.current_best.y


def run_unsandboxed_batch(script, run_count):
    with ProcessPoolExecutor(count_usable_cores()) as pool:
        list(pool.map(script, range(run_count)))


def run_sandboxed_batch(source, problem, budget, run_count):
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "algorithm.py")).write_text(source)
        options = {"problems": problem, "budget": budget, "repeats": run_count, "jobs": count_usable_cores()}
        result = harness.run(path, baselines="none", store=f"{directory}/store", **options)
        assert (result.runs["evaluations"] == budget).all()


def create_evolution_runners(generation):
    source = EVOLUTION + generation
    return partial(run_unsandboxed_batch, partial(run_evolution, source)), partial(
        run_sandboxed_batch, source, "bbob-f15-5d", 10_000
    )


def measure_marginal_cost(run_batch, small_count, large_count):
    """Return the marginal cost of one run in `run_batch`, in core-milliseconds."""
    seconds = []
    for run_count in (small_count, large_count):
        started = time.perf_counter()
        run_batch(run_count)
        seconds.append(time.perf_counter() - started)
    return (seconds[1] - seconds[0]) / (large_count - small_count) * count_usable_cores() * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    searches = (
        partial(run_unsandboxed_batch, run_random_search),
        partial(run_sandboxed_batch, RANDOM_SEARCH, "zdt1", 400),
    )
    cases = {
        "random search, 400 evaluations": (searches, 10, 130),
        "differential evolution, 10,000": (create_evolution_runners(POINT_BY_POINT), 4, 20),
        "the same in batches of 50": (create_evolution_runners(BATCHES + SELECTION), 4, 24),
        "the same, wholly vectorised": (create_evolution_runners(VECTORISED + SELECTION), 4, 64),
    }
    for side in searches:  # warm up the imports
        side(2)
    print(f"{'One more run, ms of one core':<34}{'plain':>8}{'sandboxed':>11}{'ratio':>8}  in each round")
    for name, (sides, *sizes) in cases.items():
        costs = [[measure_marginal_cost(side, *sizes) for side in sides] for _ in range(rounds)]
        unsandboxed_ms, sandboxed_ms = map(statistics.median, zip(*costs, strict=True))
        print(
            f"{name:<34}{unsandboxed_ms:8.1f}{sandboxed_ms:11.1f}{sandboxed_ms / unsandboxed_ms:8.2f} ",
            *(f"{b / a:.2f}" for a, b in costs),
            flush=True,
        )
    with tempfile.TemporaryDirectory() as directory:
        for name, argv in (
            ("harness --help", [HARNESS, "--help"]),
            ("python -c pass", [sys.executable, "-c", "pass"]),
        ):
            print(
                f"{name}: {statistics.median(measure_command(argv, Path(directory)).seconds for _ in range(9)):.3f} s"
            )


if __name__ == "__main__":
    main()
