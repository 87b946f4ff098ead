"""CPU seconds and hypervolume of `gp-hvi` and Optuna's GPSampler, on one thread each.

    python benchmarks/gp_hvi_cost.py --traces traces

Optuna takes several minutes a problem. With --traces, its runs are saved incrementally and finished runs are reused.
"""

import argparse
from pathlib import Path

import optuna  # noqa: F401  (imported here, with torch, so that no run's time includes the import)
import torch
import traces

import baselines
import suites


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", nargs="+", default=["zdt1", "wfg4"])
    parser.add_argument("--budget", type=int, default=400)
    parser.add_argument("--repeats", type=int, default=3, help="runs of gp-hvi")
    parser.add_argument("--traces", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for spec in map(traces.get_synthetic_spec, arguments.problems):
        problem, budget = suites.build_instance(spec), arguments.budget
        path = arguments.traces and arguments.traces / f"optuna-{spec.name}-{budget}.csv"
        reference_trace = traces.record_trace(traces.run_optuna_gp, problem, budget, 0, path)
        builtin_traces = [
            traces.record_trace(traces.wrap_builtin(baselines.GpHvi), problem, budget, seed)
            for seed in range(arguments.repeats)
        ]
        traces.print_comparison(spec, "gp-hvi", builtin_traces, "GPSampler", reference_trace)


if __name__ == "__main__":
    main()
