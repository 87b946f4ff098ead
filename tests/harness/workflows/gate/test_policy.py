from pathlib import Path

import pytest

from harness import UsageError
from harness.workflows.gate.policy import Policy, load_policy


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("harness.toml", "[gate]\nmargin = 0.2"),
        ("harness.toml", "margin = 0.2"),
        ("harness.toml", "\ufeff[gate]\r\nmargin = 0.2\r\n"),
        ("pyproject.toml", "[project]\nname = 'x'\n[tool.harness.gate]\nmargin = 0.2"),
        ("pyproject.toml", "[tool.harness]\nmargin = 0.2"),
        ("pyproject.toml", "[tool.harness.gate]\nmargin = 0.2\n[tool.gates]\nstyle = 1\n[tool.pytest]\ntimeout = 9"),
        ("harness.toml", "[tool.harness.gate]\nmargin = 0.2\n[tool.ruff]\nline-length = 9"),
        ("Harness.TOML", "[gate]\nmargin = 0.2"),
        ("pyproject.TOML", "[project]\nname = 'x'\n[tool.harness.gate]\nmargin = 0.2"),
    ],
)
def test_a_policy_is_found(write_file, name, text):
    write_file(name, text)
    assert load_policy(None) == (Policy(margin=0.2), Path(name))


def test_other_tools_tables_are_ignored_and_two_policies_are_rejected(write_file):
    write_file("pyproject.toml", "[project.scripts]\ngate = 'x:main'\n[tool.ruff]\nline-length = 9")
    assert load_policy(None) == (Policy(), None)
    write_file("harness.toml", "budget = 2")
    assert load_policy(None)[0].budget == 2
    write_file("pyproject.toml", "[tool.harness.gate]\nbudget = 1")
    with pytest.raises(UsageError, match=r"harness.toml and pyproject.toml both contain a policy"):
        load_policy(None)
    assert load_policy("pyproject.toml")[0].budget == 1


@pytest.mark.parametrize(
    "heading",
    [
        "gate",
        "Gate",
        "[gate]",
        "harness",
        "harness.gate",
        "tool.gate",
        "tool.harness-gate",
        "tool.Harness.gate",
        "tool.harnes.gate",
        "tools.harness.gate",
    ],
)
def test_policy_under_a_wrong_heading_in_pyproject_is_rejected(write_file, heading):
    write_file("pyproject.toml", f"[project]\nname = 'x'\n[{heading}]\nagainst = 'nsga2'")
    with pytest.raises(UsageError, match=r"is not read. Put the policy under \[tool.harness.gate\]"):
        load_policy(None)


def test_dangling_symlink_to_a_policy_is_rejected():
    Path("harness.toml").symlink_to("missing.toml")
    with pytest.raises(UsageError, match=r"Cannot read harness.toml"):
        load_policy(None)


def test_nested_policy_is_rejected_unless_a_policy_is_specified(call_gate, write_file):
    policy, candidate = (
        write_file("project/harness.toml", "budget = 7"),
        write_file("project/algorithms/broken.py", "("),
    )
    with pytest.raises(UsageError, match=r"project/harness.toml contains a policy"):
        call_gate(candidate)
    assert call_gate(candidate, policy=policy).settings["budget"] == 7


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("baselines", value) for value in ("", " , ", "nsga2,", [""])),
        *((option, "") for option in ("against", "base", "policy")),
    ],
)
def test_empty_name_does_not_disable_a_check(call_gate, option, value):
    with pytest.raises(UsageError, match=r"(is |an |non-)empty"):
        call_gate("random", **{option: value})


def test_policy_search_stops_at_the_repository_root(write_file, monkeypatch):
    write_file("harness.toml", "budget = 1")
    write_file("project/.git/HEAD", "")
    monkeypatch.chdir(Path(write_file("project/deep/file", "")).parent)
    assert load_policy(None)[1] is None
    write_file("project/harness.toml", 'suite = "suites/ours.toml"\nagainst = "old.py"\nbaselines = "random, best.py"')
    policy, _ = load_policy(None)
    assert policy.suite == "../suites/ours.toml"
    assert (policy.against, policy.baselines) == (["../old.py"], ["random", "../best.py"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gate]\nmargn = 0.1", "unknown key 'margn'. Did you mean 'margin'"),
        ("[gate]\ntime-margin = 0.1", "Did you mean 'time_margin'"),
        ("[gaet]\nmargin = 0.1", "unknown table 'gaet'"),
        ("margin = 0.1\n[gate]\nmargin = 0.2", "both inside and outside"),
        ("gate = 3", "must be a table"),
        ("margin = 5", "margin: Input should be less than 1"),
        ("margin = nan", "margin"),
        ("budget = 0", "harness.toml: budget must be an integer"),
        ("memory = '4'", "Include the unit"),
        ("skip = ['varience']", "Did you mean 'variance'"),
        ("skip = ['contract']", "not a check that can be skipped"),
        ("store = 'planted.sqlite'", "unknown key 'store'"),
        ("disguise_key = 'known'", "unknown key 'disguise_key'"),
        ("[gate]\nmargin = 0.1\n[tool.ruff]\nline-length = 9", "unknown table 'tool'"),
        ("[gate]\nmargin = 0.1\n[tool.harness]\nalpha = 0.1", "'gate' is not read"),
        ("margin = 0.1\n[tool.harness]\nalpha = 0.1", "'margin' is not read"),
        ("timeout = true", "timeout: the value cannot be true or false"),
        ("[gate.problems]\nzdt1 = false", "problems: the value cannot be a table"),
        ("problems = []", "problems: the value is empty"),
        ("baselines = ''", "baselines: the value is empty"),
        ("against = ['']", "against: the value is empty"),
        ("margin = ", "not valid TOML"),
    ],
)
def test_invalid_policy_error_names_the_cause(write_file, text, message):
    write_file("harness.toml", text)
    with pytest.raises(UsageError, match=message):
        load_policy(None)


def test_a_named_policy_must_exist(write_file):
    with pytest.raises(UsageError, match="Cannot read"):
        load_policy("missing.toml")
    with pytest.raises(UsageError, match=r"no \[tool.harness.gate\]"):
        load_policy(write_file("pyproject.toml", "[tool.ruff]"))


def test_options_override_the_policy_and_the_timeout_scales_with_the_budget(call_gate, write_file):
    write_file("harness.toml", "budget = 400\nseed = 3\nproblems = ['zdt1']")
    settings = call_gate(write_file("broken.py", "("), seed=4).settings
    assert [settings[name] for name in ("budget", "seed", "problems", "timeout")] == [400, 4, ["zdt1"], 1200]
