"""The marginal cost of a sandboxed run on each backend, and the accuracy of the timeout and of peak memory.

    python benchmarks/sandbox_cost.py [--runs 40] [--soak 10000]

Runs use the real controller on zdt1, from a process pinned to one core as a worker is. `namespaces` is `native`
with Landlock's system calls blocked. A user's problem has no replica in a container, so each of its evaluations
crosses the engine's attach stream; zdt1 is loaded as such a problem.
"""

import argparse
import contextlib
import os
import runpy
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
from pymoo.problems.multi import zdt

import sandbox
import suites
from harness import candidates as algorithms
from harness.engine.controllers import create_controller
from harness.engine.messages import RunRequest
from harness.storage.runs import RunSpec

ZDT1 = suites.load_suite("synthetic", ["zdt1"]).problems[0]
USER_ZDT1 = replace(ZDT1, source=replace(ZDT1.source, target=f"{zdt.__file__}:ZDT1"))


def time_run(backend, algorithm, budget=400, seed=0, timeout_s=None, problem=ZDT1):
    spec = RunSpec(algorithm, problem, 0, budget, seed, sandbox.Limits(timeout_s, 4 * 2**30))
    start = time.perf_counter()
    with contextlib.closing(create_controller(RunRequest(spec), lambda kind, content: None)) as controller:
        record, _ = controller.supervise_run(backend)
    return time.perf_counter() - start, record


def create_probe(body):
    source = (
        "import numpy as np\nclass Probe:\n    def __init__(self, budget, dim): self.dim = dim\n"
        f"    def __call__(self, func):\n        func(np.zeros(self.dim))\n        {body}\n"
    )
    return algorithms.load_from_source(source, "probe")


def print_row(title, cells):
    print(f"{title:<52}" + "".join(f"{cell:>18}" for cell in cells), flush=True)


def measure_costs(backends, run_count):
    medians = {}
    cases = [
        ("random", 1, run_count, ZDT1),
        ("random", 400, run_count, ZDT1),
        ("nsga2", 400, run_count, ZDT1),
        ("nsga2", 400, run_count, USER_ZDT1),
        ("random", 4000, 3, ZDT1),
        ("random", 40000, 3, ZDT1),
    ]
    for name, budget, count, problem in cases:
        algorithm, seconds = algorithms.load_algorithm(name), [[] for _ in backends]
        for seed in range(count + 1):  # interleaved, so that drift in the machine's load affects all backends equally
            results = [time_run(backend, algorithm, budget, seed, problem=problem) for backend in backends]
            assert {(record.status, record.points_digest) for _, record in results} == {
                ("ok", results[0][1].points_digest)
            }
            for column, (elapsed, _) in zip(seconds, results, strict=True):
                column.append(elapsed)
        medians[budget] = cells = [statistics.median(column[1:]) for column in seconds]
        texts = [f"{1000 * cell:.1f} ({cell / cells[0]:.2f}x)" for cell in cells]
        title_suffix = ", own problem" if problem is USER_ZDT1 else ""
        print_row(f"{name}, {budget:,} evaluations{title_suffix} (median ms)", texts)
    print_row(
        "40,000 evaluations over 4,000", [f"{a / b:.1f}x" for a, b in zip(medians[40000], medians[4000], strict=True)]
    )


def measure_limits(backends):
    delays, errors = [], []
    for backend in backends:
        results = [time_run(backend, create_probe("sum(range(10**13))"), timeout_s=0.5) for _ in range(5)]
        assert all(record.status == "timeout" for _, record in results)
        delays.append(max(elapsed - 0.5 for elapsed, _ in results))
        idle_mb, allocated_mb = (
            time_run(backend, create_probe(f"np.ones({mb} * 2**17)"))[1].peak_rss_mb for mb in (0, 500)
        )
        errors.append((allocated_mb - idle_mb) / 500 - 1)
    print_row("timeout in a C loop: worst delay of 5 (ms)", [f"{1000 * seconds:.0f}" for seconds in delays])
    print_row("peak memory: error on a 500 MB array", [f"{error:+.1%}" for error in errors])


def run_soak_test(backend, run_count):
    algorithm, current_process = algorithms.load_algorithm("random"), psutil.Process()
    for block in range(1, 11):
        processes = [current_process, *current_process.children(recursive=True)]
        cpu_s = -sum(sum(process.cpu_times()[:4]) for process in processes)
        seconds = [time_run(backend, algorithm, 5, seed)[0] for seed in range(run_count // 10)]
        cpu_s += sum(sum(process.cpu_times()[:4]) for process in processes)
        megabytes, descriptors = (
            sum(process.memory_info().rss for process in processes) / 2**20,
            sum(process.num_fds() for process in processes),
        )
        print(
            f"{backend.name}, {block * run_count // 10:,} runs: {1000 * statistics.median(seconds):.1f} ms a run "
            f"({1000 * cpu_s / len(seconds):.1f} ms of CPU), "
            f"{megabytes:.1f} MB, {descriptors} descriptors",
            flush=True,
        )


def open_without_landlock(core):
    """Open the native backend on `core` with Landlock blocked, in a new thread, since a seccomp filter is permanent."""
    hide_landlock = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "without-landlock"))["hide_landlock"]
    with ThreadPoolExecutor(1, initializer=hide_landlock) as thread:
        return thread.submit(sandbox.open_backend, "native", core).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--soak", type=int, metavar="RUNS", help="instead, watch memory and descriptors on native")
    options = parser.parse_args()
    core = max(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})
    with contextlib.ExitStack() as stack:
        backends = []
        for name in ("native",) if options.soak else sandbox.BACKENDS:
            if reason := sandbox.probe_backend(name):
                print(f"Leaving out {name}: {reason}")
                continue
            sandbox.prepare_backend(name, print)
            backends.append(stack.enter_context(contextlib.closing(sandbox.open_backend(name, core))))
        if options.soak:
            return run_soak_test(backends[0], options.soak)
        backends.append(stack.enter_context(contextlib.closing(open_without_landlock(core))))
        print_row("", [*(backend.name for backend in backends[:-1]), "namespaces"])
        measure_costs(backends, options.runs)
        measure_limits(backends)


if __name__ == "__main__":
    main()
