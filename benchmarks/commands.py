"""Wall time of every command and its Python counterpart, on small inputs and on inputs ten times the usual size.

Each measurement is a fresh process with an empty store and cache. The command and the API call each write a full
report. `evolve` uses the tests' scripted server, which replies immediately with a variant of the example algorithm.

    python benchmarks/commands.py [CASE...]
"""

import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measurement import EXAMPLES, HARNESS, measure_command

sys.path.insert(0, str(EXAMPLES.with_name("tests")))
from scripted_model import ScriptedModel

SOURCE = (EXAMPLES / "steady_state.py").read_text()
SUITES = {
    "variables": 'repeats = 3\nproblems = [{name = "zdt1", dim = 100}, {name = "dtlz2", dim = 100}]',
    "objectives": 'repeats = 3\nproblems = [{name = "dtlz2", dim = 15, objectives = 6}, '
    '{name = "wfg4", dim = 14, objectives = 6}]',
    "eight": 'problems = [{name = "dtlz2", dim = 12, objectives = 8}]',
    "own": 'problems = [{name = "own.py:f", lower = [0, 0, 0], upper = [1, 1, 1]}]',
}
FILES = {
    "mine.py": SOURCE,
    "own.py": "def f(x):\n    return x[0] + x[1] ** 2, 1 - x[0] + (x[2] - 0.4) ** 2",
    "tight.py": "def priority(item, bins):\n    return -((bins - item) ** 2)",
    "nearest.py": "def select_next_node(a, z, left, d):\n    return min(left, key=lambda n: d[a, n] - d[n, z] / 4)",
}
SMALL = {"suite": "quick", "baselines": "random"}
SEARCH = {"suite": "quick", "repeats": 1, "trials": 0}
# name: (command, its argument, its options)
CASES = {
    "run": ("run", "mine.py", SMALL),
    "gate": ("gate", "mine.py", {}),
    "tune": ("tune", "mine.py", {"suite": "quick"}),
    "phases": ("phases", "few", {**SMALL, "repeats": 3}),
    "report": ("report", "../../run/cli/out", {}),
    "evolve": ("evolve", None, SEARCH),
    "evolve-with-tuning": ("evolve", None, {**SEARCH, "candidates": 20, "trials": 40}),
    "evolve-1000-candidates": ("evolve", None, {**SEARCH, "candidates": 1000}),
    "run-100-algorithms": ("run", "hundred", {**SMALL, "repeats": 2}),
    "report-100-algorithms": ("report", "../../run-100-algorithms/cli/out", {}),
    "run-100-variables": ("run", "mine.py", {"suite": "variables.toml", "baselines": "random,nsga2"}),
    "run-6-objectives": ("run", "mine.py", {"suite": "objectives.toml", "baselines": "random,nsga2"}),
    "run-4000-evaluations": ("run", "mine.py", {**SMALL, "budget": 4000, "repeats": 2}),
    "run-6-objectives-4000": ("run", "mine.py", {**SMALL, "suite": "objectives.toml", "budget": 4000, "repeats": 1}),
    "run-8-objectives-4000": ("run", "mine.py", {**SMALL, "suite": "eight.toml", "budget": 4000, "repeats": 1}),
    "debug": ("debug", "mine.py", {"problem": "zdt1"}),
    "race-100-algorithms": ("run", "hundred", {**SMALL, "top": 3}),
    "sweep": ("run", "mine.py", {**SMALL, "budget": "50,100,400"}),
    "run-constrained": ("run", "mine.py", {**SMALL, "suite": "constrained"}),
    "run-constrained-4000": ("run", "mine.py", {**SMALL, "suite": "constrained", "budget": 4000, "repeats": 1}),
    "run-own-problem": ("run", "mine.py", {**SMALL, "suite": "own.toml"}),
    "run-own-problem-4000": ("run", "mine.py", {**SMALL, "suite": "own.toml", "budget": 4000}),
    "run-tsp": ("run", "nearest.py", {"suite": "tsp"}),
    "gate-bin-packing": ("gate", "tight.py", {"suite": "bin-packing"}),
    "report-store": ("report", "../../run-100-algorithms/cli/store.sqlite", {}),
    "run-100000-stored": ("run", "mine.py", SMALL),
    "gate-100-variables": ("gate", "mine.py", {"suite": "variables.toml"}),
    "tune-6-objectives": ("tune", "mine.py", {"suite": "objectives.toml", "trials": 20}),
}


