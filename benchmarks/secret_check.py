"""The time that the seed check and the secret-instance check add to a full benchmark when the candidate leads.

    python benchmarks/secret_check.py [SUITE]

The candidate is gp-hvi in a user's file. After the benchmark, the checks' runs are deleted and the command is repeated.
Its duration is that of the checks plus that of a command whose runs are all stored.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measurement import HARNESS, measure_command

with tempfile.TemporaryDirectory() as temporary_directory:
    directory = Path(temporary_directory)
    (directory / "mine.py").write_text("from baselines import GpHvi\n\nclass Mine(GpHvi):\n    pass\n")
    argv = [HARNESS, "run", "mine.py", "--suite", sys.argv[1] if sys.argv[1:] else "synthetic"]
    total_s, cached_s = measure_command(argv, directory).seconds, measure_command(argv, directory).seconds
    with closing(sqlite3.connect(directory / "store.sqlite")) as store, store:
        run_count = store.execute("DELETE FROM runs WHERE json_extract(settings, '$.purpose') != 'benchmark'").rowcount
    check_s = measure_command(argv, directory).seconds - cached_s
    print(
        f"The checks made {run_count} runs in {check_s:.1f} s, "
        f"adding {check_s / (total_s - check_s):.0%} to {total_s - check_s:.1f} s."
    )
