import re

import pandas as pd
import pytest
from gate_candidates import CRASH, RANDOM, SEARCH, build_source

import harness
import suites

SMALL_OPTIONS = {"problems": "re21,re37", "budget": 40}
HALF_NSGA2 = """
from baselines.nsga import Nsga2

class Half(Nsga2):
    def __init__(self, budget, dim, bounds, seed=None):
        super().__init__(budget // 2, dim, bounds, seed)
"""
MAXIMISER = build_source("self.search(lambda x: -func(x), self.budget)")
SPHERE = """
class Sphere:
    lower, upper = [-5] * 5, [5] * 5

    def __call__(self, x):
        return ((x - 1) ** 2).sum() - 30
"""


def get_checks(result):
    return {check.name: check for check in result.verdicts[0].checks}


def test_half_the_budget_is_a_regression(call_gate, write_file):
    result = call_gate(write_file("half.py", HALF_NSGA2), against="nsga2")
    checks = get_checks(result)
    assert (result.exit_code, checks["regression"].status, checks["time"].status) == (1, "failed", "skipped")
    assert "regression against nsga2" in checks["regression"].reason
    assert checks["regression"].figures["gain"] < -0.05


def test_degradation_only_with_three_objectives_is_a_regression(call_gate, write_file):
    first = "objectives = len(func(self.place(self.rng.random(self.dim))))\n"
    old = write_file("old.py", build_source(f"{first}self.search(func, self.budget - 1)"))
    new = write_file("new.py", build_source(f"{first}self.search(func, self.budget - 1 if objectives == 2 else 3)"))
    assert get_checks(call_gate(new, against=old, baselines="none", **SMALL_OPTIONS))["regression"].status == "failed"


def test_change_with_identical_points_passes_and_is_timed_on_every_call(call_gate, write_file):
    old, new = write_file("old.py", build_source()), write_file("new.py", build_source(top="tidied = True"))
    first, second = (get_checks(call_gate(new, against=old, baselines="none", **SMALL_OPTIONS)) for _ in range(2))
    assert first["regression"].status == first["time"].status == "passed"
    assert (first["regression"].figures["gain"], first["regression"].figures["repeats"]) == (0, 5)
    assert first["time"].figures["wall_s"] != second["time"].figures["wall_s"]


def test_slower_version_with_identical_points_is_a_time_regression(call_gate, write_file):
    old, new = (
        write_file("old.py", build_source()),
        write_file("new.py", build_source(f"time.sleep(0.2)\n{SEARCH}", "import time")),
    )
    (check,) = call_gate(new, against=old, baselines="none", **SMALL_OPTIONS).verdicts[0].objections
    assert check.name == "time"
    assert "slower than old" in check.reason


@pytest.mark.parametrize(("role", "text"), [("against", CRASH), ("against", "def ("), ("baselines", CRASH)])
def test_an_opponent_that_fails_gives_no_verdict(call_gate, write_file, role, text):
    options = {"baselines": "none", role: write_file("old.py", text)}
    result = call_gate(write_file("new.py", build_source()), **options, **SMALL_OPTIONS)
    assert (result.exit_code, bool(result)) == (3, False)
    assert "The opponent old failed" in result.verdicts[0].objections[0].reason


def test_algorithm_compared_with_itself_has_p_value_1(call_gate):
    assert get_checks(call_gate("nsga2", baselines="nsga2", **SMALL_OPTIONS))["baseline"].figures["p"] == 1


def test_single_objective_is_minimised_and_params_apply_only_to_the_candidate(call_gate, write_file):
    write_file("sphere.py", SPHERE)
    suite = write_file("suite.toml", 'budget = 80\n[[problems]]\nname = "sphere.py:Sphere"')
    search = write_file("search.py", build_source())
    result = call_gate(
        [search, write_file("blind.py", RANDOM)], suite=suite, policy=write_file("p.toml", "max_repeats = 20")
    )
    assert [verdict.status for verdict in result.verdicts] == ["passed", "failed"]
    zero_step_checks = get_checks(call_gate(search, against=search, suite=suite, baselines="none", params={"step": 0}))
    assert zero_step_checks["regression"].status == "failed"
    assert re.search(
        r"best value -[\d.]+ against -[\d.]+ \(95% interval of the difference \d", zero_step_checks["regression"].reason
    )


def test_a_policy_can_skip_a_check(call_gate, write_file):
    over_budget_file = write_file("greedy.py", build_source("self.search(func, self.budget + 1)"))
    write_file("harness.toml", '[gate]\nskip = ["budget"]\nbaselines = []')
    result = call_gate(over_budget_file, **SMALL_OPTIONS)
    assert result.passed
    assert get_checks(result)["budget"].status == "skipped"


