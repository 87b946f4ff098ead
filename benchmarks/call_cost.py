"""The cost of a call from a task's scorer into the sandbox, compared with an in-process call.

    python benchmarks/call_cost.py [--rounds 9] [--sandbox native]

The scorer and the function share one core, as a worker and its run do. Load time is excluded. CPU time is that of both
processes.
"""

import argparse
import contextlib
import os
import statistics
import time
from types import SimpleNamespace

import numpy as np

import sandbox

CALL_COUNT = 2000
BEST_FIT = "def f(item, bins):\n    return item - bins"
# About as much arithmetic as an evolved rule does. `steps` is calibrated to the target duration.
EVOLVED = """import numpy as np
def f(item, bins):
    score = (bins - bins.max()) ** 2 / item
    for _ in range({steps}):
        score += bins / (item + 1.0)
    return score
"""
NEAREST = "def f(node, distances):\n    return int(distances[node].argmax())"


def run_packing_loop(function):
    """Call `function` with 5,000 bins, a 40 kB array that changes at every call. The return value has the same size."""
    bins = np.full(5000, 1e6)
    for item in np.arange(CALL_COUNT) % 97 + 1:
        bins[function(item, bins).argmax()] -= item


def run_tour_loop(function):
    """Call `function` repeatedly with a constant 320 kB matrix."""
    distances, node = np.random.default_rng(0).random((200, 200)), 0
    for _ in range(CALL_COUNT):
        node = function(node, distances)


def time_loop(loop, function):
    """Return the wall and CPU time of one call of `function` in `loop`, in microseconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    loop(function)
    return np.array([time.perf_counter() - wall, time.process_time() - cpu]) / CALL_COUNT * 1e6


def time_in_process_calls(loop, source):
    exec(source, namespace := {})
    return time_loop(loop, namespace["f"])


def time_sandboxed_calls(loop, source, backend):
    program, times = sandbox.Program({"f": source}, "f", "f", "f.py"), []
    job = sandbox.Job(program, sandbox.Serve(), 0, sandbox.Limits(600, 2**32))
    outcome = backend.run_job(job, SimpleNamespace(run_task=lambda function: times.append(time_loop(loop, function))))
    assert outcome.status == "ok", outcome.error
    return times[0] + [0, outcome.cpu_s / CALL_COUNT * 1e6]


def generate_heuristic(microseconds):
    short_us, long_us = (
        min(time_in_process_calls(run_packing_loop, EVOLVED.format(steps=steps))[1] for _ in range(2))
        for steps in (1, 21)
    )
    return EVOLVED.format(steps=round(1 + 20 * (microseconds - short_us) / (long_us - short_us)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--sandbox", default="native")
    options = parser.parse_args()
    core = max(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})
    sandbox.prepare_backend(options.sandbox, print)
    cases = {
        "best fit, 40 kB each way": (run_packing_loop, BEST_FIT),
        "a 130 us heuristic": (run_packing_loop, generate_heuristic(130)),
        "an unchanged 320 kB matrix": (run_tour_loop, NEAREST),
    }
    print(f"{'Median us a call':<34}{'plain':>8}{'sandboxed':>11}{'more':>8}{'ratio':>8}")
    with contextlib.closing(sandbox.open_backend(options.sandbox, core)) as backend:
        for name, case in cases.items():
            rounds = [
                (time_in_process_calls(*case), time_sandboxed_calls(*case, backend)) for _ in range(options.rounds)
            ]
            for column, clock in enumerate(("wall", "CPU")):
                in_process_us, sandboxed_us = (
                    statistics.median(times[column] for times in side) for side in zip(*rounds, strict=True)
                )
                print(
                    f"{f'{name}, {clock}':<34}{in_process_us:8.1f}{sandboxed_us:11.1f}"
                    f"{sandboxed_us - in_process_us:8.1f}{sandboxed_us / in_process_us:8.2f}"
                )


if __name__ == "__main__":
    main()
