"""Tests of a candidate's score and feedback for each kind of model reply."""

import numpy as np
import pytest
from scripted_model import ScriptedModel, ScriptedResponse

import harness
from harness import UsageError


def test_failures_produce_feedback_and_the_search_continues(run_evolve, reply_script, tmp_path):
    replies = [
        "No.",
        ScriptedResponse(reply_script.build_reply().partition("_ in range")[0], finish_reason="length"),
        reply_script.build_reply(point="1 / 0"),
        reply_script.build_reply().replace("seed=None", "llm=None, seed=None"),
        reply_script.build_reply(level=1.0),  # outside the reference point: no fitness, but it is valid
        reply_script.build_reply(point="[0.5]"),
        reply_script.build_reply(seed=42),
        reply_script.build_reply(),
    ]
    with ScriptedModel(replies) as server:
        evolution = run_evolve(server, strategy="1+1", candidates=8)
    prompts = [call.prompt for call in server.calls]
    assert [candidate.program.parents for candidate in evolution.candidates] == [[], [0], [1], [2], [3], [4], [4], [6]]
    assert f"numpy {np.__version__}" in prompts[0] and "default_rng(seed)" in prompts[0]
    assert "held no Python" in prompts[1]
    assert "SyntaxError" in prompts[2] and "cut off" in prompts[2]
    assert "ZeroDivisionError" in prompts[3] and "line 9" in prompts[3]
    assert "may not ask a language model" in prompts[4]
    assert evolution.candidates[4].is_valid and evolution.candidates[4].score.fitness == 0
    assert "deterministic" in evolution.candidates[6].flags and "same points under every seed" in prompts[7]
    assert "zdt" not in "".join(prompts).lower()


def test_a_search_of_failures_has_no_best(run_evolve, tmp_path):
    with ScriptedModel(["\x1b[31m=Nothing\ud800".encode(errors="replace").decode()]) as server:
        evolution = run_evolve(server, strategy="2,2", candidates=4, out=tmp_path / "out")
    assert len(evolution.candidates) == 4 and evolution.best is None
    assert "\x1b" not in (tmp_path / "out" / "searches.csv").read_text() and not (tmp_path / "out" / "best.py").exists()


@pytest.mark.parametrize(("reuse_above", "flag", "valid"), [(None, "near_duplicate", True), (0.99, "duplicate", False)])
def test_near_duplicate_is_scored_unless_reuse_above_is_set(run_evolve, reply_script, reuse_above, flag, valid):
    with ScriptedModel(
        [reply_script.build_reply().replace("self.dim - 1", "self.dim - 2"), reply_script.build_reply()]
    ) as server:
        _, fix = run_evolve(server, strategy="1+1", candidates=2, reuse_above=reuse_above).candidates
    assert (fix.flags, fix.is_valid) == ([flag], valid)


def test_tuned_values_appear_in_the_prompt_and_the_exported_file(run_evolve, reply_script, tmp_path):
    spaces = ['{"level": (0.0, 0.5), "seed": (1, 9), "other": [1]}', '{"level": (0, budget)}']
    with ScriptedModel(
        [reply_script.build_reply(number, 0.5, space=space) for number, space in enumerate(spaces)]
    ) as server:
        evolution = run_evolve(server, strategy="1+1", candidates=2, trials=6, budget=4)
    tuned, untuned = evolution.candidates
    assert list(tuned.score.params) == ["level"] and tuned.score.fitness > untuned.score.fitness > 0
    assert f"level={tuned.score.params['level']}):" in server.calls[1].prompt
    assert "seed, other" in tuned.feedback and "plain literal" in untuned.feedback
    (tmp_path / "best.py").write_text(evolution.best.algorithm.source)
    shared_options = {"suite": "training", "problems": "zdt1", "repeats": 1, "budget": 4, "store": tmp_path / "s"}
    assert (
        harness.run(tmp_path / "best.py", baselines="none", **shared_options).runs["fitness"].item()
        == tuned.score.fitness
    )


