import importlib
import sys

import pytest

import suites

PROBLEMS = """
import numpy as np
from pathlib import Path
from pymoo.core.problem import ElementwiseProblem
from shifts import SHIFT

SCALE = float(Path(__file__).with_name("scale.txt").read_text())

class Plain:
    lower, upper = [0, 0], [1, 2]
    def __call__(self, x):
        return SCALE * x[0], SHIFT - x[0] + x[1]

class FromPymoo(ElementwiseProblem):
    def __init__(self, size=2):
        super().__init__(n_var=size, n_obj=2, xl=0, xu=1)
    def _evaluate(self, x, out):
        out["F"] = [x[0], 1 - x[0]]

def function(x):
    return -1 - x[0], x[0]

def broken(x):
    return 1 / 0
"""


@pytest.fixture
def load_toml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(PROBLEMS)
    (tmp_path / "shifts.py").write_text("SHIFT = 1")
    (tmp_path / "scale.txt").write_text("2")

    def load_text(text):
        (tmp_path / "suite.toml").write_bytes(text.encode())
        return suites.load_suite(tmp_path / "suite.toml")

    return load_text


def test_a_suite_file_loads_every_kind_of_problem(load_toml, evaluate_points):
    suite = load_toml("""budget = 50
        problems = [
          {name = "wfg5", dim = 8, objectives = 2, reference = [2.2, 4]},
          {name = "ZDT1"}, {name = "zdt1", dim = 5, label = "small"}, {name = "re21"}, {name = "kursawe"},
          {name = "mine.py:Plain"}, {name = "mine.py:FromPymoo", options = {size = 3}},
          {name = "mine.py:function", lower = [0], upper = [1]},
        ]""")
    by_name = {spec.name: spec for spec in suite.problems}
    assert (suite.budget, suite.repeats) == (50, 5)
    assert [spec.dim for spec in suite.problems] == [8, 30, 5, 4, 3, 2, 3, 1]
    assert by_name["zdt1"].measure.reference == (1.1, 7.2)
    assert (by_name["wfg5"].measure.ideal, by_name["small"].measure.ideal, by_name["small"].measure.reference) == (
        (0, 0),
        (),
        (),
    )
    assert evaluate_points(by_name["Plain"], [0.5, 1]).objectives.tolist() == [[1, 1.5]]


def test_budget_precedence_is_entry_then_file_then_builtin(load_toml):
    entries = 'problems = [{name = "bnh"}, {name = "c2dtlz2", budget = 7, noise = 0.1}]'
    assert [load_toml(start + entries).budgets for start in ("", "budget = 9\n")] == [[7, 80], [7, 9]]
    assert [(spec.constraints, spec.source.noise) for spec in load_toml(entries).problems] == [(2, 0), (1, 0.1)]


@pytest.mark.parametrize(("file_budget", "expected_budgets"), [("", [1000, 400]), ("budget = 9\n", [1000, 9])])
def test_an_entrys_budget_does_not_apply_to_other_problems(load_toml, file_budget, expected_budgets):
    suite = load_toml(file_budget + 'problems = [{name = "zdt1", budget = 1000}, {name = "zdt2"}]')
    assert [suite.get_problem_budget(problem) for problem in suite.problems] == expected_budgets


@pytest.mark.parametrize(("edited", "text"), [("shifts.py", "SHIFT = 10"), ("scale.txt", "3")])
def test_the_definition_covers_the_files_that_a_problem_reads(load_toml, tmp_path, edited, text):
    source = 'problems = [{name = "mine.py:Plain", reference = [9, 9]}]'
    original_spec = load_toml(source).problems[0]
    assert suites.hash_definition(load_toml(source).problems[0]) == suites.hash_definition(original_spec)
    (tmp_path / edited).write_text(text)
    assert suites.hash_definition(load_toml(source).problems[0]) != suites.hash_definition(original_spec)
    with pytest.raises(suites.SuiteError, match="has changed"):
        suites.build_instance(original_spec)


