"""Tests of the agent classes, called directly without the harness."""

import json
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from baselines import LlmMultiAgent, LlmSingleAgent
from baselines.agents.criteria import CRITERIA
from baselines.agents.replies import (
    InvalidReplyError,
    create_proposal_class,
    create_strategy_class,
    request_valid_reply,
)

BOUNDS = [[-10, 0], [10, 4]]
POINT = '{"point": [0.25, 0.5]}'
parametrize_agents = pytest.mark.parametrize("agent", [LlmMultiAgent, LlmSingleAgent])


def run_agent(agent, llm, budget=2, evaluated_points=None, **params):
    evaluated_points = [] if evaluated_points is None else evaluated_points
    agent(budget, 2, BOUNDS, llm, seed=1, **params)(lambda x: evaluated_points.append(x) or float(x @ x))
    return np.array(evaluated_points)


@pytest.mark.parametrize(("agent", "calls"), [(LlmMultiAgent, 50), (LlmSingleAgent, 25)])
def test_budget_is_used_exactly_with_a_callable_without_a_note_method(agent, calls, fake_llm):
    llm = fake_llm()
    assert len(run_agent(agent, lambda messages, schema: llm(messages, schema), 30)) == 30
    assert len(llm.calls) == calls


def test_the_proposal_is_evaluated_and_measured_against_the_points_before_it(fake_llm):
    llm = fake_llm(POINT)
    first, second = run_agent(LlmSingleAgent, llm)
    assert second.tolist() == [-5, 2]
    distance = np.linalg.norm((first - second) / [20, 4]) / 2**0.5
    (note,) = llm.notes
    assert set(note) == set(CRITERIA)
    assert [note[name] for name in CRITERIA[:3]] == pytest.approx([1 - distance, distance, distance])


@pytest.mark.parametrize("scale", [1, 25, 4e307])
def test_weights_are_normalised(scale, fake_llm):
    llm = fake_llm(dict(zip(CRITERIA, [4 * scale, 3 * scale, scale, 0], strict=True)))
    run_agent(LlmMultiAgent, llm)
    assert [llm.notes[0][f"weight_{name}"] for name in CRITERIA] == pytest.approx([0.5, 0.375, 0.125, 0])


def test_strategy_prompt_contains_progress_and_previous_weights(fake_llm):
    weights = {"exploitation": 1, "diversity": 3}
    llm = fake_llm(weights, {"point": [0.5, 0]}, weights, {"point": [0.5, 0]})
    first = run_agent(LlmMultiAgent, llm, 4, criteria="exploitation,diversity")[0]
    prompt = llm.prompts[4]
    assert "2: [0.5, 0.0] -> 0\n3: [0.5, 0.0] -> 0\nThe best is number 2. Evaluations left: 1." in prompt
    assert f"went from {first @ first:.8g} to 0." in prompt
    assert "since it last fell: 1." in prompt
    assert f"exploitation, oldest first: {llm.notes[0]['exploitation']:.2f}, 1.00 " in prompt
    assert "Your last weights: exploitation 0.250, diversity 0.750." in prompt


