import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.evaluators import session_cache

_SAMPLER = """\
import numpy as np

def helper(lower, upper, rng):
    return rng.uniform(lower, upper)

class Sampler:
    def __init__(self, budget, dim, bounds, seed=None):
        self.budget, self.bounds, self.rng = budget, bounds, np.random.default_rng(seed)

    def __call__(self, func):
        for _ in range({count}):
            func(helper(*self.bounds, self.rng))
"""


@pytest.fixture
def programs(tmp_path):
    """Program sources by name.

    `good` evaluates a superset of `lazy`'s points. `escaping` creates a file if unsandboxed.
    """
    good = _SAMPLER.format(count="self.budget")
    return {
        "good": good,
        "lazy": _SAMPLER.format(count="1"),
        "broken": _SAMPLER.format(count="self.budget // 0"),
        "escaping": f"open({str(tmp_path / 'escaped')!r}, 'w')\n{good}",
    }


@pytest.fixture
def options(tmp_path):
    yield {"problems": "zdt1,dtlz2", "budget": 20, "repeats": 2, "store": str(tmp_path / "store.sqlite")}
    session_cache.close_session()


@pytest.fixture
def faulty_problem(tmp_path):
    """Options for a problem that returns the wrong shape at one point, and a program that evaluates that point."""
    (tmp_path / "fragile.py").write_text("def f(x):\n    return x[0] or [1.0, 2.0, 3.0]\n")
    (tmp_path / "fragile.toml").write_text('[[problems]]\nname = "fragile.py:f"\nlower = [0.0]\nupper = [1.0]\n')
    options = {"suite": str(tmp_path / "fragile.toml"), "budget": 3, "repeats": 1, "disguise": False}
    program = _SAMPLER.format(count="1").replace("rng.uniform(lower, upper)", "lower")
    return SimpleNamespace(options={**options, "store": str(tmp_path / "store.sqlite")}, program=program)


@pytest.fixture
def run_search_script(tmp_path):
    """A function that runs a `script` of this directory in a separate process, as a user would."""

    def run_script(script, url, options):
        command = [sys.executable, str(Path(__file__).with_name(script)), url, json.dumps(options)]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240)

    return run_script


@pytest.fixture
def packing_task(tmp_path):
    """Options for a small task, and heuristics for it from worst to best."""
    return SimpleNamespace(
        options={"suite": "bin-packing", "problems": "uniform-500", "repeats": 2, "store": str(tmp_path / "s.sqlite")},
        escaping=f"open({str(tmp_path / 'escaped')!r}, 'w')\ndef priority(item, bins):\n    return -bins\n",
        worst_fit="def priority(item, bins):\n    return bins\n",
        best_fit="def priority(item, bins):\n    return item - bins\n",
    )
