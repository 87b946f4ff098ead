import ast
import json

import pandas as pd
import pytest
from candidates import SPEND_BUDGET, build_candidate_source
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.candidates import load_algorithm, load_from_source
from harness.candidates.defaults import rewrite_defaults
from harness.candidates.space import decode_position, encode_position, parse_space, read_space, sample_configurations
from harness.checks.calibration import create_calibrated_calculator
from harness.workflows.tune.search import tune_algorithm

# Samples a box around the centre. The default box is far too small to reach the Pareto front.
MISCONFIGURED = build_candidate_source(
    "for _ in range(budget): func((lower + upper) / 2 + self.spread * (draw() - (lower + upper) / 2))",
    'SPACE = {"spread": (0.01, 1.0, "log"), "idle": (1, 9), "mode": ["a", None]}',
    'spread=0.01, idle=1, mode="a"',
)


def test_tuning_improves_a_misconfigured_algorithm_at_two_fidelities_and_is_reproducible(
    run_command, write_file, tmp_path
):
    write_file("mis_set.py", MISCONFIGURED)
    options = ("--suite", "real-world", "--budget", 40, "--repeats", 3)
    result = run_command("tune", "mis_set.py", "--trials", 20, "--out", "out", *options)
    assert result.returncode == 0 and "tuned is better" in result.stdout
    trials, params = pd.read_csv(tmp_path / "out/trials.csv"), json.loads((tmp_path / "out/params.json").read_text())
    assert set(trials["budget"]) == {20, 40}
    assert len(trials) == 20 and trials["params"][0] == "{}" and params["spread"] > 0.1

    # A different process, pool size and store: only the seed is shared.
    shared_options = {"suite": "real-world", "budget": 40, "repeats": 3, "store": tmp_path / "other.sqlite"}
    rerun = harness.tune(tmp_path / "mis_set.py", trials=20, jobs=1, **shared_options)
    assert rerun.trials["params"].tolist() == trials["params"].tolist()

    by_params = harness.run(tmp_path / "mis_set.py", baselines="none", params=params, **shared_options).runs
    by_file = harness.run(tmp_path / "out/tuned.py", baselines="none", **shared_options).runs
    assert by_params["hv"].tolist() == by_file["hv"].tolist()
    assert not set(by_file["seed"]) & set(rerun.comparison.runs["seed"])


def test_small_space_is_exhausted_and_a_failed_trial_has_zero_fitness(warm_session):
    algorithm = load_from_source(build_candidate_source(f"1 / self.n\n{SPEND_BUDGET}", parameters="n=1"), "small")
    search = tune_algorithm(
        warm_session, algorithm, parse_space("{'n': (0, 2)}"), create_calibrated_calculator(warm_session)
    )
    assert search.is_exhausted and [trial.params for trial in search.trials] == [{}, {"n": 0}, {"n": 1}, {"n": 2}]
    assert [trial.fitness > 0 for trial in search.trials] == [True, False, True, True]
    assert search.params == {}


def test_heuristic_is_validated_on_held_out_instances(write_file, tmp_path):
    write_file("fit.py", "SPACE = {'sign': [-1, 1]}\ndef priority(item, bins, sign=1):\n    return sign * bins")
    tuning = harness.tune(tmp_path / "fit.py", suite="bin-packing", problems="uniform-500", repeats=6, jobs=1)
    assert tuning.params == {"sign": -1} and tuning.effect["verdict"].item() == "tuned is better"
    assert not {run.spec.repeat for run in tuning.search.best_trial.runs} & set(tuning.comparison.runs["repeat"])


def test_broken_code_stops_at_the_smoke_run(write_file):
    tuning = harness.tune(
        write_file("a.py", build_candidate_source("1 / 0", parameters="n=1")), space={"n": (0.0, 1.0)}
    )
    assert tuning.failure.spec.budget == 50 and "ZeroDivisionError" in tuning.failure.record.error
    assert not tuning.search.trials


def test_code_that_fails_only_at_the_full_budget_is_a_failure(write_file):
    path = write_file("a.py", build_candidate_source(f"assert budget < 60\n{SPEND_BUDGET}", parameters="n=1"))
    tuning = harness.tune(path, space={"n": (0.0, 1.0)}, trials=4, problems="zdt1", budget=60)
    assert tuning.failure.spec.budget == 60 and not tuning.passes_validation


def test_a_space_is_read_from_source():
    kinds = {name: (variable.kind, variable.log) for name, variable in read_space(MISCONFIGURED).items()}
    assert kinds == {"spread": ("real", True), "idle": ("integer", False), "mode": ("choice", False)}
    assert read_space(build_candidate_source()) is None
    assert [variable.kind for variable in parse_space("space = {'a': (1, 2.0), 'b': (3, 3)}").values()] == [
        "real",
        "choice",
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e299, 1e299) | st.integers(-(10**14), 10**14), min_size=2, max_size=2), st.booleans())
def test_any_range_is_sampled_within_its_bounds(bounds, log):
    low, high = sorted(bounds)
    space = parse_space(repr({"a": (low, high, "log") if log and low > 0 else (low, high)}))
    for value in (
        decode_position(space["a"], 0),
        decode_position(space["a"], 1),
        sample_configurations(space, 1, 0)[0]["a"],
    ):
        assert low <= value <= high and 0 <= (encode_position(space["a"], value) or 0) <= 1


def test_a_package_is_tuned_over_a_tiny_range(write_file, tmp_path):
    write_file("mine/__init__.py", "from .main import Candidate")
    write_file("mine/main.py", MISCONFIGURED.replace("spread=0.01", "spread=0, eps=1e-8"))
    space = {"eps": (1e-14, 1e-11, "log"), "spread": (0.9, 1.0)}
    tuning = harness.tune(tmp_path / "mine", space=space, trials=4, problems="zdt3", budget=30, repeats=1, out=tmp_path)
    assert 1e-14 <= tuning.params["eps"] <= 1e-11
    assert load_algorithm(tmp_path / "tuned/candidate").constructor.defaults["eps"] == tuning.params["eps"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{'a': __import__('os').getpid()}", "plain literal"),
        ("{'budget': (1, 2)}", "not a hyperparameter"),
        ("{'a': (2, 1)}", "low <= high"),
        ("{'a': (0, 1, 'log')}", "0 < low"),
        ("{'a': (1, 2, 3)}", "choices"),
        ("{'a': ('x', 'y')}", "a list for choices"),
        ("{'a': (0, 1e999)}", "finite"),
        ("{'a': []}", "choices"),
        ("[1]", "dictionary"),
        ("{", "not a Python dictionary"),
    ],
)
def test_invalid_space_error_names_the_cause(text, message):
    with pytest.raises(harness.UsageError, match=message):
        parse_space(text)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dictionaries(st.sampled_from("abcz"), st.integers() | st.text() | st.none() | st.lists(st.booleans())))
def test_exported_source_has_the_tuned_values_as_its_defaults(params):
    source = build_candidate_source(parameters="é='é', a=(1,\n 2), b=np.pi, *, c: int = 3, **more")
    exported = rewrite_defaults(load_from_source(source, "x"), params)
    namespace = {}
    exec(compile(ast.parse(exported), "x", "exec"), namespace)
    attributes = vars(namespace["Candidate"](1, 1, None))
    assert {name: (attributes | attributes["more"])[name] for name in params} == params and attributes["é"] == "é"