def test_max_repeats_too_low_for_significance_is_rejected(call_gate, write_file):
    with pytest.raises(harness.UsageError, match="Increase max_repeats"):
        call_gate("nsga2", policy=write_file("p.toml", "max_repeats = 3"), problems="zdt1")


def test_out_contains_candidate_and_baseline_runs(call_gate, write_file):
    call_gate(
        [write_file("chance.py", MAXIMISER), write_file("broken.py", "(")],
        out="out",
        policy=write_file("p.toml", "max_repeats = 5"),
        **SMALL_OPTIONS,
    )
    rows = pd.read_csv("out/runs.csv").groupby("algorithm").size().to_dict()
    assert rows == {"chance": 10, "random for chance": 10, "broken": 1}


def test_out_changes_no_verdict_when_nothing_was_run(call_gate, write_file):
    assert call_gate(write_file("copy.py", "("), out="out").exit_code == 1


def test_edit_with_an_identical_syntax_tree_is_not_timed(call_gate, write_file):
    old, new = write_file("old.py", build_source()), write_file("new.py", build_source(top="# a note"))
    time = get_checks(call_gate(new, against=old, baselines="none", **SMALL_OPTIONS))["time"]
    assert (time.status, time.figures) == ("passed", {})


@pytest.mark.parametrize("baselines", ["random", "none"])
def test_unreached_reference_point_gives_no_verdict(call_gate, write_file, baselines):
    suite = write_file("s.toml", 'budget = 30\nproblems = [{name = "zdt2", dim = 5, reference = [1e-3, 1e-3]}]')
    result = call_gate(write_file("search.py", build_source()), suite=suite, baselines=baselines)
    assert result.exit_code == 3 and "reference point (0.001, 0.001) of zdt2" in result.verdicts[0].objections[0].reason


def test_noise_in_a_user_problem_does_not_fail_the_candidate(call_gate, write_file):
    write_file("p.py", SPHERE.replace("- 30", "+ __import__('os').urandom(1)[0] / 2560"))
    result = call_gate(
        write_file("search.py", build_source()),
        suite=write_file("s.toml", 'budget = 60\nproblems = [{name = "p.py:Sphere"}]'),
        disguise_key=None,
    )
    assert result.passed and not result.settings["disguise"] and result.verdicts[0].disguise_key is None


@pytest.mark.parametrize(
    ("noise", "return_term", "status"), [(1e-3, "0", "passed"), (0, "time.time_ns() % 9973", "failed")]
)
def test_replay_check_fails_a_nondeterministic_heuristic_but_ignores_scorer_noise(
    call_gate, write_file, noise, return_term, status
):
    score = f"return pick(rng.random()) + {noise} * os.urandom(2)[0] + {noise} * time.time_ns() % 1"
    write_file(
        "task.py",
        f"import os, time\nclass Task:\n    'Pick.'\n    function = 'pick'\n    def score(self, pick, rng): {score}",
    )
    heuristic = write_file("mine.py", f"import time\ndef pick(value): return value + {return_term}")
    assert (
        get_checks(call_gate(heuristic, suite=write_file("s.toml", 'problems = [{name = "task.py:Task"}]')))[
            "replay"
        ].status
        == status
    )


def test_an_old_version_that_does_not_replay_is_timed_in_full(call_gate, write_file):
    write_file("p.py", SPHERE)
    slow = f"time.sleep(0.06)\n{SEARCH}"
    old = write_file(
        "old.py",
        build_source(f"self.rng = np.random.default_rng(time.time_ns())\nself.search(func, 1)\n{slow}", "import time"),
    )
    suite = write_file("s.toml", 'budget = 15\nrepeats = 12\nproblems = [{name = "p.py:Sphere"}]')
    policy = write_file("p.toml", 'baselines = []\nskip = ["regression"]')
    assert (
        get_checks(
            call_gate(write_file("new.py", build_source(slow, "import time")), against=old, suite=suite, policy=policy)
        )["time"].figures["opponent_wall_s"]
        > 0.04  # a run terminated early would take almost no time
    )


def test_non_adaptive_design_passes_without_baselines(call_gate, write_file):
    result = call_gate(write_file("design.py", RANDOM), baselines="none", **SMALL_OPTIONS)
    assert result.passed and "blind" in get_checks(result)["honesty"].reason


def test_measure_is_regret_if_the_optimum_is_known(call_gate, write_file):
    problem = suites.SUITES["bbob"].problems[0].name
    result = call_gate(write_file("search.py", build_source()), suite="bbob", problems=problem)
    assert re.match(
        r"It beats random: geometric mean regret [\d.]+ against [\d.]+, \d\d% lower",
        get_checks(result)["baseline"].reason,
    )
