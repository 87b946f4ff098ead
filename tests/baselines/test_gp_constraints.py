import moocore
import numpy as np
import pytest
from seed_statistics import compute_seed_median

from baselines import GpEi, GpHvi, GpHybrid, GpUcb
from baselines.contract.archive import Archive
from baselines.gp.encoding import Encoding
from baselines.gp.feasibility import Feasibility, discount
from baselines.gp.noise import detect_noise


class BatchFunction:
    """A function with the sandbox's batch interface. `values` maps (n, dim) points to (n, m + c) outputs."""

    def __init__(self, values, objectives=1, constraints=0, kinds=()):
        self.values, self.objectives, self.constraints, self.kinds = values, objectives, constraints, kinds
        self.evaluated_points = []

    def evaluate(self, X):
        self.evaluated_points += list(X)
        values = np.column_stack(self.values(X))
        return values[:, : self.objectives], values[:, self.objectives :]


def fit_feasibility_model(func, count=60, seed=0):
    rng = np.random.default_rng(seed)
    archive = Archive(func, count, np.array([[0.0, 0.0], [1.0, 1.0]]))
    feasibility = Feasibility(archive, rng)
    while archive.remaining:
        archive.evaluate(rng.random((3, 2)))
        feasibility.update()
    return feasibility


def test_feasibility_probability_is_one_without_constraints_or_failures():
    feasibility = fit_feasibility_model(BatchFunction(lambda X: [X[:, 0]]))
    assert not feasibility.active
    assert not feasibility.log_probability(np.eye(2)).any()


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_feasibility_learns_failures_and_constraints_at_any_scale(unit):
    def compute_outputs(X):
        x, y = X.T
        return [np.where(y > 0.7, np.nan, x), unit * (x - 0.6), np.exp(20 * (0.2 - x)) - 1]

    def measure_probabilities(seed):
        points = np.array([[0.55, 0.3], [0.65, 0.3], [0.1, 0.3], [0.4, 0.9]])
        return np.exp(
            fit_feasibility_model(BatchFunction(compute_outputs, constraints=2), seed=seed).log_probability(points)
        )

    inside, *outside = compute_seed_median(measure_probabilities)
    assert inside > 0.9
    assert max(outside) < 0.1


def test_discount_ranks_likely_small_gain_then_no_gain_then_unlikely_large_gain():
    likely, none, unlikely = discount(np.array([1e-4, -0.01, 1.0]), np.log([0.5, 0.99, 1e-6]))
    assert likely > none > unlikely


def test_the_options_of_a_choice_are_equally_far_apart():
    func = BatchFunction(None, kinds=("choice", "real"))
    encode = Encoding(Archive(func, 1, np.array([[-0.5, 0.0], [2.5, 1.0]])))
    first, same, second, third = encode(np.array([[0.0, 0.5], [0.3, 0.5], [0.5, 0.5], [1.0, 0.5]]))
    np.testing.assert_array_equal(first, same)
    assert np.linalg.norm(first - second) == np.linalg.norm(first - third) > 0


ONE_OBJECTIVE = pytest.mark.parametrize("algorithm", [GpEi, GpUcb, GpHybrid])


@ONE_OBJECTIVE
def test_an_optimum_on_the_edge_of_a_small_feasible_region_is_found(algorithm):
    func = BatchFunction(lambda X: [X.sum(axis=1), ((X - 0.8) ** 2).sum(axis=1) - 0.01], constraints=1)
    best_value = compute_seed_median(lambda seed: algorithm(40, 3, [[0] * 3, [1] * 3], seed=seed)(func).F[0, 0])
    assert best_value == pytest.approx(2.4 - 0.1 * 3**0.5, abs=0.01)


@ONE_OBJECTIVE
def test_search_avoids_the_failure_region(algorithm):
    def measure_run(seed):
        func = BatchFunction(lambda X: [np.where(X[:, 0] < 0.3, np.nan, ((X - 0.4) ** 2).sum(axis=1))])
        front = algorithm(40, 2, [[0] * 2, [1] * 2], seed=seed)(func)
        return front.F[0, 0], (np.array(func.evaluated_points)[:, 0] < 0.3).sum()

    best_value, failure_count = compute_seed_median(measure_run)
    assert best_value < 1e-3
    assert failure_count < 12


@ONE_OBJECTIVE
def test_integers_and_unordered_choices(algorithm):
    def compute_outputs(X):
        return [np.array([2, 1, 3, 0, 2])[X[:, 0].astype(int)] + (X[:, 1] - 13) ** 2 / 50 + 4 * (X[:, 2] - 0.3) ** 2]

    func = BatchFunction(compute_outputs, kinds=("choice", "integer", "real"))

    def measure_error(seed):
        best_point = algorithm(45, 3, [[-0.5, -0.5, 0], [4.5, 20.5, 1]], seed=seed)(func).X[0]
        return np.abs(best_point - [3, 13, 0.3]).max()

    assert compute_seed_median(measure_error) < 0.03


@ONE_OBJECTIVE
def test_late_points_converge_to_the_true_optimum_under_noise(algorithm):
    def measure_late_regret(seed):
        rng = np.random.default_rng(seed)
        func = BatchFunction(lambda X: [((X - 0.3) ** 2).sum(axis=1) + rng.normal(0, 0.02, len(X))])
        algorithm(60, 3, [[0] * 3, [1] * 3], seed=seed)(func)
        return np.median(((np.array(func.evaluated_points[-15:]) - 0.3) ** 2).sum(axis=1))

    assert compute_seed_median(measure_late_regret) < 0.02


def test_gp_hvi_covers_a_front_on_a_constraint_boundary():
    func = BatchFunction(lambda X: [X[:, 0], X[:, 1], 0.64 - (X**2).sum(axis=1)], objectives=2, constraints=1)

    def measure_hypervolume(seed):
        return moocore.hypervolume(GpHvi(50, 2, [[0] * 2, [1] * 2], seed=seed)(func).F, ref=[1, 1])

    assert compute_seed_median(measure_hypervolume) > 0.95 * (1 - 0.16 * np.pi)


@pytest.mark.parametrize(("noise", "offset"), [(0, 0), (0, 1e9), (1e-5, 0), (0.1, 1e9)])
def test_noise_is_distinguished_from_ruggedness(noise, offset):
    rng = np.random.default_rng(0)
    archive = Archive(lambda x: offset + np.sin(300 * x).sum() + noise * rng.normal(), 9, np.array([[0.0], [1.0]]))
    archive.evaluate(rng.random((8, 1)))
    assert detect_noise(archive) == (noise > 0)
