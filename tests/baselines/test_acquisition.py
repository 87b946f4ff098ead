import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import rosen
from scipy.stats import norm

from baselines import GpEi, GpUcb, RandomSearch
from baselines.gp.acquisition import LogExpectedImprovement, expected_improvement, log_mean_improvement
from baselines.gp.surrogates import Surrogates, unit_cube_gp
from baselines.models.training_set import training_rows
from baselines.operators.candidate_search import best_new, evolve


def compute_log_expected_improvement(mean, std, best):
    return LogExpectedImprovement()(mean, std, best)[0]


@pytest.mark.parametrize("mean", [-3.0, 0.9, 3.0, 3.1, 20.0])
def test_expected_improvement_is_the_integral(mean):
    expected = quad(lambda y: (1 - y) * norm.pdf(y, mean, 2), -30, 1, epsabs=0)[0]
    assert expected_improvement(np.array(mean), np.array(2.0), 1.0) == pytest.approx(expected, rel=1e-6, abs=0)
    assert compute_log_expected_improvement(np.array(mean), np.array(2.0), 1.0) == pytest.approx(np.log(expected))


def test_log_expected_improvement_is_accurate_where_the_improvement_underflows():
    means = np.logspace(2, 12, 200)
    assert not expected_improvement(means, 1.0, 0.0).any()
    values = compute_log_expected_improvement(means, 1.0, 0.0)
    np.testing.assert_allclose(values, norm.logpdf(means) - 2 * np.log(means), rtol=1e-6)


@pytest.mark.parametrize("mean", [-2.0, 0.3, 40.0, 1e5])
def test_acquisition_derivatives_match_finite_differences(mean):
    _, mean_derivative, std_derivative = LogExpectedImprovement()(np.array(mean), np.array(0.5), 0.0)
    factors = np.array([1 - 1e-6, 1 + 1e-6])
    assert mean_derivative == pytest.approx(
        np.diff(compute_log_expected_improvement(mean * factors, 0.5, 0))[0] / (2e-6 * mean), 1e-4
    )
    assert std_derivative == pytest.approx(
        np.diff(compute_log_expected_improvement(mean, 0.5 * factors, 0))[0] / 1e-6, 1e-4
    )


def test_sampled_improvement_matches_the_formula_and_ranks_non_improving_points():
    means = np.array([-1.0, 1.0, 50.0, 60.0])
    values = log_mean_improvement(means + norm.ppf(np.linspace(0, 1, 20001)[1:-1, None]), 0.0)
    np.testing.assert_allclose(values[:2], compute_log_expected_improvement(means[:2], 1.0, 0.0), atol=0.01)
    assert values[1] > values[2] > values[3] > -np.inf


def test_candidate_search_converges_and_reaches_bounds():
    rng, target = np.random.default_rng(0), np.array([0.3, 0.8, -1.0])
    starts = rng.random((5, 3))
    points, scores = evolve(lambda X: -((X - target) ** 2).sum(axis=1), starts, starts, 10, 60, rng)
    assert points[scores.argmax()] == pytest.approx([0.3, 0.8, 0.0], abs=0.02)
    assert best_new(points, scores, evaluated_points=points[[scores.argmax()]]) != scores.argmax()


def test_a_training_set_keeps_the_best_and_the_newest():
    values = np.random.default_rng(0).random((500, 1))
    rows = training_rows(values, 40, np.random.default_rng(0))
    assert len(set(rows)) == 40
    assert {*np.argsort(values[:, 0])[:20], *range(490, 500)} <= set(rows)


def test_surrogates_learn_each_new_point_but_stay_bounded():
    rng = np.random.default_rng(0)
    X = rng.random((150, 2))
    Y = np.sin(6 * X[:, :1]) * X[:, 1:]
    surrogates = Surrogates([unit_cube_gp(2)], rng, window=30, growth=0.5)
    for count in range(20, 150, 3):
        surrogates.update(X[:count], Y[:count])
        assert surrogates.predict(X[count - 3 : count])[0] == pytest.approx(Y[count - 3 : count], abs=0.01)
        assert len(surrogates.models[0]._Z) <= 45


@pytest.mark.parametrize("algorithm", [GpEi, GpUcb])
def test_one_objective_search_beats_random_on_rosenbrock(algorithm):
    def measure_median_best(cls):
        return np.median([cls(30, 5, [[-2] * 5, [2] * 5], seed=seed)(rosen).F[0, 0] for seed in range(5)])

    assert measure_median_best(algorithm) < measure_median_best(RandomSearch) / 3


def test_single_objective_search_rejects_multiple_objectives():
    with pytest.raises(ValueError, match="one objective, but func returns 2"):
        GpEi(9, 2, [[0, 0], [1, 1]])(lambda x: x)
