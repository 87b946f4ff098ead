"""Tests that a hint is appended only to the errors to which it applies."""

import sys

import pytest

from sandbox import Program
from sandbox.guest.hints import explain_error

SHAPE_ERROR = "np.zeros(3) + np.zeros(2)"
CLASS_SOURCE = """import numpy as np
class Algorithm:
    def __init__(self, budget, dim, bounds):
        {constructor}
    def sample_point(self):
        return {point}
    def __call__(self, func):
        func(self.sample_point())
"""


def make_function_source(body):
    return f"import numpy as np\ndef Algorithm(func, budget, dim, bounds):\n    {body}\n"


@pytest.mark.parametrize(
    "body",
    [
        "func(np.random.uniform(bounds[:, 0], bounds[:, 1]))",
        "np.random.uniform(bounds[:, 0], bounds[:, 1], (5, dim))",
        "[np.random.uniform(low, high) for low, high in bounds]",
        "[low for index, (low, high) in enumerate(bounds)]",
        "[bounds[i][0] for i in range(dim)]",
        "low, high = zip(*bounds)",
        "from scipy.optimize import minimize; minimize(sum, np.zeros(dim), bounds=bounds)",
    ],
)
def test_bounds_read_as_pairs_are_explained(run_native_algorithm, body):
    assert "Line 3 seems to read bounds as (dim, 2)" in run_native_algorithm(source=make_function_source(body)).error


@pytest.mark.parametrize(
    ("constructor", "point", "line"),
    [("self.lower = bounds[:, 0]", "self.lower", 4), ("self.bounds = bounds.copy()", "self.bounds[:, 0]", 6)],
)
def test_bounds_read_as_pairs_in_an_earlier_method_are_explained(run_native_algorithm, constructor, point, line):
    error = run_native_algorithm(source=CLASS_SOURCE.format(constructor=constructor, point=point)).error
    assert f"Line {line} seems to read bounds as (dim, 2)" in error


@pytest.mark.parametrize(
    "source",
    [
        *map(
            make_function_source,
            [
                "bounds[0] + bounds[1, :2]",
                f"bounds = list(zip(func.bounds.lb, func.bounds.ub)); [lo for lo, hi in bounds]; {SHAPE_ERROR}",
                f"bounds = bounds.T; bounds[:, 0]; {SHAPE_ERROR}",
                f"bounds = [[0], [1, 2]]; {SHAPE_ERROR}",
                f"{SHAPE_ERROR}\n    bounds[:, 0]",
                f"[row for row in bounds]; dict(bounds=bounds); 'bounds[:, 0]'; {SHAPE_ERROR}",
                "first_range = bounds[:, 0]; np.zeros(4)[7]",
            ],
        ),
        CLASS_SOURCE.format(constructor="self.bounds = bounds.T", point=f"self.bounds[:, 0] + {SHAPE_ERROR}"),
        CLASS_SOURCE.format(constructor="bounds = bounds.T; bounds[:, 0]", point=SHAPE_ERROR),
    ],
)
def test_unrelated_shape_error_gets_no_bounds_hint(run_native_algorithm, source):
    error = run_native_algorithm(source=source).error
    assert error.startswith(("ValueError: operands", "IndexError: index 7")) and "seems" not in error


@pytest.mark.parametrize(
    ("statement", "expected_suffix"),
    [
        ("import steps", "it needs a relative import, as in `from . import steps`."),
        ("import absent", "If it is a file of yours, move it into the package."),
        ("from ... import steps", "beyond top-level package"),
        ("import winreg", "No module named 'winreg'"),
        ("import shared", "No module named 'absent'"),
    ],
)
def test_import_hint_in_a_package_matches_the_cause(run_native_algorithm, statement, expected_suffix):
    modules = {"mine": "", "mine.main": statement, "mine.steps": "", "shared": "import absent"}
    assert run_native_algorithm(program=Program(modules, "mine.main", "Algorithm", "mine/main.py")).error.endswith(
        expected_suffix
    )


def test_scalar_hint_is_conditional_because_numpy_does_not_report_the_size():
    error = TypeError("only 0-dimensional arrays can be converted to Python scalars")
    assert "If it has one element, use .item()" in explain_error(error, sys._getframe(), None)
