import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import approx_fprime, rosen
from seed_statistics import compute_seed_median

from baselines import GpHybrid
from baselines.gp.newton import compute_newton_steps
from baselines.gp.quadratic import QuadraticGP

TRANSFORM = np.linalg.qr(np.random.default_rng(0).standard_normal((4, 4)))[0] * np.logspace(0, 3, 4)


def evaluate_valley(x):
    return (((x - 0.37) @ TRANSFORM) ** 2).sum(axis=-1)


def collect_points(func, budget, dim=4, seed=0):
    points = []
    GpHybrid(budget, dim, [[0] * dim, [1] * dim], seed=seed)(lambda x: points.append(x) or func(x))
    return np.array(points)


@pytest.fixture
def fitted_model():
    X = np.random.default_rng(0).random((31, 3))
    y = np.sin(4 * X[:, 0] * X[:, 1]) + 3 * X[:, 2] ** 2
    return QuadraticGP(3, noisy=True).fit(X, y, 0, np.abs(y - y[0]), steps=2), X, y


def test_the_likelihood_gradients_match_differences(fitted_model, monkeypatch):
    model, X, y = fitted_model
    monkeypatch.setattr(
        "baselines.gp.quadratic._compute_typical_size", lambda sizes: 1.0
    )  # the gradients hold the scale fixed
    data = (X - X[0], y - y[0], (y - y[0]) ** 2)
    theta, metric, axes = model.theta, model.metric, model._log_axes

    def compute_loss(change):
        theta_gradient, metric_gradient, axes_gradient = np.split(change, [7, 16])
        model.theta, model._log_axes = theta + theta_gradient, axes + axes_gradient
        model.metric = np.exp(axes_gradient)[:, None] * metric @ expm(metric_gradient.reshape(3, 3))
        model._condition_on(*data)
        return len(y) / 2 * np.log(model._variance) + np.log(model._factor.diagonal()).sum()

    numeric = approx_fprime(np.zeros(19), compute_loss, 1e-5)
    compute_loss(np.zeros(19))
    np.testing.assert_allclose(np.concatenate(model._compute_gradients(data[2]), axis=None), numeric, atol=2e-3)


def test_the_derivatives_of_the_mean_match_differences(fitted_model):
    model, point = fitted_model[0], np.array([0.2, 0.5, 0.7])
    gradient, hessian = model.compute_derivatives(point[None])
    np.testing.assert_allclose(
        gradient[0], approx_fprime(point, lambda x: model.predict_mean(x[None])[0], 1e-6), atol=1e-4
    )
    np.testing.assert_allclose(
        hessian[0], approx_fprime(point, lambda x: model.compute_derivatives(x[None])[0][0]), atol=1e-3
    )


def test_newton_steps_descend_within_their_region_and_preserve_fixed_variables():
    rng, dampings = np.random.default_rng(0), np.array([1.0, 3.0])
    points, gradients = rng.uniform(0.3, 0.7, (50, 4)), rng.standard_normal((50, 4))
    points[:, 1], gradients[:, 1] = 0.0, 1.0
    roots, halves = rng.standard_normal((2, 50, 4, 4))
    regions, hessians = 100 * (roots @ roots.mT + np.eye(4)), 10 * (halves + halves.mT)
    steps = compute_newton_steps(points, gradients, hessians, regions, dampings, np.arange(4) == 0) - points[:, None]
    assert not steps[:, :, :2].any()
    assert (np.einsum("qki,qij,qkj->qk", steps, regions, steps) <= 1.0001 / dampings**2).all()
    assert (((gradients[:, None] + steps @ hessians / 2) * steps).sum(axis=2) < 0).all()


def test_gp_hybrid_solves_a_rotated_quadratic_with_condition_number_1e6():
    assert (
        compute_seed_median(lambda seed: evaluate_valley(collect_points(evaluate_valley, 80, seed=seed)).min()) < 1e-6
    )


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="Of seeds 0 to 9, only seed 0 reaches 1e-4.")
def test_gp_hybrid_solves_rosenbrock():
    def measure_best_value(seed):
        return rosen(4 * collect_points(lambda x: rosen(4 * x - 2), 90, dim=2, seed=seed).T - 2).min()

    assert compute_seed_median(measure_best_value) < 1e-4


def test_points_are_invariant_to_objective_offset_and_scale():
    def evaluate_rounded_rosenbrock(x):
        return np.round(64 * rosen(4 * x - 2)) / 64  # so that the change of unit is exact

    np.testing.assert_allclose(
        collect_points(evaluate_rounded_rosenbrock, 25),
        collect_points(lambda x: 2.0**-30 * (evaluate_rounded_rosenbrock(x) + 4096), 25),
        atol=1e-9,
    )


def test_gp_hybrid_restarts_after_convergence():
    def measure_distances(seed):
        points = collect_points(lambda x: ((x - 0.3) ** 2).sum(), 120, dim=2, seed=seed)
        distance = np.linalg.norm(points - 0.3, axis=1)
        return distance[:50].min(), distance[75:].max()

    min_early_distance, max_late_distance = compute_seed_median(measure_distances)
    assert min_early_distance < 1e-6
    assert max_late_distance > 0.1


@pytest.mark.filterwarnings("error")
def test_large_penalty_does_not_prevent_convergence():
    def measure_error(seed):
        points = collect_points(lambda x: 1e300 if x[0] > 0.6 else ((x - 0.3) ** 2).sum(), 60, dim=2, seed=seed)
        return np.abs(points - 0.3).max(axis=1).min()

    assert compute_seed_median(measure_error) < 1e-2
