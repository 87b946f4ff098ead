"""The CPU time that racing saves in a tuned search, and its effect on the winner's fitness.

    python benchmarks/evolve_racing.py [--candidates 100] [--seed 0] [--jobs 2]

A scripted model writes the same candidates of varied quality for both searches, each of which has an empty store.
Processor time is that of the command and all its processes. The two winners are then run on the same fresh instances.
"""

import argparse
import random
import re
import resource
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from scripted_model import ScriptedModel

PROGRAM = """import numpy as np

class Search{number}:
    def __init__(self, budget, dim, bounds, seed=None, initial={initial}, step={step:.3g}, rate={rate:.2f}):
        self.budget, self.dim, self.bounds, self.rng = budget, dim, bounds, np.random.default_rng(seed)
        self.initial, self.step, self.rate = initial, step, rate

    def __call__(self, func):
        rng, dim, (lower, upper) = self.rng, self.dim, self.bounds
        X, F = np.empty((self.budget, dim)), np.empty((self.budget, func.objectives))
        for n in range(self.budget):
            x = rng.random(dim)
            if n >= self.initial and rng.random() > {waste:.2f}:
                w = rng.dirichlet(np.ones(func.objectives))
                parent = X[{selection}]
                moved = rng.random(dim) < self.rate
                moved[rng.integers(dim)] = True
                x = np.clip(parent + moved * ({variation}), 0, 1)
            X[n], F[n] = x, func(lower + x * (upper - lower))
"""
SELECTIONS = (
    "rng.integers(n)",
    "np.argmin(F[:n, 0])",
    "np.argmin(F[:n] @ w)",
    "np.argmin((F[:n] * w).max(axis=1))",
    "np.argmin(((F[:n] - F[:n].min(axis=0)) * w).max(axis=1))",
    "min(rng.integers(n, size=4), key=lambda i: F[i] @ w)",
)
VARIATIONS = (
    "self.step * rng.normal(size=dim)",
    "self.step * rng.standard_cauchy(dim)",
    "self.step * (1 - n / self.budget) * rng.normal(size=dim)",
    "3 * self.step * (X[rng.integers(n)] - X[rng.integers(n)])",
    "self.step * rng.random(dim)",
)
SPACE = '{"initial": (4, 60), "step": (0.01, 0.5, "log"), "rate": (0.0, 1.0)}'


def generate_reply(call, seed):
    """Return the response to `call`: a random program, which crashes with probability 0.1.

    The design and the defaults are sampled independently from `seed`, so good code often has bad defaults.
    """
    number = int(re.search(r"This is candidate (\d+)", call.prompt)[1])
    rng = random.Random(f"{seed} {number}")
    code = PROGRAM.format(
        number=number,
        initial=rng.randint(4, 60),
        step=0.01 * 50 ** rng.random(),
        rate=rng.random(),
        waste=0.7 * rng.random(),
        selection=rng.choice(SELECTIONS) if rng.random() > 0.1 else "n + self.budget",
        variation=rng.choice(VARIATIONS),
    )
    return f"# Code\n```python\n{code}```\n# Space\n{SPACE}"


def time_command(directory, *arguments):
    """Run harness with `arguments` in `directory`, and return its CPU seconds, including descendant processes."""
    directory.mkdir()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "harness", *map(str, arguments), "--store", "store", "--out", "."]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(candidates, seed, jobs):
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        ScriptedModel(lambda call: generate_reply(call, seed)) as server,
    ):
        root, seconds = Path(temporary_directory), {}
        for side in ("race", "no-race"):
            common_arguments = (
                "--candidates",
                candidates,
                "--jobs",
                jobs,
                "--disguise-key",
                f"k{seed}",
                *server.arguments,
            )
            seconds[side] = time_command(root / side, "evolve", f"--{side}", *common_arguments)
            with closing(sqlite3.connect(root / side / "store")) as store:
                [(run_count, run_cpu_s)] = store.execute(
                    "SELECT count(*), sum(json_extract(record, '$.cpu_s')) FROM runs"
                )
            source = (root / side / "best.py").read_text()
            winner = re.search(r"Candidate \d+", source)[0].lower()
            (root / f"{side}.py").write_text(source)
            print(f"--{side}: {seconds[side]:.0f} s, {run_cpu_s:.0f} s of it in {run_count:,} runs; {winner} won")
        print(f"Racing took {seconds['race'] / seconds['no-race']:.1%} of the processor time.")
        rescore_arguments = (
            "--suite",
            "training",
            "--repeats",
            30,
            "--disguise",
            "--baselines",
            "none",
            "--jobs",
            jobs,
        )
        time_command(root / "again", "run", root / "race.py", root / "no-race.py", *rescore_arguments)
        fitness = pd.read_csv(root / "again/runs.csv").groupby(["algorithm", "repeat"])["fitness"].mean().unstack(0)
        gap = fitness["race"] - fitness["no-race"]
        print(
            f"Rescored fitness: {fitness['race'].mean():.4f} raced, {fitness['no-race'].mean():.4f} not; "
            f"the difference is {gap.mean():+.4f} ± {gap.sem():.4f} (standard error)."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"candidates": 100, "seed": 0, "jobs": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    main(**vars(parser.parse_args()))
