import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import suites
from suites import EvaluationFailed, Problem, create_problem
from suites.oracle import Oracle


def evaluate_point(x):
    if x[0] > 0.9:
        raise EvaluationFailed("diverged")
    return x[0] - 5, np.nan if x[0] < 0.05 else 100 * x[1], x[1] - 0.4


def create_oracle(key=None, **fields) -> Oracle:
    return Oracle(
        create_problem("p", 2, 2, constraints=1, **fields), Problem(np.zeros(2), np.ones(2), evaluate_point), 0, key, 1
    )


@settings(derandomize=True, max_examples=30, deadline=None)
@given(seed=st.integers(0, 999), size=st.integers(1, 9))
def test_a_penalised_point_is_worse_than_every_earlier_feasible_point(seed, size):
    points, pointwise_oracle, batch_oracle = (
        np.random.default_rng(seed).random((40, 2)),
        create_oracle(),
        create_oracle(),
    )
    responses = np.vstack([pointwise_oracle.evaluate_points(point[None], False) for point in points])
    assert np.array_equal(
        responses, np.vstack([batch_oracle.evaluate_points(points[i : i + size], False) for i in range(0, 40, size)])
    )
    log = pointwise_oracle.get_log()
    assert np.isfinite(responses).all() and np.array_equal(responses[log.feasible], log.objectives[log.feasible])
    for row in np.flatnonzero(~log.feasible):
        assert (responses[row] > responses[:row][log.feasible[:row]]).all()
    assert (
        pointwise_oracle.penalised
        and sorted(log.failures) == np.flatnonzero(np.abs(points[:, 0] - 0.475) > 0.425).tolist()
    )


def test_the_penalty_grows_with_the_violation_and_is_largest_for_a_failure():
    responses = create_oracle().evaluate_points(np.array([[0.5, 0.1], [0.5, 0.5], [0.5, 0.9], [0.95, 0.1]]), False)
    assert (np.diff(responses, axis=0) > 0).all()


def test_raw_responses_are_not_penalised():
    raw = (oracle := create_oracle()).evaluate_points(np.array([[0.5, 0.9], [0.95, 0.1]]), True)
    assert raw[0] == pytest.approx([-4.5, 90, 0.5]) and np.isnan(raw[1]).all() and not oracle.penalised


def test_the_log_has_true_values_at_the_designs_that_were_evaluated():
    oracle = create_oracle("key", noise=0.1, spread=(1.0, 30.0))
    responses, log = oracle.evaluate_points(np.random.default_rng(0).random((400, 2)), True), oracle.get_log()
    feasible_mask = log.feasible
    assert np.array_equal(log.rows[feasible_mask, 2:], [evaluate_point(point) for point in log.points[feasible_mask]])
    assert (responses[feasible_mask, :2] - log.objectives[feasible_mask]).std(axis=0) == pytest.approx(
        [0.1, 3], rel=0.2
    )


def test_boundary_and_out_of_bounds_points_are_logged_identically_with_and_without_batching():
    points = np.array([[0.5, 0.5], [-0.0, 1.0], [0.0, 1 + 1e-15], [-1.0, 0.5], [0.5, 2.0]])
    pointwise_oracle, batch_oracle = create_oracle(), create_oracle()
    for point in points:
        pointwise_oracle.evaluate_points(point[None], True)
    batch_oracle.evaluate_points(points, True)
    assert (
        pointwise_oracle.proposed.tobytes() == batch_oracle.proposed.tobytes()
        and pointwise_oracle.clipped == batch_oracle.clipped == 2
    )


@pytest.mark.parametrize("name", [*(f"bbob-f{number}-5d" for number in range(1, 25)), "zdt3", "dtlz2"])
def test_a_formula_gives_the_same_bits_for_a_batch(name):
    problem = suites.build_instance(suites.load_suite("synthetic", [name]).problems[0])
    points = np.random.default_rng(0).uniform(problem.lower, problem.upper, (9, len(problem.lower)))
    assert np.ravel(problem.batch(points)).tolist() == np.ravel([problem(point) for point in points]).tolist()
