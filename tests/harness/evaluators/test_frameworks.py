"""Each evaluator in its real framework, with a scripted model: a successful search, then one with a harness error."""

import asyncio
import json
import math
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from importlib.util import find_spec

import pytest
from scripted_model import ScriptedModel

from harness.evaluators import OpenEvolveEvaluator, SearchStopped, ShinkaEvaluator

STOP_MESSAGE_PREFIX = "SearchStopped: UsageError: "


def require_package(package):
    return pytest.mark.skipif(not find_spec(package), reason=f"{package} is not installed: see docs/evaluators.md")


def format_reply(code):
    return f"# Description: a sampler\n# Code:\n```python\n{code}\n```"


def read_json_lines(paths):
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


@require_package("llamea")
def test_llamea_ranks_candidates_and_stops_at_a_fault(run_search_script, options, programs, faulty_problem, tmp_path):
    program_names = ["broken", "escaping", "lazy", "good", "good", "good"]
    with ScriptedModel(
        [*(format_reply(programs[name]) for name in program_names), format_reply(faulty_problem.program)]
    ) as server:
        process = run_search_script(
            "llamea_search.py", server.url, {"valid": options, "faulty": faulty_problem.options}
        )
    assert process.returncode != 0
    assert STOP_MESSAGE_PREFIX in process.stderr.splitlines()[-1]
    assert not read_json_lines(tmp_path.glob("exp-*faulty/log.jsonl"))
    assert (tmp_path / "best.py").read_text().strip() == programs["good"].strip()
    log_rows = read_json_lines(tmp_path.glob("exp-*valid/log.jsonl"))
    scores = {
        name: {row["fitness"] for row in log_rows if row["code"].strip() == programs[name].strip()}
        for name in program_names
    }
    assert scores["broken"] == scores["escaping"] == {-math.inf}
    assert {row["name"] for row in log_rows} == {"helper"}
    # Both workers and this process use the same disguise key.
    assert scores["good"] == {OpenEvolveEvaluator(**options)(tmp_path / "best.py")["combined_score"]}
    assert 0 <= min(scores["lazy"]) < min(scores["good"])
    assert "A run has 20 evaluations" in server.calls[0].prompt
    assert "It failed" in server.calls[2].prompt
    assert "Problem 2 (5 variables, 3 objectives): fitness" in server.calls[5].prompt
    assert not (tmp_path / "escaped").exists()


@require_package("openevolve")
def test_openevolve_ranks_candidates_and_stops_at_a_fault(
    run_search_script, options, programs, faulty_problem, tmp_path
):
    (tmp_path / "initial.py").write_text(programs["lazy"])
    program_names = ["broken", "escaping", "good", "good"]
    with ScriptedModel(
        [*(format_reply(programs[name]) for name in program_names), format_reply(faulty_problem.program)]
    ) as server:
        process = run_search_script(
            "openevolve_search.py", server.url, {"valid": options, "faulty": faulty_problem.options}
        )
    assert process.returncode != 0
    assert STOP_MESSAGE_PREFIX in process.stderr.splitlines()[-1]
    assert not read_json_lines(tmp_path.glob("faulty.jsonl"))
    assert (tmp_path / "best.py").read_text().strip() == programs["good"].strip()
    children = {row["child_code"].strip(): row["child_metrics"] for row in read_json_lines([tmp_path / "valid.jsonl"])}
    broken, escaping, good = (children[programs[name].strip()] for name in ("broken", "escaping", "good"))
    assert broken["combined_score"] == escaping["combined_score"] == 0
    assert "line 11" in broken["feedback"]
    assert "ZeroDivisionError" in broken["feedback"]
    assert good["combined_score"] == OpenEvolveEvaluator(**options)(tmp_path / "best.py")["combined_score"]
    assert "A run has 20 evaluations" in server.calls[0].prompt
    assert "It returned before it had used its whole budget" in server.calls[0].prompt
    assert not (tmp_path / "escaped").exists()