def test_a_module_that_the_caller_has_imported_is_still_a_dependency(load_toml, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    imported = importlib.import_module("shifts")
    try:
        files = dict(load_toml('problems = [{name = "mine.py:Plain", reference = [9, 9]}]').problems[0].source.files)
        assert sorted(files) == [str(tmp_path / name) for name in ("mine.py", "scale.txt", "shifts.py")]
    finally:
        assert sys.modules.pop("shifts") is imported


def test_a_file_saved_on_windows_is_the_same_suite(load_toml):
    text = '[[problems]]\nname = "zdt2"\n'
    assert load_toml("\ufeff" + text.replace("\n", "\r\n")) == load_toml(text)


def test_invisible_spaces_in_a_label_are_normalised(load_toml):
    assert load_toml('problems = [{name = "zdt1", label = "small\u00a0one "}]').problems[0].name == "small one"


def test_the_files_budget_is_used_or_reported_as_unused(load_toml, tmp_path, caplog):
    load_toml('budget = 9\nproblems = [{name = "tsp-50"}]')
    assert "`budget` has no effect" in caplog.text
    (tmp_path / "mixed.toml").write_text('budget = 9\nproblems = [{name = "tsp-50"}, {name = "zdt1"}]')
    assert suites.load_suite("mixed.toml", ["zdt1"]).budgets == [9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budget = ", "not valid TOML"),
        ("repeats = 2\nbudget =\u00a05", r"line 2.* The line is 'budget =\\xa05'"),
        ("```toml\nbudget = 5\n```", "The line is '```toml'"),
        ("budget = 5", "problems: Field required"),
        ('budgit = 5\nproblems = [{name = "zdt1"}]', "Did you mean 'budget'"),
        ('problems = [{name = "zdt1", dims = 3}]', r"problems\[1\].dims'. Did you mean 'dim'"),
        ('budget = 0\nproblems = [{name = "zdt1"}]', "budget: .* greater than or equal to 1"),
        ('problems = [{name = "zdt11"}]', "Did you mean 'zdt1'"),
        ('problems = [{name = "zdt1", objectives = 3}]', "objectives = 3, but the problem has 2"),
        ('problems = [{name = "re21", reference = [1, 2, 3]}]', "3 values for 2 objectives"),
        ('problems = [{name = "zdt1", reference = [-1, 5]}]', r"no point can be better than .* \[-1.0, 5.0\]"),
        ('problems = [{name = "pressure-vessel", reference = [1e5, 1e9]}]', r"ideal point is \(0, 6.4e\+07\)"),
        ('problems = [{name = "dtlz2", dim = 2, objectives = 5}]', "dim = 2 and objectives = 5"),
        ('problems = [{name = "wfg4", dim = 4}]', "dim must be more than 4"),
        ('problems = [{name = "zdt1", dim = 1}]', "dim = 1 and objectives = 2"),
        ('problems = [{name = "zdt1", evaluation_timeout = 5}]', "only to user-defined problems"),
        ('problems = [{name = "tsp-50", noise = 0.1}]', "is a task"),
        ('problems = [{name = "tsp-50", options = {cities = 5}}]', "invalid options"),
        ('problems = [{name = "tsp-50"}, {name = "digits"}]', "select_next_node and an optimiser"),
        ('problems = [{name = "bbob-biobj-f1", dim = 4}]', "one of 2, 3, 5, 10, 20, 40"),
        ('problems = [{name = "mine.py:Plain", files = ["*.msh"]}]', "matches no file"),
        ('problems = [{name = "wfg5"}]', "Give its dim and objectives"),
        ('problems = [{name = "zdt1"}, {name = "zdt1", dim = 3}]', "a unique `label`"),
        ('problems = [{name = "zdt1"}, {name = "sphere"}]', "cannot be ranked together"),
        ('problems = [{name = "gone.py:X"}]', "problem file .* does not exist"),
        ('problems = [{name = "mine.py:X"}]', "defines no 'X'"),
        ('problems = [{name = "mine.py:function"}]', "have `lower` and `upper`"),
        ('problems = [{name = "mine.py:function", lower = [1], upper = [1]}]', "each lower below its upper"),
        ('problems = [{name = "mine.py:broken", lower = [0], upper = [1]}]', "line 24: ZeroDivisionError"),
        pytest.param("#" * 2**21, "limit of 1 MiB", id="huge"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_an_invalid_suite_names_the_cause(load_toml, text, message):
    with pytest.raises(suites.SuiteError, match=message):
        load_toml(text)


def test_problems_are_selected_by_name():
    assert [spec.dim for spec in suites.load_suite("quick", ["ZDT1", "dtlz7", "zdt1"]).problems] == [10, 20]
    assert suites.load_suite("bbob", ["BBOB-f21-17d"]).problems[0].dim == 17
    with pytest.raises(suites.SuiteError, match="bbob-f1 to bbob-f24"):
        suites.load_suite("bbob", ["bbob-f25-5d"])
    with pytest.raises(suites.SuiteError, match="Did you mean 'synthetic'"):
        suites.load_suite("syntetic")
