"""Name collisions with a caller's `reports`, `suites`, `sandbox` or `baselines` package."""

import subprocess
import sys

from candidates import build_candidate_source

from harness.candidates import load_algorithm
from harness.import_hook import ROOT, SIBLING_PACKAGES, load_pickle


def run_python(script, working_directory):
    return subprocess.run(
        [sys.executable, "-c", script], cwd=working_directory, check=True, stdout=subprocess.PIPE
    ).stdout


def test_user_and_harness_packages_with_the_same_names_both_import(write_file, tmp_path):
    for name in SIBLING_PACKAGES:
        write_file(f"{name}/__init__.py", "")
        write_file(f"{name}/mine.py", f"NAME = {name!r}")
    write_file("a.py", build_candidate_source())
    script = """
import pickle, sys
import reports, sandbox.mine
import harness
from suites import mine
result = harness.run("a.py", baselines="random", problems="zdt1", budget=5, repeats=1, jobs=1, store="s", out="out")
assert list(result.runs["status"]) == ["ok", "ok"], result.runs["error"]
import baselines.mine, reports.mine
assert [each.NAME for each in (mine, baselines.mine, reports.mine, sandbox.mine)]
assert sys.modules["reports"] is reports
from harness.candidates import load_algorithm
sys.stdout.buffer.write(pickle.dumps(load_algorithm("random").program))
"""
    assert load_pickle(run_python(script, tmp_path)) == load_algorithm("random").program
    assert (tmp_path / "out/report.html").is_file()


def test_a_user_baselines_directory_does_not_shadow_the_builtins(write_file, tmp_path):
    write_file("baselines/rival.py", "")
    script = f"import sys, harness; sys.path[:] = [p for p in sys.path if p != {ROOT!r}]\n"
    run_python(f"{script}from baselines import RandomSearch, rival", tmp_path)
