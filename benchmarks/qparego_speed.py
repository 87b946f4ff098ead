"""CPU seconds and hypervolume of `qparego-fast` and BoFire's `qparego`, on one thread each.

    python benchmarks/qparego_speed.py steps                  # about 5 minutes; the totals are estimates
    python benchmarks/qparego_speed.py full --traces traces   # ten minutes or more

`full` runs both from start to end. With --traces, BoFire's run is saved incrementally and a finished run is reused.
`steps` times both on the same archives: the first points of one `qparego-fast` run.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import torch
import traces
from threadpoolctl import threadpool_limits

import suites
from baselines.contract.archive import Archive
from baselines.qparego import Qparego
from baselines.qparego_fast import QparegoFast

BUDGET = 400


class ResumedArchive(Archive):
    """An archive that evaluates `points` instead of the requested initial design."""

    def __init__(self, func, points, steps):
        super().__init__(func, len(points) + steps, np.repeat([[0.0], [1.0]], points.shape[1], axis=1))
        self.initial_points = points

    def evaluate(self, points):
        return super().evaluate(points if len(self) else self.initial_points)


def time_bofire_step(problem, points, steps):
    """Return the mean CPU seconds of `steps` BoFire steps after evaluating `points`.

    Each step refits from scratch, so its cost depends only on the archive.
    """
    span = problem.upper - problem.lower

    def resume_search(func, problem, budget, seed):
        archive = ResumedArchive(lambda x: func(problem.lower + x * span), (points - problem.lower) / span, steps)
        Qparego(budget, len(span), [problem.lower, problem.upper]).search(archive, np.random.default_rng(seed))

    cpu_times = traces.record_trace(resume_search, problem, len(points) + steps, len(points))[:, 0]
    return (cpu_times[-1] - cpu_times[len(points) - 1]) / steps


def time_steps(spec, sizes, steps):
    problem = suites.build_instance(spec)
    rows = traces.record_trace(traces.wrap_builtin(QparegoFast), problem, BUDGET, 0)
    print(f"{spec.name}: CPU seconds a step\n  {'archive':>8}{'qparego':>10}{'qparego-fast':>14}")
    seconds = []
    for size in sizes:
        seconds.append(time_bofire_step(problem, rows[:size, 2 + spec.objectives :], steps))
        # qparego-fast refits only periodically, so its time is the mean of the 40 steps around this size.
        fast_step_s = np.diff(rows[max(size - 20, 2 * spec.dim) : size + 20, 0]).mean()
        print(f"  {size:8}{seconds[-1]:10.2f}{fast_step_s:14.4f}", flush=True)
    total = np.interp(np.arange(2 * spec.dim, BUDGET), sizes, seconds).sum()
    print(f"  whole run: qparego {total:.0f} s (an estimate), qparego-fast {rows[-1, 0]:.2f} s,", end=" ")
    print(f"about {total / rows[-1, 0]:.0f} times faster")


def compare_full_runs(spec, directory):
    problem = suites.build_instance(spec)
    reference_trace = traces.record_trace(
        traces.wrap_builtin(Qparego), problem, BUDGET, 0, directory and directory / f"qparego-{spec.name}.csv"
    )
    builtin_traces = [traces.record_trace(traces.wrap_builtin(QparegoFast), problem, BUDGET, seed) for seed in range(3)]
    traces.print_comparison(spec, "qparego-fast", builtin_traces, "qparego", reference_trace)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["steps", "full"])
    parser.add_argument("--problems", nargs="+", help="by default wfg4 and dtlz2 for steps, and zdt1 for full")
    parser.add_argument("--sizes", nargs="+", type=int, default=[60, 160, 260, 380], help="archives to time steps on")
    parser.add_argument("--steps", type=int, default=2, help="BoFire's steps on each archive")
    parser.add_argument("--traces", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    # Warm-up: BoFire's first step imports many modules, which must not count towards the smallest archive's time.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        Qparego(3, 1, [[0], [1]], seed=0)(lambda x: [x[0], 1 - x[0]])
    for name in arguments.problems or {"steps": ["wfg4", "dtlz2"], "full": ["zdt1"]}[arguments.mode]:
        if arguments.mode == "steps":
            time_steps(traces.get_synthetic_spec(name), sorted(arguments.sizes), arguments.steps)
        else:
            compare_full_runs(traces.get_synthetic_spec(name), arguments.traces)


if __name__ == "__main__":
    main()
