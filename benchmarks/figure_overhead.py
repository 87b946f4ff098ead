"""Wall and CPU time of a small `run`, alternating with an earlier checkout. Run it on an idle machine.

    python benchmarks/figure_overhead.py EARLIER [--rounds N]

The runs come from the store, so the difference is in the report. A new output directory needs every figure drawn,
and an existing one needs none.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measurement import EXAMPLES, measure_command

COMMAND = ["-m", "harness", "run", EXAMPLES / "steady_state.py", "--suite", "quick", "--baselines", "random,nsga2"]


def time_run(checkout: Path, directory: Path, output_name: str) -> tuple[float, float]:
    """Return the wall and CPU seconds of `checkout`'s `harness run` in `directory`, including child processes."""
    cpu_before = sum(os.times()[2:4])
    wall_s = measure_command([sys.executable, *COMMAND, "--out", output_name], directory, checkout=checkout).seconds
    return wall_s, sum(os.times()[2:4]) - cpu_before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        cases = [
            (arguments.earlier.resolve(), Path(temporary_directory, "earlier")),
            (EXAMPLES.parent, Path(temporary_directory, "current")),
        ]
        for case in cases:
            time_run(*case, "existing")  # Fills the store and Matplotlib's font cache.
        print("| Output directory | Earlier: wall s | CPU s | Current: wall s | CPU s | Added: wall s | CPU s |")
        for label, pattern in (("New", "new-{}"), ("Existing", "existing")):
            samples = [[time_run(*case, pattern.format(index)) for case in cases] for index in range(arguments.rounds)]
            earlier, current = np.median(samples, axis=0)
            cells = " | ".join(f"{seconds:.2f}" for seconds in (*earlier, *current, *(current - earlier)))
            print(f"| {label} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
