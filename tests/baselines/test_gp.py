import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from baselines.gp.matern import SMOOTHNESSES, compute_negative_log_likelihood
from baselines.gp.process import GaussianProcess

parametrize_kernels = pytest.mark.parametrize("nu", SMOOTHNESSES)


def sample_data(n=40, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return X, 7 + np.sin(5 * X[:, 0]) + X[:, 1] ** 2 + 0.05 * rng.normal(size=n)


def build_reference_model(nu, noise=True, **options):
    kernel = Matern(np.ones(3), nu=nu) * ConstantKernel()
    return GaussianProcessRegressor(kernel + WhiteKernel(0.1) if noise else kernel, **options)


@parametrize_kernels
@pytest.mark.parametrize("noise", [True, False])
def test_likelihood_and_gradient_match_scikit_learn(nu, noise):
    X, y = sample_data()
    theta = np.log([0.3, 0.8, 2.0, 1.7, 0.02][: 4 + noise])
    reference_model = build_reference_model(nu, noise, alpha=1e-4, optimizer=None).fit(X, y)
    expected, expected_gradient = reference_model.log_marginal_likelihood(theta, eval_gradient=True)
    value, gradient = compute_negative_log_likelihood(theta, X, y, nu, 1e-4, False)
    assert -value == pytest.approx(expected)
    np.testing.assert_allclose(-gradient, expected_gradient, rtol=1e-6)


def test_gradient_with_a_prior_and_a_fitted_mean_matches_differences():
    X, y = sample_data()
    gp = GaussianProcess(3, noise=0.1, fit_mean=True, length_scale_prior=(0.5, 0.7))
    numeric = approx_fprime(gp.theta, lambda theta: gp._compute_loss(theta, X, y)[0], 1e-6)
    np.testing.assert_allclose(gp._compute_loss(gp.theta, X, y)[1], numeric, rtol=1e-3)


@parametrize_kernels
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_fitted_predictions_match_scikit_learn(nu):
    (X, y), (queries, _) = sample_data(), sample_data(seed=1)
    expected = build_reference_model(nu, normalize_y=True).fit(X, y).predict(queries, return_std=True)
    gp = GaussianProcess(3, nu=nu, noise=0.1).fit(X, y)
    np.testing.assert_allclose(gp.predict(queries, with_noise=True), expected, atol=1e-3)
    np.testing.assert_allclose(gp.predict_mean(queries), expected[0], atol=1e-3)


@parametrize_kernels
def test_extend_matches_conditioning_on_all_points(nu):
    (X, y), (queries, _) = sample_data(), sample_data(seed=1)
    gp = GaussianProcess(3, nu=nu, noise=0.01, fit_mean=True).condition_on(X[:30], 2 * y[:30])
    extended = gp.extend(X[:31], y[:31]).extend(X, y).predict(queries)
    np.testing.assert_allclose(extended, gp.condition_on(X, y).predict(queries), rtol=1e-6)


@parametrize_kernels
def test_prediction_gradients_match_differences(nu):
    gp = GaussianProcess(3, nu=nu, noise=0.01).fit(*sample_data())
    x = np.array([0.3, 0.6, 0.2])
    mean, std, *gradients = gp.predict_with_gradients(x[None])
    np.testing.assert_allclose((mean, std), gp.predict(x[None]), rtol=1e-6)
    numeric = approx_fprime(x, lambda point: np.ravel(gp.predict(point[None])), 1e-6)
    np.testing.assert_allclose(np.vstack(gradients), numeric, atol=1e-3)


def test_a_fitted_mean_counts_a_cluster_once():
    X, y = np.array([[0.0]] * 9 + [[50.0]]), np.array([0.0] * 9 + [1.0])
    far = np.array([[500.0]])
    assert GaussianProcess(1, noise=1e-5, fit_mean=True).condition_on(X, y).predict_mean(far) == pytest.approx(
        0.5, abs=1e-3
    )
    assert GaussianProcess(1, noise=1e-5).condition_on(X, y).predict_mean(far) == pytest.approx(0.1)


def test_length_scales_stay_within_bounds():
    gp = GaussianProcess(3, length_scale_bounds=(0.5, 2.0), noise=0.1).fit(*sample_data())
    assert gp.length_scales.min() >= 0.5 - 1e-9
    assert gp.length_scales[2] == pytest.approx(2.0)


def test_restarts_improve_on_a_start_with_zero_gradient():
    options = {"length_scale": 1e-3, "length_scale_bounds": (1e-3, 10.0)}
    single_start_likelihood = GaussianProcess(3, **options).tune_hyperparameters(*sample_data())
    assert (
        GaussianProcess(3, restarts=8, rng=np.random.default_rng(0), **options).tune_hyperparameters(*sample_data())
        > single_start_likelihood + 10
    )


def test_only_a_warm_start_continues_from_the_last_fit():
    warm, cold = (GaussianProcess(3, noise=0.1, max_iterations=2, warm_start=flag) for flag in (True, False))
    assert (
        cold.tune_hyperparameters(*sample_data())
        == cold.tune_hyperparameters(*sample_data())
        == warm.tune_hyperparameters(*sample_data())
        < warm.tune_hyperparameters(*sample_data())
    )


@parametrize_kernels
@pytest.mark.parametrize("targets", [np.full(20, 0.1), np.arange(20.0) * 1e9])
def test_duplicate_inputs_give_finite_predictions(nu, targets):
    X = np.tile(sample_data(5)[0], (4, 1))
    gp = GaussianProcess(3, nu=nu).fit(X[:15], targets[:15]).extend(X, targets)
    assert np.isfinite(gp.predict(X)).all()


def test_invalid_input_raises_a_specific_error():
    with pytest.raises(ValueError, match="nu must be one of"):
        GaussianProcess(3, nu=2.0)
    with pytest.raises(ValueError, match="finite targets"):
        GaussianProcess(1).fit(np.zeros((2, 1)), np.array([1.0, np.nan]))


def test_repeated_extension_by_close_points_stays_accurate():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.random((20, 2)), 0.5 + 1e-3 * rng.random((100, 2))])
    y = (X**2).sum(axis=1)
    model = GaussianProcess(2, length_scale=30.0, jitter=1e-14).condition_on(X[:20], y[:20])
    for count in range(21, len(X) + 1):
        model.extend(X[:count], y[:count])
    np.testing.assert_allclose(model.predict_mean(X), y, atol=1e-3)
