"""Store growth per run of 10,000 evaluations in a search, compared with `run`, which keeps complete logs.

    python benchmarks/store_growth.py

Each candidate is a differential evolution, and makes 216 runs: the 24 BBOB functions in 5 variables, 9 times.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measurement import EXAMPLES

import harness
from harness.candidates import load_from_source

sys.path.insert(0, str(EXAMPLES.with_name("tests")))
from scripted_model import ScriptedModel

SOURCE = """
import numpy as np

def search(func, budget, dim, bounds):
    X = np.random.uniform(*bounds, (50, dim))
    F = func(X)
    for _ in range(budget // 50 - 1):
        a, b, c = (X[np.random.permutation(50)] for _ in range(3))
        U = np.clip(np.where(np.random.rand(50, dim) < 0.9, a + WEIGHT * (b - c), X), *bounds)
        G = func(U)
        X[G < F], F = U[G < F], np.minimum(F, G)
"""
CANDIDATE_COUNT, REPEATS = 2, 9
OPTIONS = {"suite": "bbob", "problems": [f"bbob-f{number}-5d" for number in range(1, 25)], "budget": 10_000}


def print_store_size(title: str, store: Path) -> None:
    with closing(sqlite3.connect(store)) as database:
        log_count, log_bytes = database.execute("SELECT count(*), total(length(x) + length(f)) FROM logs").fetchone()
        (run_count,) = database.execute("SELECT count(*) FROM runs").fetchone()
    size = store.stat().st_size
    print(
        f"{title}: {run_count} runs in {size / 1e6:.1f} MB, "
        f"of which {log_count} whole logs take {log_bytes / 1e6:.1f} MB"
    )
    if title == "A search":  # only its three finalists keep logs, however many candidates there are
        total = (size - log_bytes) / run_count * 103 * 216 + 3 * log_bytes
    else:
        total = size / run_count * 100 * 216
    print(f"  so {total / 1e9:.2f} GB for 100 candidates of 216 runs")


replies = [f"```python\n{SOURCE.replace('WEIGHT', str(0.5 + number / 10))}```" for number in range(CANDIDATE_COUNT)]
with tempfile.TemporaryDirectory() as temporary_directory, ScriptedModel(replies) as model:
    search_store, run_store = Path(temporary_directory, "search.sqlite"), Path(temporary_directory, "run.sqlite")
    settings = {"strategy": "1+1", "candidates": CANDIDATE_COUNT, "trials": 0, "race": False, "finalists": 1}
    harness.evolve(store=search_store, repeats=REPEATS, **settings, **OPTIONS, **model.options)
    harness.run(
        load_from_source(SOURCE.replace("WEIGHT", "0.5"), "plain"),
        baselines="none",
        store=run_store,
        repeats=1,
        **OPTIONS,
    )
    print_store_size("A search", search_store)
    print_store_size("A plain run", run_store)
