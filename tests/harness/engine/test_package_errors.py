"""Tests that an error inside a candidate package is reported with its file and line number."""

import pytest
from candidates import build_candidate_source

from harness.candidates import load_algorithm
from harness.engine.passes import run_pass
from harness.results.failures import describe_failure, format_traceback
from harness.workflows.gate.outputs import format_annotations
from harness.workflows.gate.run_checks import check_run
from harness.workflows.gate.verdicts import GateResult, Verdict


@pytest.mark.parametrize(
    ("filename", "source", "code"),
    [
        ("__init__.py", "\nimport absent", "import absent"),
        ("main.py", build_candidate_source(top="import absent"), "import absent"),
        ("steps/__init__.py", "\nfrom . import absent", "from . import absent"),
        ("steps/local.py", "\nimport absent", "import absent"),
        ("steps/local.py", "def step():\n    1 / 0", "1 / 0"),
        ("steps/local.py", "\nreturn 1", "return 1"),
        ("steps/local.py", "import ctypes\nctypes.string_at(0)", "ctypes.string_at(0)"),
    ],
)
def test_failure_names_the_innermost_file_of_the_package(warm_session, write_file, tmp_path, filename, source, code):
    sources = {
        "__init__.py": "from .main import Candidate",
        "main.py": build_candidate_source("step()", "from .steps.local import step"),
        "steps/__init__.py": "",
        "steps/local.py": "def step(): pass",
    }
    for name, text in (sources | {filename: source}).items():
        write_file(f"mine/{name}", text)
    [run] = run_pass(warm_session.engine, warm_session.plan.build_specs(load_algorithm(tmp_path / "mine"))[:1])
    summary = describe_failure(run)
    assert summary.startswith(f"{tmp_path}/mine/{filename}, line 2: ") and summary.endswith(f"(in: {code})")
    assert f'File "mine/{filename}", line 2' in format_traceback(run)
    check = check_run(run, (), warm_session.options)
    assert f"({filename}, line 2)" in check.reason
    (annotation,) = format_annotations(GateResult((Verdict("mine", str(tmp_path / "mine"), (check,)),)), str(tmp_path))
    assert annotation.startswith(f"::error file=mine/{filename},line=2,")
