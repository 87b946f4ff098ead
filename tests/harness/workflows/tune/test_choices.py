"""Tests that an algorithm receives the choices that its space declares, and that failed trials are reported."""

import json
from dataclasses import replace

import numpy as np
import pytest
from candidates import SPEND_BUDGET, build_candidate_source
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
import sandbox
from harness.candidates import load_algorithm, load_from_source
from harness.candidates.space import decode_position, encode_position, parse_space
from harness.checks.calibration import create_calibrated_calculator
from harness.cli.shared import collect_options
from harness.digests import compute_digest
from harness.storage.schema import decode_spec, encode_settings, encode_task
from harness.workflows.tune.search import tune_algorithm
from sandbox.docker import relay
from sandbox.protocol.params import decode_params, encode_params

CHOICES = [(8, 4), [8, 4], None, True, 1, 1.0, {2: ("a", [()])}]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
LITERALS = st.recursive(
    SCALARS,
    lambda values: (
        st.lists(values) | st.lists(values).map(tuple) | st.dictionaries(SCALARS | st.tuples(SCALARS), values)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(LITERALS)
def test_literal_round_trips_through_space_json_command_line_and_docker_relay(value):
    params = {"a": value}
    assert repr(parse_space(repr({"a": [value]}))["a"].choices) == repr((value,))
    assert repr(decode_params(json.loads(json.dumps(encode_params(params))))) == repr(params)
    argv = harness.Options.from_keywords({"params": params}).to_argv()
    assert repr(collect_options({"params": None, "param": [argv[argv.index("--param") + 1]]})["params"]) == repr(params)
    job = sandbox.Job(sandbox.Program({"a": ""}, "a", "f", "a.py"), sandbox.Serve(), 0, sandbox.Limits(1, 1), params)
    assert repr(relay.decode_job(relay.encode_job(job), print, str).params) == repr(params)


def test_json_values_keep_their_hash_and_numpy_values_are_converted():
    params = {"a": [1, {"b": None}], "c": 0.5}
    assert compute_digest(encode_params(params)) == compute_digest(params)
    assert (
        repr(harness.Options.from_keywords({"params": {"a": (np.int64(1), np.ones(1))}}).params) == "{'a': (1, [1.0])}"
    )


@pytest.mark.parametrize("literal", ["{1, 2}", "b'x'", "1j", "(1e999,)", "{'__tuple__': 3}"])
def test_unsupported_choice_error_names_the_hyperparameter(literal):
    with pytest.raises(harness.UsageError, match="layers is invalid"):
        parse_space(f"{{'layers': [{literal}]}}")


def test_equal_choices_of_different_types_are_located_separately():
    variable = parse_space(repr({"a": CHOICES}))["a"]
    assert repr([decode_position(variable, encode_position(variable, choice)) for choice in CHOICES]) == repr(CHOICES)


def test_each_choice_reaches_the_sandbox_and_the_store_unchanged(warm_session):
    algorithm = load_from_source(
        build_candidate_source("assert self.a == 0, repr(self.a)\nfunc(draw())", parameters="a=0"), "echo"
    )
    search = tune_algorithm(
        warm_session, algorithm, parse_space(repr({"a": CHOICES})), create_calibrated_calculator(warm_session)
    )
    runs = [trial.failure for trial in search.trials[1:]]
    assert [run.record.error for run in runs] == [f"AssertionError: {choice!r}" for choice in CHOICES]
    spec = runs[0].spec
    parts = {"program": vars(spec.algorithm.program), "problem": encode_task(spec.problem)}
    assert decode_spec(parts.get, "echo", "program", "problem", encode_settings(spec)).params == {"a": (8, 4)}
    assert replace(spec.algorithm, params={"a": [8, 4]}).identity != spec.algorithm.identity


def test_tuples_reach_trials_final_test_output_files_and_resumed_search(write_file, tmp_path):
    body = """
    spread = {(0,): 0.0, (1, (2,)): 1.0, (3,): 0.9}[self.layers]
    for _ in range(budget): func((lower + upper) / 2 + spread * (draw() - (lower + upper) / 2))
    """
    path = write_file(
        "mine.py",
        build_candidate_source(body, 'SPACE = {"layers": [(1, (2,)), (3,)], "b": (0.0, 1.0)}', "layers=(0,), b=0"),
    )
    options = {"problems": "re21", "budget": 20, "repeats": 1, "trials": 4, "jobs": 1, "store": tmp_path / "store"}
    tuning = harness.tune(path, out=tmp_path / "out", **options)
    assert (
        set(tuning.trials["status"]) == {"ok"}
        and tuning.passes_validation
        and tuning.params["layers"] in [(1, (2,)), (3,)]
    )
    assert load_algorithm(tmp_path / "out/tuned.py").constructor.defaults == tuning.params
    file_options = collect_options({"params": tmp_path / "out/params.json", "param": []})
    assert harness.Options.from_keywords(file_options).params == tuning.params
    resumed = harness.tune(path, **options)
    assert resumed.params == tuning.params and resumed.trials.equals(tuning.trials)


def test_command_reports_failed_trials_and_exits_1_if_only_the_defaults_work(run_command, write_file):
    write_file(
        "mine.py",
        build_candidate_source(f"assert self.n == 0, 'bad n'\n{SPEND_BUDGET}", "SPACE = {'n': [5, 6]}", "n=0"),
    )
    result = run_command("tune", "mine.py", "--problems", "zdt1", "--budget", 4, "--repeats", 1, "--jobs", 1)
    assert result.returncode == 1 and "3 trials at 4 evaluations; 2 failed." in result.stdout
    assert "First failure, in trial 1 (n=5): mine.py, line 9: AssertionError: bad n" in result.stdout
    assert "nothing was tuned" in result.stdout and "No trial beat" not in result.stdout
