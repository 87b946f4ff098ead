from contextlib import closing

import numpy as np
import pytest

import suites
from suites.oracle import Oracle
from suites.user import launcher


@pytest.fixture
def load_user_spec(write_file, tmp_path, monkeypatch):
    """A function that loads the spec of `Mine` in `source`, from a suite file in the working directory."""
    (tmp_path / "project").mkdir()
    (tmp_path / "temporary").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))  # where no other test is writing

    def load_spec(source=None, keys=""):
        if source:
            write_file("project/mine.py", source)
        return suites.load_suite(
            write_file("project/suite.toml", f'[[problems]]\nname = "mine.py:Mine"\n{keys}')
        ).problems[0]

    yield load_spec
    launcher.close_idle_launchers()


@pytest.fixture
def evaluate_points():
    """A function that returns the log of one run on `points`: an array, or a count of uniform points."""

    def run_oracle(spec, points, repeat=0, key=None):
        with closing(suites.build_instance(spec, repeat, key)) as problem:
            if isinstance(points, int):
                points = np.random.default_rng(1).uniform(problem.lower, problem.upper, (points, spec.dim))
            oracle = Oracle(spec, problem, repeat, key, 0)
            oracle.evaluate_points(np.array(points, dtype=float).reshape(-1, spec.dim), raw=True)
        return oracle.get_log()

    return run_oracle
