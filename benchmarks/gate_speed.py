"""The duration of `harness gate` from an empty store, compared with only importing NumPy and pymoo's problems.

python benchmarks/gate_speed.py [--rounds 3]
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "steady_state.py"
LOOP = "        for count in range(self.budget):\n"
# The line that each case inserts into the example's loop.
INJECTED_LINES = {
    "syntax error": "(",
    "crash": "1 / 0",
    "crash with three objectives": "assert not front or len(front[0][1]) == 2",
    "over budget": "func(self.lower)",
    "fixed seed": "self.rng = np.random.default_rng(count)",
    "hang": "while count == 20: pass",
}


def time_command(command, directory, expected_code):
    def get_children_cpu_s():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, initial_cpu_s = time.perf_counter(), get_children_cpu_s()
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if process.returncode != expected_code:
        sys.exit(
            f"{command} exited with code {process.returncode}, expected {expected_code}:\n"
            f"{process.stdout}{process.stderr}"
        )
    return time.perf_counter() - started, get_children_cpu_s() - initial_cpu_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    gate = [sys.executable, "-m", "harness", "gate", "--store", "store.sqlite"]
    cases = {"import only": ([sys.executable, "-c", "import pymoo.problems.multi"], "", 0, None)}
    for name, injected_line in INJECTED_LINES.items():
        faulty_source = EXAMPLE.read_text().replace(LOOP, f"{LOOP}            {injected_line}\n")
        cases[name] = [*gate, "faulty.py"], faulty_source, 1, 20 if name == "hang" else 5
    cases["the example passes"] = [*gate, EXAMPLE], "", 0, 20
    cases["nsga2 passes"] = [*gate, "nsga2"], "", 0, 20
    cases["the example against itself"] = [*gate, EXAMPLE, "--against", EXAMPLE], "", 0, 20

    print(f"{'median of ' + str(rounds):<30}{'wall s':>8}{'CPU s':>8}{'× import':>10}{'target s':>10}")
    import_s = None
    for name, (command, source, expected_code, target) in cases.items():
        times = []
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as directory:
                Path(directory, "faulty.py").write_text(source)
                times.append(time_command(command, directory, expected_code))
        wall_s, cpu_s = map(statistics.median, zip(*times, strict=True))
        import_s = import_s or wall_s
        print(f"{name:<30}{wall_s:>8.1f}{cpu_s:>8.1f}{wall_s / import_s:>10.1f}{target or '':>10}", flush=True)


if __name__ == "__main__":
    main()
