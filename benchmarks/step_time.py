"""An algorithm's CPU milliseconds per evaluation in each eighth of one long run, to check that they stay bounded.

    OMP_NUM_THREADS=1 python benchmarks/step_time.py [NAME ...] [--budget 4000] [--problem dtlz4]

Without a window, a model's step would cost 25 to 125 times as much in the last eighth as in the second.
The built-ins that need an extra have no window or take hours, and run only if named.
"""

import argparse
import time

import numpy as np

import baselines
import suites
from baselines.contract.registry import BUILTINS

PART_COUNT = 8


def measure_step_times(builtin, spec, budget):
    """Return the mean CPU milliseconds per evaluation of `builtin` in each part of a run, excluding the problem's."""
    problem, step_durations = suites.build_instance(spec), []
    algorithm = getattr(baselines, builtin.class_name)(budget, spec.dim, [problem.lower, problem.upper], seed=0)
    last_return_time = time.process_time()

    def evaluate_point(x):
        nonlocal last_return_time
        step_durations.append(time.process_time() - last_return_time)
        values = problem(x)
        last_return_time = time.process_time()
        return float(values.sum()) if builtin.single_objective_only else values

    algorithm(evaluate_point)
    return [1000 * part.mean() for part in np.array_split(step_durations, PART_COUNT)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--budget", type=int, default=4000)
    parser.add_argument("--problem", default="dtlz4", help="one of the synthetic suite")
    arguments = parser.parse_args()
    names = arguments.names or [
        name
        for name, builtin in BUILTINS.items()
        if not (builtin.slow or builtin.needs_model or builtin.function_name or builtin.extra)
    ]
    spec = {spec.name: spec for spec in suites.load_suite("synthetic").problems}[arguments.problem]
    ends = (arguments.budget * (part + 1) // PART_COUNT for part in range(PART_COUNT))
    print(f"{'up to evaluation':16}", *(f"{end:7}" for end in ends), " last / second")
    for name in names:
        parts = measure_step_times(BUILTINS[name], spec, arguments.budget)
        print(f"{name:16}", *(f"{part:7.3f}" for part in parts), f"{parts[-1] / parts[1]:14.2f}", flush=True)


if __name__ == "__main__":
    main()
