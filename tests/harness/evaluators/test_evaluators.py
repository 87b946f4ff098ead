import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import sandbox
from harness import HarnessFault, UsageError
from harness.evaluators import Evaluator, GepaEvaluator, LlameaEvaluator, OpenEvolveEvaluator, SearchStopped, evaluate


@pytest.fixture
def save_program(tmp_path):
    def write_program(source, **write_options):
        (tmp_path / "program.py").write_text(source, **write_options)
        return str(tmp_path / "program.py")

    return write_program


def list_descendant_pids():
    return {child.pid for child in psutil.Process().children(recursive=True)}


def test_one_import_scores_on_the_disguised_training_suite(options, programs, save_program, monkeypatch):
    monkeypatch.setenv("HARNESS_STORE", options["store"])
    result = evaluate(save_program(programs["good"]))
    evaluator = LlameaEvaluator()
    assessment = evaluator.assess(programs["good"])
    assert 0 < result["combined_score"] == assessment.fitness < 1
    assert len(assessment.runs) == 9 * 3
    assert {(run.spec.budget, run.spec.disguise) for run in assessment.runs} == {(200, evaluator.disguise_key)}
    assert evaluator.disguise_key not in result["feedback"] + evaluator.task_prompt
    assert "zdt" not in (result["feedback"] + evaluator.task_prompt).lower()


def test_the_disguise_key_is_random_and_persisted(options, tmp_path):
    key = LlameaEvaluator(**options).disguise_key
    assert key == OpenEvolveEvaluator(**options).disguise_key
    assert key != LlameaEvaluator(**{**options, "store": tmp_path / "other.sqlite"}).disguise_key
    assert LlameaEvaluator(**options, disguise_key="mine").disguise_key == "mine"
    assert LlameaEvaluator(**options, disguise=False).disguise_key is None


def test_a_pickled_copy_needs_no_stdout_and_shares_the_warm_worker(options, programs, monkeypatch, tmp_path):
    initial_pids = list_descendant_pids()
    monkeypatch.chdir(tmp_path)
    evaluator = LlameaEvaluator(**{**options, "store": "relative.sqlite"})
    monkeypatch.chdir(tmp_path.parent)
    monkeypatch.setattr(sys, "stdout", None)
    lazy = evaluator.assess(programs["lazy"])
    workers = {child.pid for child in psutil.Process().children()} - initial_pids
    copy = pickle.loads(pickle.dumps(evaluator))
    with ThreadPoolExecutor(2) as threads:
        good, repeated_lazy = threads.map(copy.assess, [programs["good"], programs["lazy"]])
    assert repeated_lazy.fitness == lazy.fitness < good.fitness
    assert {child.pid for child in psutil.Process().children()} - initial_pids == workers
    copy.close()
    assert workers and not any(map(psutil.pid_exists, workers))
    assert copy.assess(programs["lazy"]).fitness == lazy.fitness
    assert not (tmp_path.parent / "relative.sqlite").exists()


def test_a_valid_score_is_positive_and_a_failure_is_0(options, programs, save_program, tmp_path):
    (tmp_path / "hard.toml").write_text('[[problems]]\nname = "zdt1"\nreference = [1e-9, 1e-9]\n')
    evaluator = OpenEvolveEvaluator(**{**options, "suite": tmp_path / "hard.toml", "problems": None})
    assert evaluator.assess(programs["good"]).fitness == 0
    assert evaluator(save_program(programs["good"], encoding="utf-8-sig", newline="\r\n"))["combined_score"] > 0
    for source, cause in [("", "No algorithm class"), ("def f(:", "SyntaxError"), (programs["broken"], "// 0")]:
        result = evaluator(save_program(source))
        assert result["combined_score"] == 0
        assert cause in result["feedback"]


@pytest.mark.parametrize(
    ("invalid_options", "message"),
    [({"suite": "traning"}, "training"), ({"params": {"a": 1}}, "does not accept `params`"), ({"jbs": 1}, "jobs")],
)
def test_invalid_options_are_rejected_before_the_search(options, invalid_options, message):
    with pytest.raises(UsageError, match=message):
        LlameaEvaluator(**{**options, **invalid_options})


def test_a_missing_sandbox_raises_before_the_search(options, monkeypatch):
    monkeypatch.setattr(sandbox, "probe_backend", lambda name: "it is switched off")
    with pytest.raises(HarnessFault, match="No sandbox"):
        LlameaEvaluator(**options)


def test_harness_errors_are_not_caught_by_except_exception(options, programs, save_program, tmp_path, monkeypatch):
    assert not issubclass(SearchStopped, Exception)
    with pytest.raises(SearchStopped, match=r"missing\.py"):
        OpenEvolveEvaluator(**options)(tmp_path / "missing.py")
    (tmp_path / "damaged.sqlite").write_text("not a store" * 100)
    monkeypatch.setenv("HARNESS_STORE", str(tmp_path / "damaged.sqlite"))
    with pytest.raises(SearchStopped, match="damaged"):
        evaluate(save_program(programs["good"]))


def test_every_evaluator_gives_a_heuristic_the_same_score(options, packing_task, save_program):
    score, feedback = Evaluator(**packing_task.options).evaluate(
        f"Fill bins up.\n```python\n{packing_task.best_fit}```"
    )
    assert score > Evaluator(**packing_task.options).evaluate(packing_task.worst_fit)[0] > 0
    assert "Problem 1: score 0.0" in feedback and "same points" not in feedback
    assert OpenEvolveEvaluator(**packing_task.options)(save_program(packing_task.best_fit))["combined_score"] == score
    assert GepaEvaluator(**packing_task.options)({"code": packing_task.best_fit})[0] == score
    solution = pytest.importorskip("llamea").Solution(code=packing_task.best_fit)
    assert LlameaEvaluator(**packing_task.options)(solution).fitness == score


def test_the_fitness_may_be_the_area_over_the_curve(options, programs):
    bbob = {**options, "suite": "bbob", "problems": "bbob-f1-5d"}
    area, final = (Evaluator(**bbob, fitness=name) for name in ("aocc", "final"))
    assert 0 < area.assess(programs["good"]).fitness < final.assess(programs["good"]).fitness
    assert "area over its convergence curve" in area.task_prompt


def test_prompt_and_feedback_describe_constraints_kinds_and_removed_numpy_names(options, programs):
    evaluator = Evaluator(**{**options, "suite": "mixed", "problems": None, "budget": 3, "repeats": 1})
    assert all(phrase in evaluator.task_prompt for phrase in ("func.evaluate(x)", "g <= 0", "func.kinds"))
    feedback = evaluator.assess(f"{programs['good']}\nWORST = np.Inf").feedback
    assert "of its points were feasible" in feedback and "NumPy 2 removed" in feedback
