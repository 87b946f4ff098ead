"""The growth of time, memory and descriptors with the number and length of runs, and the latency of Ctrl-C.

python benchmarks/scaling.py
"""

import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from measurement import HARNESS, build_environment, measure_command

from harness import Options
from harness.candidates import load_algorithm
from harness.engine.session import Session

HANGING_SOURCE = "class Hangs:\n def __init__(self, budget, dim): self.dim = dim\n def __call__(self, func):\n"
HANGING_SOURCE += "  func([0.5] * self.dim)\n  while True: pass\n"


def measure_many_runs(directory: Path) -> None:
    costs = []
    for count in (1_000, 10_000):
        argv = [
            HARNESS,
            "run",
            "random",
            "--baselines",
            "none",
            "--problems",
            "zdt1",
            "--budget",
            20,
            "--repeats",
            count,
        ]
        measurement = measure_command(argv, directory / str(count), monitor=True)
        costs.append(measurement.seconds / count)
        samples = [measurement.samples[len(measurement.samples) * tenth // 10] for tenth in (2, 5, 7)]
        samples_text = ", ".join(
            f"{megabytes:.0f} MB and {descriptors} descriptors" for megabytes, descriptors in samples
        )
        print(
            f"{count} runs: {measurement.seconds:.1f} s; at 20, 50 and 70% of the time {samples_text}; "
            f"peak {measurement.peak_mb:.0f} MB"
        )
    print(f"Cost per run at 10,000 over that at 1,000: {costs[1] / costs[0]:.2f}")


def measure_long_runs(directory: Path) -> None:
    with Session(
        Options.from_keywords({"problems": "zdt1,dtlz2", "repeats": 1, "jobs": 1, "store": directory / "long.sqlite"})
    ) as session:

        def time_run(spec) -> float:
            started = time.perf_counter()
            assert session.engine.submit_run(spec, fresh=True).result().evaluations == spec.budget
            return time.perf_counter() - started

        for name in ("random", "nsga2"):
            for specs in zip(
                *(session.plan.build_specs(load_algorithm(name), budget=budget) for budget in (4_000, 40_000)),
                strict=True,
            ):
                short, long = (min(time_run(spec) for _ in range(2)) for spec in specs)
                print(
                    f"{name} on {specs[0].problem.name}: {short:.2f} s at 4,000 evaluations, "
                    f"{long:.2f} s at 40,000; {long / short:.1f}×"
                )


def measure_interrupt_latency(directory: Path) -> None:
    (directory / "hangs.py").write_text(HANGING_SOURCE)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs would inherit SIG_IGN
    process = subprocess.Popen(
        [HARNESS, "run", "hangs.py"], cwd=directory, env=build_environment(directory), stderr=subprocess.DEVNULL
    )
    time.sleep(5)
    descendants = psutil.Process(process.pid).children(recursive=True)
    started = time.perf_counter()
    process.send_signal(signal.SIGINT)
    process.wait(30)
    seconds = time.perf_counter() - started
    time.sleep(0.2)
    survivors = [child for child in descendants if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
    print(f"Ctrl-C: stopped in {seconds:.2f} s; {len(survivors)} of {len(descendants)} processes left")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for run_benchmark in (measure_interrupt_latency, measure_long_runs, measure_many_runs):
            run_benchmark(Path(temporary_directory))
