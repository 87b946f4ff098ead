"""Rejection of a Boolean constraint in every format of return value."""

from collections import deque

import numpy as np
import pandas as pd
import pytest
from pymoo.core.problem import ElementwiseProblem, Problem

import suites
from suites.problem_adapters import adapt_problem


def read_return_value(value, **attributes):
    declarations = {"lower": [0], "upper": [1], "constraints": 2, "__call__": lambda self, x: value}
    return adapt_problem(type("Mine", (), declarations | attributes)(), None).parse_return_value(value)


@pytest.mark.parametrize(
    "constraints",
    [
        [True, False],
        [0.5, False],
        (np.True_, np.float64(1)),
        [np.array(True), 1],
        [np.array([True]), np.array([0.5])],
        [[0.5, True]],
        [None, True],
        np.array([True, False]),
        np.array([True, 0.5], dtype=object),
        pd.Series([True, 0.5]),
        deque([True, 0.5]),
    ],
)
def test_boolean_in_a_pair_is_rejected(constraints):
    with pytest.raises(suites.SuiteError, match="cannot be a Boolean"):
        read_return_value((1.0, constraints))


@pytest.mark.parametrize("boolean", [True, np.False_])
def test_boolean_in_a_dictionary_is_rejected(boolean):
    with pytest.raises(suites.SuiteError, match="cannot be a Boolean"):
        read_return_value({"cost": 1.0, "a": 0.5, "b": boolean}, objectives=["cost"], constraints=["a", "b"])


def test_integer_constraints_and_boolean_objectives_are_numbers():
    assert read_return_value((True, [1, np.int8(0)])) == [1, 1, 0]


@pytest.mark.parametrize("base", [Problem, ElementwiseProblem])
@pytest.mark.parametrize(("key", "count_name"), [("G", "n_ieq_constr"), ("H", "n_eq_constr")])
def test_boolean_in_a_pymoo_problem_is_rejected(base, key, count_name):
    class Mine(base):
        def _evaluate(self, x, out):
            out["F"], out[key] = x[..., 0], [x[..., 0] > 0.5, x[..., 0] - 0.9]

    adapter = adapt_problem(Mine(n_var=1, xl=0, xu=1, **{count_name: 2}), None)
    with pytest.raises(suites.SuiteError, match="cannot be a Boolean"):
        adapter.parse_return_value(adapter.call(adapter.lower))


def test_suite_with_a_boolean_constraint_is_rejected_when_loaded(load_user_spec):
    source = """
    class Mine:
        lower, upper, constraints = [0], [1], 2
        def __call__(self, x):
            return x[0], [x[0] - 0.9, x[0] > 0.5]
    """
    with pytest.raises(suites.SuiteError, match="cannot be a Boolean"):
        load_user_spec(source)
