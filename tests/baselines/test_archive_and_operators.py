import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import baselines
from baselines import RandomSearch
from baselines.contract.archive import Archive
from baselines.operators import designs, scalarisations
from baselines.operators import variation as operators

UNIT = np.array([[0.0], [1.0]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(arrays(float, st.tuples(st.integers(1, 30), st.integers(2, 4)), elements=st.integers(0, 4)), st.integers(1, 9))
def test_incremental_front_equals_the_front_of_all_points(values, batch):
    rows = iter(values)
    archive = Archive(lambda x: next(rows), len(values), UNIT, np.random.default_rng(0))
    while archive.remaining:
        archive.evaluate(np.zeros((batch, 1)))
        F = archive.F
        dominated = [
            ((f >= F).all(axis=1) & ((f > F).any(axis=1) | (np.arange(len(F)) < i))).any() for i, f in enumerate(F)
        ]
        assert archive.front().tolist() == np.flatnonzero(~np.array(dominated)).tolist()


def test_a_function_that_overwrites_its_argument_or_reuses_its_result_changes_nothing():
    buffer = np.empty(2)

    def overwrite_argument(x):
        buffer[:] = x[0], -x[0]
        x[:] = 9
        return buffer

    front = RandomSearch(5, 1, UNIT, seed=0)(overwrite_argument)
    assert np.array_equal(front.F, np.hstack([front.X, -front.X])) and len(front.X) == 5


@pytest.mark.parametrize("second", [[1.0], 1.0])
def test_changed_objective_count_is_rejected(second):
    values = iter([[1.0, 2.0], second])
    with pytest.raises(ValueError, match="must return 2 value"):
        RandomSearch(2, 1, UNIT)(lambda x: next(values))


@pytest.mark.parametrize(
    ("cls", "changes", "message"),
    [
        ("RandomSearch", {"budget": 0}, "budget must be an integer of at least 1"),
        ("RandomSearch", {"bounds": [[0, 1]]}, r"shape \(2, 1\)"),
        ("RandomSearch", {"bounds": [[1], [0]]}, "lower <= upper"),
        ("RandomSearch", {"bounds": [[0], [np.inf]]}, "finite"),
        ("Nsga2", {"population": 1}, "population"),
        ("SamoCobra", {"batch": 2.5}, "batch"),
        ("MoeadEi", {"nu": 2}, "nu must be one of"),
        ("ScalarizedEi", {"mutation": "high"}, "mutation must be a number from 0 to 1"),
        ("RfParego", {"features": 3}, "features"),
    ],
)
def test_invalid_argument_is_rejected_before_any_evaluation(cls, changes, message):
    with pytest.raises(ValueError, match=message):
        getattr(baselines, cls)(**{"budget": 5, "dim": 1, "bounds": UNIT} | changes)


def test_an_unknown_class_is_an_import_error():
    with pytest.raises(ImportError):
        from baselines import Nsga4  # noqa: F401


@pytest.mark.parametrize("design", [designs.latin_hypercube, designs.sobol, designs.halton])
def test_designs_have_lower_discrepancy_than_uniform_samples(design, rng):
    uniform = min(stats.qmc.discrepancy(rng.random((100, 3))) for _ in range(10))
    assert stats.qmc.discrepancy(design(100, 3, rng)) < uniform


def test_sbx_keeps_the_parents_mean_and_has_the_published_spread(rng):
    first, second = rng.random((2, 2000, 2))
    near_first, near_second = np.split(operators.sbx(first, second, rng, eta=5, probability=1), 2)
    assert np.allclose(near_first + near_second, first + second)
    spread = ((near_second - near_first) / (second - first)).ravel()
    assert stats.kstest(spread, lambda b: np.where(b <= 1, b**6 / 2, 1 - b**-6 / 2)).pvalue > 0.01


def test_ordered_sbx_gives_one_child_every_low_coordinate(rng):
    first, second = rng.random((2, 50, 4))
    low, high = np.split(operators.sbx(first, second, rng, probability=1, ordered=True), 2)
    assert (low <= high).all()
    assert np.array_equal(operators.sbx(first, second, rng, probability=0, ordered=True), np.vstack([first, second]))


def test_polynomial_mutation_moves_one_coordinate_on_average_by_the_published_step(rng):
    steps = operators.polynomial_mutation(np.full((3000, 10), 0.5), rng, eta=20) - 0.5
    assert np.count_nonzero(steps) == pytest.approx(3000, rel=0.06)
    test = stats.kstest(steps[steps != 0], lambda d: np.where(d < 0, (1 + d) ** 21 / 2, 1 - (1 - d) ** 21 / 2))
    assert test.pvalue > 0.01


def test_gaussian_mutation_changes_all_coordinates_or_none_and_sparse_mutation_every_point(rng):
    points = np.full((2000, 8), 0.5)
    moved = (operators.gaussian_mutation(points, rng, 0.1, 0.4) != points).sum(axis=1)
    assert set(moved) == {0, 8} and (moved > 0).mean() == pytest.approx(0.4, abs=0.04)
    assert set((operators.sparse_mutation(points, rng) != points).sum(axis=1)) == set(range(1, 9))


def test_pair_and_tournament_selection_have_the_expected_distributions(rng):
    first, second = operators.distinct_pairs(3, 200, rng)
    assert len(set(zip(first, second, strict=True))) == 6 and (first != second).all()
    assert operators.tournament(np.array([0.0, 1.0]), 4000, 3, rng).mean() == pytest.approx(7 / 8, abs=0.02)


def test_scalarisations_on_worked_examples():
    values, weights = np.array([[3.0, 4.0]]), np.array([[1.0, 0.0], [0.25, 0.75]])
    assert scalarisations.tchebycheff(values, weights, rho=0.1).ravel() == pytest.approx([3.3, 3.375])
    assert scalarisations.penalty_boundary_intersection(values, weights[:1], theta=5).item() == pytest.approx(23)
    assert scalarisations.normalise(np.array([[1.0, 7.0], [3.0, 7.0]])).tolist() == [[0, 0], [1, 0]]