@require_package("gepa")
def test_gepa_improves_a_heuristic(run_search_script, packing_task, tmp_path):
    (tmp_path / "initial.py").write_text(packing_task.worst_fit)
    with ScriptedModel([f"```python\n{code}```" for code in (packing_task.escaping, packing_task.best_fit)]) as server:
        process = run_search_script("gepa_search.py", server.url, packing_task.options)
    assert process.returncode == 0, process.stderr
    assert (tmp_path / "best.py").read_text().strip() == packing_task.best_fit.strip()
    assert "named `priority`" in server.calls[0].prompt and "lower is better" in server.calls[0].prompt
    assert not (tmp_path / "escaped").exists()


@require_package("shinka")
def test_shinka_improves_a_heuristic(run_search_script, packing_task, tmp_path):
    def add_evolve_markers(code):
        return f"# EVOLVE-BLOCK-START\n{code}# EVOLVE-BLOCK-END\n"

    (tmp_path / "initial.py").write_text(add_evolve_markers(packing_task.worst_fit))
    replies = [
        f"<CODE>\n```python\n{add_evolve_markers(code)}```\n</CODE>"
        for code in (packing_task.escaping, packing_task.best_fit)
    ]
    with ScriptedModel(replies) as server:
        process = run_search_script("shinka_search.py", server.url, packing_task.options)
    assert process.returncode == 0, process.stderr
    with closing(sqlite3.connect(tmp_path / "search/programs.sqlite")) as database:
        rows = database.execute("SELECT correct, combined_score FROM programs ORDER BY generation").fetchall()
    assert [correct for correct, _ in rows] == [True, False, True] and 0 == rows[1][1] < rows[0][1] < rows[2][1]
    assert packing_task.best_fit in (tmp_path / "search/best/main.py").read_text()
    assert "named `priority`" in server.calls[0].prompt and "lower is better" in server.calls[0].prompt
    assert not (tmp_path / "escaped").exists()


@require_package("shinka")
def test_shinka_reads_feedback_after_killing_an_evaluation(packing_task, tmp_path):
    from shinka.utils import load_results, parse_time_to_seconds

    options = packing_task.options | {"timeout": 3_000}
    evaluator = ShinkaEvaluator(**options)
    assert parse_time_to_seconds(evaluator.job_time) == evaluator.longest_s
    (tmp_path / "main.py").write_text("import time\ndef priority(item, bins):\n    time.sleep(3_000)\n")
    script = f"from harness.evaluators import ShinkaEvaluator\nShinkaEvaluator(**{options!r}).main()"
    command = [sys.executable, "-c", script, "--program_path", "main.py", "--results_dir", "results"]
    verdict_path = tmp_path / "results/correct.json"
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            deadline = time.monotonic() + 240
            while not (verdict_path.exists() and verdict_path.read_text()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            process.kill()
    results = load_results(str(tmp_path / "results"))
    assert results["correct"]["correct"] is False
    assert "killed before it finished" in results["metrics"]["text_feedback"]


def test_shinka_evaluator_leaves_no_results_after_a_fault(packing_task, tmp_path):
    arguments = ["--program_path", str(tmp_path / "missing.py"), "--results_dir", str(tmp_path / "results")]
    with pytest.raises(SearchStopped, match=r"missing\.py"):
        ShinkaEvaluator(**packing_task.options).main(arguments)
    assert not list((tmp_path / "results").iterdir())


def test_openevolve_process_isolation_records_a_fault_as_a_failed_program(faulty_problem, tmp_path):
    """Verify a limitation that docs/evaluators.md describes."""
    pytest.importorskip("openevolve.evaluation_process", reason="this OpenEvolve version has no process isolation")
    from openevolve.config import EvaluatorConfig
    from openevolve.evaluator import Evaluator

    evaluation_path = tmp_path / "evaluation.py"
    evaluation_path.write_text(
        "from harness.evaluators import OpenEvolveEvaluator\n"
        f"evaluate = OpenEvolveEvaluator(**{faulty_problem.options!r})\n"
    )
    config = EvaluatorConfig(isolation="process", cascade_evaluation=False, max_retries=0)
    with closing(Evaluator(config, str(evaluation_path))) as evaluator:
        metrics = asyncio.run(evaluator.evaluate_program(faulty_problem.program, "faulty"))
        assert "SearchStopped" in str(evaluator.get_pending_artifacts("faulty"))
    assert "error" in metrics