def test_long_history_is_truncated_to_the_best_and_most_recent_rows(fake_llm):
    llm = fake_llm()
    values = (run_agent(LlmSingleAgent, llm, 41, history=6)[:40] ** 2).sum(axis=1)
    listed_indices = {int(number) - 1 for number in re.findall(r"^(\d+): \[", llm.prompts[-1], re.MULTILINE)}
    assert len(listed_indices) == 6
    assert listed_indices >= {*np.argsort(values)[:3].tolist(), 37, 38, 39}


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\r\n{POINT}\r\n```",
        f"\ufeffHere it is: {POINT} Good luck.",
        f'<think>Perhaps {{"point": [0, 0]}}?</think>{POINT}',
        json.dumps({"reason": "{long} " * 100, "point": [0.25, 0.5]}),
    ],
)
def test_json_is_extracted_from_surrounding_text(reply, fake_llm):
    llm = fake_llm(reply)
    assert run_agent(LlmSingleAgent, llm)[1].tolist() == [-5, 2]
    assert len(llm.calls) == 1


@pytest.mark.parametrize(
    ("reply", "error_message"),
    [
        ("", "Invalid JSON"),
        ('{"point": [0.2, 0.', "Invalid JSON"),
        ("[0.2, 0.3]", "should be an object"),
        ('{"x": [0.2, 0.3]}', "point: Field required"),
        ('{"point": [0.2]}', "at least 2 items"),
        ('{"point": [0.2, 0.3, 0.4]}', "at most 2 items"),
        ('{"point": [0.2, 1.5]}', "point[1]: Input should be less than or equal to 1"),
        ('{"point": [-0.01, 0.5]}', "point[0]: Input should be greater than or equal to 0"),
        ('{"point": [NaN, 0.5]}', "finite"),
        ('{"point": [true, 0.5]}', "valid number"),
    ],
)
def test_invalid_proposal_is_counted_and_retried_with_the_validation_error(reply, error_message, fake_llm):
    llm = fake_llm(reply, POINT)
    assert run_agent(LlmSingleAgent, llm)[1].tolist() == [-5, 2]
    assert llm.prompts[1].startswith(llm.prompts[0])
    assert error_message in llm.prompts[1]
    assert llm.notes[0] == {"retries": 1}


@pytest.mark.parametrize(
    ("weights", "error_message"),
    [
        ({"exploitation": 0, "diversity": 0}, "Every weight is 0"),
        ({"exploitation": 2, "diversity": -1}, "diversity: Input should be greater"),
        ({"exploitation": 1}, "diversity: Field required"),
        ({"exploitation": 1, "diversity": 1, "informativeness": 1}, "informativeness: Extra"),
    ],
)
def test_invalid_weights_are_retried(weights, error_message, fake_llm):
    llm = fake_llm(weights)
    run_agent(LlmMultiAgent, llm, criteria="exploitation,diversity")
    assert error_message in llm.prompts[1]
    assert len(llm.calls) == 3


@parametrize_agents
@pytest.mark.parametrize("retries", [0, 4])
def test_exhausted_retries_raise_without_a_fallback_point(agent, retries, fake_llm):
    llm, evaluated_points = fake_llm(*["No."] * 9), []
    with pytest.raises(InvalidReplyError, match=f"in {retries + 1} tr.*Invalid JSON"):
        run_agent(agent, llm, 30, evaluated_points, retries=retries)
    assert (len(evaluated_points), len(llm.calls), llm.notes) == (5, retries + 1, [{"retries": 1}] * retries)


REPLY_CLASSES = create_proposal_class(2), create_strategy_class(CRITERIA[:2])
NUMBERS = st.floats() | st.integers()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.text()
    | st.fixed_dictionaries({"point": st.lists(NUMBERS, max_size=3)}).map(json.dumps)
    | st.fixed_dictionaries(dict.fromkeys(CRITERIA[:2], NUMBERS)).map(json.dumps)
)
@example("\ud800")
@example('{"point": ' + "[" * 100_000)
@example('{"exploitation": 1' + "0" * 400 + ', "informativeness": 1}')
def test_any_reply_is_either_valid_or_rejected(text):
    with suppress(InvalidReplyError):
        assert all(
            0 <= x <= 1 for x in request_valid_reply(lambda *_: text, "", REPLY_CLASSES[0], 1, lambda: None).point
        )
    with suppress(InvalidReplyError):
        assert sum(
            request_valid_reply(lambda *_: text, "", REPLY_CLASSES[1], 1, lambda: None).normalise_weights().values()
        ) == pytest.approx(1)


@parametrize_agents
def test_invalid_arguments_are_rejected_before_any_model_call(agent, fake_llm):
    llm = fake_llm()
    for name, value in {"retries": 5, "initial": 0, "history": 1.5, "recent": 0}.items():
        with pytest.raises(ValueError, match=name):
            run_agent(agent, llm, **{name: value})
    with pytest.raises(ValueError, match="takes one objective"):
        agent(5, 2, BOUNDS, llm)(lambda x: x)
    assert not llm.calls
