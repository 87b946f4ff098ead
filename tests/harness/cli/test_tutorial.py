"""A test that executes the tutorial's commands verbatim."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

TUTORIAL = (Path(__file__).parents[3] / "docs" / "tutorial.md").read_text()


@pytest.mark.timeout(1200)  # nine commands at their full size, perhaps on a busy machine
def test_every_command_of_the_tutorial_behaves_as_documented(run_command, write_file, tmp_path):
    for text, name in re.findall(r"```(?:python|toml)\n(# (\S+)\n.*?)```", TUTORIAL, re.DOTALL):
        write_file(name, text)
    lines = [line for block in re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL) for line in block.splitlines()]
    outputs = []
    for line in lines:
        process = run_command(*shlex.split(line, comments=True)[1:])
        assert process.returncode == int(line.endswith("exits with 1")), f"{line}\n{process.stdout}{process.stderr}"
        outputs.append(" ".join(process.stdout.split()))
    assert len(outputs) == 9 and "harness debug pairs.py" in outputs[2] and "regression" in outputs[5]
    assert sorted(pd.read_csv(tmp_path / "can-results/designs/Can.csv")["metal"]) == ["aluminium", "steel"]