def test_finalists_are_rescored_with_a_new_disguise_key_and_seeds(run_evolve, reply_script, tmp_path):
    with ScriptedModel([reply_script.build_reply(level=0.0, point="self.rng.random(self.dim)")]) as server:
        evolution = run_evolve(
            server, strategy="1+1", candidates=1, disguise=None, problems="zdt3", budget=20, baselines="random"
        )
    assert evolution.disguise_key and evolution.disguise_key not in server.calls[0].prompt
    shared_options = {"problems": "zdt3", "suite": "training", "repeats": 1, "budget": 20, "store": tmp_path / "s"}
    searched = harness.run(
        evolution.best.algorithm, baselines="none", disguise_key=evolution.disguise_key, **shared_options
    ).runs.iloc[0]
    assert searched["fitness"] == evolution.best.candidate.score.fitness
    rescored, baseline = evolution.comparison.runs.to_dict("records")
    assert rescored["seed"] != searched["seed"] and rescored["disguise"] not in ("", evolution.disguise_key)
    assert baseline["algorithm"] == "random"


def test_a_search_starts_from_given_algorithms_with_one_objective(run_evolve, reply_script, tmp_path):
    (tmp_path / "mine.py").write_text(reply_script.build_program("Mine"))
    start = {"start": [tmp_path / "mine.py", "random"], "params": {"level": 0.25}}
    with ScriptedModel([reply_script.build_reply()]) as server:
        evolution = run_evolve(server, strategy="1+1", candidates=3, suite="agents", problems="rosenbrock", **start)
    assert [(candidate.program.operator, candidate.is_valid) for candidate in evolution.candidates] == [
        ("start", True),
        ("start", True),
        ("mutation", True),
    ]
    assert "level=0.25" in evolution.candidates[0].score.source
    assert "returns a float" in server.calls[0].prompt and "hypervolume" not in server.calls[0].prompt


@pytest.mark.parametrize("problem", ["zdt1", "rosenbrock"])
def test_the_example_in_the_prompt_is_a_valid_reply(run_evolve, problem):
    with ScriptedModel(lambda call: call.prompt.partition("a reply:")[2].partition("Design a new")[0]) as server:
        [example] = run_evolve(server, strategy="1+1", candidates=1, problems=problem, budget=15, trials=1).candidates
    assert (example.name, example.is_valid, example.flags) == ("LocalSteps", True, [])


def test_one_template_can_be_replaced(run_evolve, tmp_path):
    (tmp_path / "task.j2").write_bytes("\ufeffSpend {{ budget }} wisely.\r\n".encode())
    with ScriptedModel(["{{ 6 * 7 }}"]) as server:
        run_evolve(server, strategy="1+1", candidates=2, prompts=tmp_path)
    assert all(call.prompt.startswith("Spend 2 wisely.") for call in server.calls)
    assert "{{ 6 * 7 }}" in server.calls[1].prompt


@pytest.mark.parametrize(
    ("name", "text", "message_pattern"),
    [
        ("crossover.j2", "{{ parents[1].sauce }}", "crossover.j2.*sauce"),
        ("task.j2", "\n{% if %}", "task.j2, line 2"),
        ("mutate.j2", "", "contains mutate.j2.*mutation.j2"),
        ("task.txt", "", "contains no template"),
    ],
)
def test_invalid_template_is_rejected_before_any_request(run_evolve, tmp_path, name, text, message_pattern):
    (tmp_path / name).write_text(text)
    with ScriptedModel([""]) as server, pytest.raises(UsageError, match=message_pattern):
        run_evolve(server, prompts=tmp_path)
    assert not server.calls


@pytest.mark.parametrize(
    ("options", "message_pattern"),
    [
        ({"strategy": "16"}, "as in 4\\+16"),
        ({"strategy": "8,4"}, "cannot choose 8"),
        ({"strategy": "0+1"}, "must have 1 to"),
        ({"candidates": 10**6}, "candidates must"),
        ({"crossover": float("nan")}, "crossover must"),
        ({"params": {"step": 1}}, "--start"),
        ({"start": "missing.py"}, "no file"),
        ({"model": None, "base_url": None}, "--model"),
    ],
)
def test_invalid_option_is_named_in_the_error(run_evolve, options, message_pattern):
    with ScriptedModel([""]) as server, pytest.raises(UsageError, match=message_pattern):
        run_evolve(server, **options)
