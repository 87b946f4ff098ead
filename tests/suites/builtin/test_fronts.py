"""Attainability and Pareto optimality of the points of true fronts."""

import moocore
import numpy as np
import pytest
from pymoo.problems import get_problem

import suites

OBJECTIVE_COUNTS = range(2, 9)
TOLERANCE = 1e-12
SCALABLE_PROBLEMS = [
    *(f"dtlz{number}" for number in range(1, 8)),
    *(f"wfg{number}" for number in range(1, 10)),
    *("dtlz1^-1", "convex_dtlz2", "convex_dtlz4"),
]


def get_front(name, objectives):
    return suites.sample_true_front(suites.create_problem(name, 30, objectives))


def assert_running_minimum(positions, compute_last_objective):
    """Assert that no smaller value in `positions` lowers the result of `compute_last_objective`.

    A smaller position already lowers the other objectives.
    """
    axis = np.union1d(np.linspace(0, 1, 1_234_567), positions)
    values = compute_last_objective(axis)
    excess = values - np.minimum.accumulate(values)
    assert excess[np.searchsorted(axis, positions)].max() <= TOLERANCE


def evaluate_positions(name, positions, objectives):
    """Evaluate the problem `name` at `positions`, with each distance variable at its optimum, 0."""
    problem = suites.build_instance(suites.create_problem(name, objectives, objectives))
    return problem.batch(np.column_stack([positions, np.zeros(len(positions))]))


@pytest.mark.parametrize("objectives", OBJECTIVE_COUNTS)
def test_dtlz7_points_are_attainable_and_optimal(objectives):
    front = get_front("dtlz7", objectives)
    np.testing.assert_allclose(evaluate_positions("dtlz7", front[:, :-1], objectives), front)
    # The last objective is a sum of one identical term for each position variable.
    assert_running_minimum(front[:, :-1].ravel(), lambda x: evaluate_positions("dtlz7", x, 2)[:, 1])
    assert front[:, -1].min() == pytest.approx(2 * objectives - 1.692996 * (objectives - 1), abs=1e-5)
    assert front[:, -1].max() == 2 * objectives


def test_zdt3_points_are_attainable_and_optimal():
    front = get_front("zdt3", 2)
    np.testing.assert_allclose(evaluate_positions("zdt3", front[:, 0], 2), front, atol=TOLERANCE)
    assert_running_minimum(front[:, 0], lambda x: evaluate_positions("zdt3", x, 2)[:, 1])


@pytest.mark.parametrize("objectives", OBJECTIVE_COUNTS)
@pytest.mark.parametrize("name", ["wfg1", "wfg2"])
def test_convex_wfg_points_are_attainable_and_optimal(name, objectives):
    from pymoo.problems.many import wfg

    def compute_last_objective(x):
        return wfg._shape_mixed(x, A=5.0) if name == "wfg1" else wfg._shape_disconnected(x, A=5.0)

    front = get_front(name, objectives) / get_problem(name, n_var=30, n_obj=objectives).S
    assert front.min(axis=0) == pytest.approx(0) and front.max(axis=0) == pytest.approx(1)
    # Invert the convex shape: for an angle t, the pair r (1 - cos t), r (1 - sin t) determines r.
    radius = front[:, 0]
    for column in front[:, 1:-1].T:
        radius = radius + column + np.sqrt(2 * radius * column)
    first_position = np.arccos(1 - radius).clip(0, np.pi / 2) * 2 / np.pi
    np.testing.assert_allclose(compute_last_objective(first_position), front[:, -1], atol=1e-6)
    assert_running_minimum(first_position, compute_last_objective)


@pytest.mark.parametrize("name", SCALABLE_PROBLEMS)
def test_no_front_contains_a_dominated_point(name):
    for objectives in OBJECTIVE_COUNTS:
        front = get_front(name, objectives)
        is_unknown = objectives > {"dtlz5": 3, "dtlz6": 3, "wfg3": 2}.get(name, objectives)
        if is_unknown:
            assert front is None
        else:
            assert len(front) >= 1000 and moocore.is_nondominated(front, keep_weakly=True).all()
