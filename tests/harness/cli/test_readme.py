import re
from pathlib import Path

import pytest

import harness

README = Path(__file__).parents[3] / "README.md"


@pytest.mark.parametrize("problem", ["zdt1", "rosenbrock"])
def test_the_readmes_algorithm_runs_and_can_be_tuned(write_file, problem):
    path = write_file("mine.py", re.search(r"```python\n(.*?)```", README.read_text(encoding="utf-8"), re.DOTALL)[1])
    assert harness.tune(path, trials=1, problems=problem, budget=20, repeats=1).passes_validation
