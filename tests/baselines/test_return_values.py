"""Tests that built-ins parse each supported form of return value, and reject the others with a specific error."""

import functools
import importlib
from types import SimpleNamespace

import numpy as np
import pytest

from baselines import RandomSearch
from baselines.contract.archive import Archive
from baselines.contract.registry import BUILTINS

BOUNDS = np.array([[0.0, 0.0], [1.0, 1.0]])
OPTIMISERS = [
    builtin
    for builtin in BUILTINS.values()
    if not (builtin.needs_model or builtin.function_name or builtin.slow or builtin.extra)
]
# These configure their library's constraints before the first evaluation, so they restart on detecting constraints.
RESTARTING_OPTIMISERS = ("de", "cobyqa", "cma-es", "lq-cma-es")


def fill_archive(values, **attributes):
    remaining_values = iter(values)

    def return_next_value(x):
        return next(remaining_values)

    vars(return_next_value).update(attributes)
    archive = Archive(return_next_value, len(values), BOUNDS)
    archive.evaluate(np.zeros((len(values), 2)))
    return archive


@pytest.mark.parametrize(
    ("value", "attributes", "objectives", "constraints"),
    [
        (1.0, {}, [1], []),
        ((1, 2), {}, [1, 2], []),
        (np.array([[1.0], [2.0]]), {}, [1, 2], []),
        (([1, 2], [3, 4]), {}, [1, 2], [3, 4]),
        ([np.array([1, 2]), np.array([3, 4])], {}, [1, 2], [3, 4]),
        (([1, 2], 3), {}, [1, 2], [3]),
        (([1, 2], []), {}, [1, 2], []),
        ((1, [3]), {}, [1], [3]),
        ((1, np.array([3, 4])), {}, [1], [3, 4]),
        ((1, 3), {"constraints": 1}, [1], [3]),
        (np.array([[1, 2], [3, 4]]), {"constraints": ["a", "b"]}, [1, 2], [3, 4]),
        ((np.ones(1), np.zeros(1)), {"objectives": 2}, [1, 0], []),
    ],
)
def test_return_value_is_split_into_objectives_and_constraints(value, attributes, objectives, constraints):
    archive = fill_archive([value, value], **attributes)
    assert (archive.F.tolist(), archive.G.tolist()) == ([objectives] * 2, [constraints] * 2)


@pytest.mark.parametrize(
    ("values", "attributes", "message"),
    [
        ([{"cost": 1.0}], {}, "a dictionary is not supported"),
        ([(1.0, [True, 0.5])], {}, "cannot be a Boolean"),
        ([([1, 2], np.array([True, False]))], {}, "cannot be a Boolean"),
        ([(np.ones(1), np.ones(1))], {}, "two objectives, or an objective and a constraint"),
        ([np.ones((2, 2))], {}, r"shape \(2, 2\) is not a vector"),
        ([np.array([1j])], {}, "real numbers"),
        (["converged"], {}, "func returned 'converged'"),
        ([[]], {}, "at least one objective"),
        ([(1, [2, 3]), (1, [2])], {}, r"1 value\(s\) and 2 constraint\(s\)"),
        ([[1, 2, 3]], {"constraints": 1}, r"a pair \(f, g\)"),
        ([1.0], {"objectives": {"yield": "max"}}, "'yield' as maximised"),
    ],
)
def test_invalid_return_value_raises_a_specific_error(values, attributes, message):
    with pytest.raises(ValueError, match=message):
        fill_archive(values, **attributes)


@pytest.mark.parametrize("failure", [None, np.nan, np.inf, (None, None), ([np.nan, 1], [0])])
def test_failed_evaluation_is_recorded_before_and_after_the_first_success(failure):
    archive = fill_archive([failure, ([1, 2], [-1]), failure])
    assert (archive.failed.tolist(), archive.objectives, archive.constraints) == ([True, False, True], 2, 1)


def test_wrapper_does_not_inherit_the_declared_constraints():
    wrapper = functools.wraps(SimpleNamespace(objectives=2, constraints=1))(lambda x: np.array([1.0, 2.0]))
    assert RandomSearch(1, 2, BOUNDS)(wrapper).F.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (np.ones((3, 2)), r"a pair \(F, G\)"),
        ((np.ones((3, 1)), np.ones((3, 2))), r"F with the shape \(3, 2\), not \(3, 1\)"),
        ((np.ones((3, 2)), np.ones((3, 1), dtype=bool)), "cannot be a Boolean"),
    ],
)
def test_invalid_batch_output_raises_a_specific_error(outputs, message):
    func = SimpleNamespace(objectives=2, constraints=1, kinds=(), evaluate=lambda points: outputs)
    with pytest.raises(ValueError, match=message):
        Archive(func, 3, BOUNDS).evaluate(np.zeros((3, 2)))


def test_incomplete_batch_interface_names_the_missing_attribute():
    with pytest.raises(TypeError, match="it lacks kinds"):
        RandomSearch(1, 2, BOUNDS)(SimpleNamespace(objectives=1, constraints=0, evaluate=print))


@pytest.mark.parametrize("builtin", OPTIMISERS, ids=lambda builtin: builtin.name)
def test_optimiser_uses_constraints_returned_in_a_pair(builtin):
    centres = (0.1,) if builtin.single_objective_only else (0.1, 0.3)
    budget, points = 60 if builtin.name == "cobyqa" else 16, []

    def evaluate_point(x):
        points.append(x.tolist())
        return [((x - centre) ** 2).sum() for centre in centres], [0.5 - x[0], x[1] - 0.9]

    def evaluate_batch(batch):
        return tuple(map(np.array, zip(*map(evaluate_point, batch), strict=True)))

    optimiser_class = getattr(importlib.import_module(builtin.module), builtin.class_name)
    params = {"rf-lcb-pbi": {"trees": 5}, "scalarized-ei": {"generations": 8}}.get(builtin.name, {})
    optimiser = optimiser_class(budget, 2, BOUNDS, seed=0, **params)
    front = optimiser(evaluate_point)
    assert len(points) == budget and len(front.F) and front.F.shape[1] == len(centres)
    assert (front.X[:, 0] >= 0.5).all() and (front.X[:, 1] <= 0.9).all()
    if builtin.name == "cobyqa":
        assert front.F.item() == pytest.approx(0.16, abs=0.01)
    if builtin.name not in RESTARTING_OPTIMISERS:
        optimiser(SimpleNamespace(objectives=len(centres), constraints=2, kinds=(), evaluate=evaluate_batch))
        assert points[:budget] == points[budget:]
