"""The time of one call from a user's scorer, compared with an earlier release in alternating order.

git archive COMMIT --prefix=earlier/ | tar -x
python benchmarks/scorer_call_cost.py earlier [--rounds 3] [--sandbox native]
"""

import argparse
import csv
import statistics
import tempfile
from pathlib import Path

from measurement import EXAMPLES, HARNESS, measure_command

TASK_SOURCE = '''
import time
import numpy as np

class TimedCalls:
    """The score is the wall time of one call, in microseconds."""

    function = "f"

    def __init__(self, size):
        self.size = size

    def score(self, f, rng):
        values, started = np.zeros(self.size), time.perf_counter()
        for index in range(3000):
            values[0] = index
            f(index, values)
        return (time.perf_counter() - started) / 3000 * 1e6
'''
SIZES = {"8 B each way": 1, "40 kB each way": 5000}


def measure_call_times(checkout, sandbox):
    """Return, by case, the microseconds of one call in each repeat."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "task.py").write_text(TASK_SOURCE)
        (directory / "best_fit.py").write_text("def f(item, bins):\n    return item - bins")
        entries = [
            f'[[problems]]\nname = "task.py:TimedCalls"\nlabel = "{label}"\noptions = {{size = {size}}}\n'
            for label, size in SIZES.items()
        ]
        (directory / "task.toml").write_text("repeats = 5\n" + "".join(entries))
        options = ["--baselines", "none", "--jobs", 1, "--sandbox", sandbox, "--out", "out"]
        measure_command([HARNESS, "run", "best_fit.py", "--suite", "task.toml", *options], directory, checkout=checkout)
        with open(directory / "out" / "runs.csv", newline="") as file:
            rows = list(csv.DictReader(file))
    return {label: [float(row["best"]) for row in rows if row["problem"] == label] for label in SIZES}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sandbox", default="native")
    arguments = parser.parse_args()
    checkouts = (arguments.earlier.resolve(), EXAMPLES.parent)
    rounds = [
        [measure_call_times(checkout, arguments.sandbox) for checkout in checkouts] for _ in range(arguments.rounds)
    ]
    print("| Call | Earlier, µs | Now, µs | Ratio |\n|---|--:|--:|--:|")
    for label in SIZES:
        earlier, now = (
            statistics.median(value for times in side for value in times[label]) for side in zip(*rounds, strict=True)
        )
        print(f"| {label} | {earlier:.1f} | {now:.1f} | {now / earlier:.2f} |")


if __name__ == "__main__":
    main()
