import io
import runpy
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console

import reports
from reports.io.atomic_write import DATA, write_file_groups
from reports.io.result_directory import encode_results

GENERATORS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "synthetic_results.py"))


@pytest.fixture(scope="session")
def make_results():
    return GENERATORS["generate_results"]


@pytest.fixture(scope="session")
def make_search():
    return GENERATORS["generate_search"]


@pytest.fixture(scope="session")
def make_sweep():
    return GENERATORS["generate_sweep"]


@pytest.fixture(scope="session")
def beam_results():
    return GENERATORS["generate_beam_results"]()


@pytest.fixture(scope="session")
def task_results():
    return GENERATORS["generate_task_results"]()


@pytest.fixture(scope="session")
def save_data():
    """A function that saves only the data files, which is much faster than saving a report."""

    def write_data(directory, results):
        files, entries = encode_results(results)
        write_file_groups(directory, {DATA: files}, (), **entries)
        return directory

    return write_data


@pytest.fixture(scope="session")
def make_runs():
    """A factory of runs from {algorithm: a list of repeats for each problem}; the problems are p0, p1, ..."""

    def build_runs(values, column="hv", **constants):
        rows = [
            {"algorithm": algorithm, "problem": f"p{problem}", "repeat": repeat, column: value, **constants}
            for algorithm, problems in values.items()
            for problem, repeats in enumerate(problems)
            for repeat, value in enumerate(repeats)
        ]
        return pd.DataFrame(rows).astype({column: float})

    return build_runs


@pytest.fixture(scope="session")
def make_tables():
    """A factory of the same tables as `table_frames`, each computed lazily on first access."""

    class Tables(reports.Analysis):
        def __getitem__(self, name):
            return getattr(self, name)

    return lambda runs, **frames: Tables(runs if isinstance(runs, reports.Results) else reports.Results(runs, **frames))


@pytest.fixture(scope="session")
def capture_summary():
    """A function that returns the terminal summary of `results`, on one line unless `width` is set."""

    def render_text(results, width=None):
        console = Console(file=io.StringIO(), width=width or 200)
        reports.print_summary(reports.Results(results) if isinstance(results, pd.DataFrame) else results, console)
        text = console.file.getvalue()
        return text if width else " ".join(text.split())

    return render_text
