"""Tests that a ranking by dimension compares the same functions in each dimension."""

import pandas as pd
import pytest

import suites
from reports.statistics.sweeps import slice_problems


def slice_by_dimension(rows):
    """Return the problem names by dimension for `rows` of (name, dim, objective count)."""
    problems = pd.DataFrame(rows, columns=["problem", "dim", "objectives"])
    problems = problems.assign(family=problems["problem"], budget=100, priority=0)
    return {dim: names for _, dim, names in slice_problems(problems)}


def list_suite_rows(name):
    return [(spec.name, spec.dim, spec.objectives) for spec in suites.SUITES[name].problems]


@pytest.mark.parametrize("suite", ["synthetic", "quick", "training", "constrained", "training-rotated"])
def test_a_suite_of_unrelated_functions_has_no_slices(suite):
    assert slice_by_dimension(list_suite_rows(suite)) == {}


def test_each_dimension_of_bbob_has_all_its_functions():
    expected = {dim: [f"bbob-f{number}-{dim}d" for number in range(1, 25)] for dim in (5, 10)}
    assert slice_by_dimension(list_suite_rows("bbob")) == expected


@pytest.mark.parametrize(
    ("small", "large"),
    [("zdt1 (dim 5)", "zdt1 (dim 10)"), ("rosenbrock", "rosenbrock-10d"), ("f-5", "f-10"), ("f-5-5D", "f-5-10D")],
)
def test_one_function_is_recognised_in_two_dimensions(small, large):
    assert slice_by_dimension([(small, 5, 2), (large, 10, 2)]) == {5: [small], 10: [large]}


@pytest.mark.parametrize(
    "rows",
    [
        [("dtlz5", 5, 3), ("dtlz7", 7, 3)],
        [("dtlz2 (dim 8)", 8, 3), ("dtlz2 (dim 20)", 20, 5)],
        [("f1-2d", 2, 1), ("f1-5d", 5, 1), ("f2-10d", 10, 1), ("f2-20d", 20, 1)],
    ],
    ids=["function number equals dim", "different objective counts", "no function in every size"],
)
def test_dimensions_without_a_common_function_have_no_slices(rows):
    assert slice_by_dimension(rows) == {}


def test_slices_omit_functions_that_a_dimension_lacks():
    sizes = {"f1": (2, 5, 10), "f2": (2, 5), "f3": (5,), "f4": (20,)}
    rows = [(f"{name}-{dim}d", dim, 1) for name, dims in sizes.items() for dim in dims]
    assert slice_by_dimension(rows) == {2: ["f1-2d"], 5: ["f1-5d"], 10: ["f1-10d"]}
