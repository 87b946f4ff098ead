"""How often equal code is called faster or slower, and how often 1.5 times the work is detected.

    python benchmarks/time_error_rates.py [--commands 12]          # on an otherwise idle machine
    python benchmarks/time_error_rates.py --load [--commands 12]   # its load changes every two seconds

Each command runs ten files on `quick` from an empty store: four copies of the example, and three copies each of a
search that sorts large arrays and of one that sorts 1.5 times as many. Pairs within a command share runs.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from measurement import EXAMPLES
from rates import format_rate

import harness
from harness.candidates import load_from_source

SORTING = """
import numpy as np

def search(func, budget, bounds):
    for _ in range({sort_count}):
        np.sort(np.random.rand(150_000))
    func(np.random.uniform(*bounds))
"""
# Alternates between two seconds of memory-bound work and two idle seconds.
LOAD = """
import time, numpy as np
values = np.random.rand(4_000_000)
while True:
    np.sort(values) if time.time() % 4 < 2 else time.sleep(0.02)
"""


def create_algorithms() -> list:
    kinds = {
        "example": ((EXAMPLES / "steady_state.py").read_text(), 4),
        "less": (SORTING.format(sort_count=10), 3),
        "more": (SORTING.format(sort_count=15), 3),
    }
    return [
        load_from_source(f"{source}\nUNUSED = {copy}\n", f"{kind}_{copy}")
        for kind, (source, copy_count) in kinds.items()
        for copy in range(copy_count)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--commands", type=int, default=12)
    parser.add_argument("--load", action="store_true")
    arguments = parser.parse_args()
    outcomes = defaultdict(list)
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for _ in range(3 if arguments.load else 0):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", LOAD]))
            stack.callback(process.kill)
        for number in range(arguments.commands):
            options = {"suite": "quick", "disguise": True, "seed": number, "store": directory / f"{number}.sqlite"}
            result = harness.run(create_algorithms(), baselines="none", **options)
            outcomes["a run is marked overloaded"] += result.runs["overloaded"].tolist()
            for pair in result.analysis.comparisons.itertuples():
                kinds = [name.partition("_")[0] for name in (pair.algorithm, pair.opponent)]
                if kinds[0] == kinds[1]:
                    outcomes["equal code is faster or slower"].append(pair.time_verdict in ("faster", "slower"))
                elif "example" not in kinds:
                    expected = "faster" if kinds[0] == "less" else "slower"
                    outcomes["1.5 times the work is detected"].append(pair.time_verdict == expected)
    for title, values in outcomes.items():
        print(f"{title}: {format_rate(values)}")


if __name__ == "__main__":
    main()