def generate_variant(fraction: float) -> str:
    return SOURCE.replace("step=0.2", f"step={0.03 + 0.4 * fraction:.5f}")


def generate_reply(call) -> str:
    number = int(re.search(r"This is candidate (\d+)", call.prompt)[1])
    return f"# Description: A variant.\n# Code:\n```python\n{generate_variant(number * 0.618034 % 1)}```"


def write_input_files(directory: Path) -> None:
    for group, count in (("few", 4), ("hundred", 100)):
        (directory / group).mkdir(parents=True)
        for number in range(count):
            (directory / group / f"variant_{number}.py").write_text(generate_variant(number / count))
    for name, text in FILES.items():
        (directory / name).write_text(text)
    for name, text in SUITES.items():
        (directory / f"{name}.toml").write_text(text)


def populate_store(directory: Path) -> None:
    """Insert 100,000 copies of a real run, with random keys, into the store in `directory`."""
    measure_command(
        [HARNESS, "run", "random", "--baselines", "none", "--suite", "quick", "--seed", 1, "--repeats", 1], directory
    )
    with closing(sqlite3.connect(directory / "store.sqlite")) as store, store:
        for table in ("runs", "logs"):
            columns = ", ".join(row[1] for row in store.execute(f"PRAGMA table_info({table})") if row[1] != "key")
            store.execute(
                "WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 100000) "
                f"INSERT INTO {table} SELECT lower(hex(randomblob(16))), {columns} "
                f"FROM counter, (SELECT * FROM {table} LIMIT 1)"
            )


def build_call_arguments(command, argument, options, model) -> tuple[list[str], dict]:
    options = {**options, **model.options} if command == "evolve" else options
    return [argument] if argument else [], options if command in ("gate", "debug") else {**options, "out": "out"}


def build_argv(command, argument, options, model) -> list[str]:
    arguments, options = build_call_arguments(command, argument, options, model)
    return [HARNESS, command, *arguments, *(f"--{key.replace('_', '-')}={options[key]}" for key in options)]


def main() -> None:
    print("| Case | Command, s | Python, s | Python over command | Command again, s | Peak MB |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary_directory, ScriptedModel(generate_reply) as model:
        for name in sys.argv[1:] or CASES:
            command, argument, options = CASES[name]
            cli_directory, api_directory = (
                Path(temporary_directory, name, "cli"),
                Path(temporary_directory, name, "api"),
            )
            write_input_files(cli_directory)
            if name == "run-100000-stored":
                populate_store(cli_directory)
            shutil.copytree(cli_directory, api_directory)
            argv = build_argv(command, argument, options, model)
            arguments, options = build_call_arguments(command, argument, options, model)
            first, rerun = (
                measure_command(argv, cli_directory, monitor=True, expected_codes=(0, 1)),
                measure_command(argv, cli_directory, expected_codes=(0, 1)),
            )
            script = measure_command(
                [sys.executable, "-c", f"import harness; harness.{command}(*{arguments}, **{options})"], api_directory
            )
            row_values = (first.seconds, script.seconds, script.seconds / first.seconds, rerun.seconds)
            print(
                f"| {name} | {' | '.join(f'{value:.1f}' for value in row_values)} | {first.peak_mb:.0f} |", flush=True
            )
        for command in ("list", "doctor"):
            print(
                f"| {command} | {measure_command([HARNESS, command], Path(temporary_directory)).seconds:.1f} | | | | |"
            )


if __name__ == "__main__":
    main()
