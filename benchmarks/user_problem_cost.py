"""The overhead of a user problem's subprocess, per run and per evaluation, compared with a raw pipe.

python benchmarks/user_problem_cost.py
"""

import multiprocessing
import os
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

import numpy as np

import suites

RUN_COUNT, EVALUATION_COUNT = 20, 5_000


class Cheap:
    lower, upper = (0.0,) * 6, (1.0,) * 6

    def __call__(self, x):
        return x[0], 1 - x[0] + x[1]


def serve_evaluations(connection):
    problem = Cheap()
    while True:
        connection.send_bytes(np.array(problem(np.frombuffer(connection.recv_bytes()))).tobytes())


def time_fastest_round(function, call_count):
    """Return the seconds per call of `function` in the fastest of five rounds, which total `call_count` calls."""
    rounds = []
    for _ in range(5):
        started = time.perf_counter()
        for _ in range(call_count // 5):
            function()
        rounds.append((time.perf_counter() - started) / (call_count // 5))
    return min(rounds)


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    x, (parent_connection, child_connection) = np.full(6, 0.5), multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=serve_evaluations, args=[child_connection], daemon=True).start()
    pipe_s = time_fastest_round(
        lambda: (parent_connection.send_bytes(x.tobytes()), np.frombuffer(parent_connection.recv_bytes())),
        EVALUATION_COUNT,
    )
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        Path("suite.toml").write_text(f"problems = [{{name = '{Path(__file__).resolve()}:Cheap'}}]")
        [spec] = suites.load_suite("suite.toml").problems
        with closing(suites.build_instance(spec)) as problem:
            evaluation_s = time_fastest_round(lambda: problem.function(x), EVALUATION_COUNT)
        run_s = time_fastest_round(lambda: suites.build_instance(spec).close(), RUN_COUNT)
    print(
        f"An evaluation: {evaluation_s * 1e6:.0f} µs, {evaluation_s / pipe_s:.1f}× bare pipes. "
        f"A run: {run_s * 1e3:.0f} ms."
    )


if __name__ == "__main__":
    main()
