import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from seed_statistics import compute_seed_median

from baselines import GpHvi
from baselines.contract.archive import Archive
from baselines.gp.front_model import FrontModel
from baselines.gp.process import GaussianProcess
from baselines.gp.spectral import SpectralGP
from baselines.operators.hypervolume_gain import BoxGain, RayGain, UpperBounds


def compute_exact_gains(front, values, reference):
    initial_hypervolume = moocore.hypervolume(front, ref=reference)
    return np.array(
        [moocore.hypervolume(np.vstack([front, value]), ref=reference) - initial_hypervolume for value in values]
    )


def build_box_gain(front, reference):
    corners = UpperBounds.empty(len(reference))
    for value in front:
        corners.add(value)
    return BoxGain(corners.defining, reference, np.random.default_rng(0))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(objectives=st.integers(2, 3), count=st.integers(2, 30), levels=st.sampled_from([4, 10**6]), seed=st.integers(0))
def test_box_gain_is_exact_even_with_ties(objectives, count, levels, seed):
    rng, reference = np.random.default_rng(seed), np.full(objectives, 0.9)
    front, values = (
        rng.integers(levels, size=(count, objectives)) / (levels - 1),
        rng.uniform(-0.2, 1, (20, objectives)),
    )
    gain = build_box_gain(front[:-1], reference)
    gain.add(front[-1])
    np.testing.assert_allclose(np.maximum(gain(values), 0), compute_exact_gains(front, values, reference), atol=1e-6)


def test_ray_gain_is_proportional_to_the_exact_gain():
    rng, reference = np.random.default_rng(0), np.full(4, 1.2)
    front, values = rng.dirichlet(np.ones(4), 12), 0.6 * rng.dirichlet(np.ones(4), 40)
    gain = RayGain(front[:-1], reference, rng)
    gain.add(front[-1])
    assert np.corrcoef(gain(values), compute_exact_gains(front, values, reference))[0, 1] > 0.9


@pytest.mark.parametrize("build_gain", [build_box_gain, lambda *args: RayGain(*args, np.random.default_rng(0))])
def test_dominated_points_are_ranked_by_distance_from_the_front(build_gain):
    near, far = build_gain(np.array([[0.0, 1.0], [0.4, 0.4], [1.0, 0.0]]), np.full(2, 1.5))(
        np.array([[0.5] * 2, [0.7] * 2])
    )
    assert far < near < 0


def test_the_tied_gradient_matches_differences():
    rng = np.random.default_rng(0)
    model, X = SpectralGP(2), rng.random((25, 2))
    data = (model.compute_features(X), np.sin(9 * X[:, 0]) + X[:, 1])
    parameters = model.parameters + rng.normal(0, 0.3, len(model.parameters))
    numeric = approx_fprime(parameters, lambda p: model.compute_tied_loss(p, *data)[0], 1e-6)
    np.testing.assert_allclose(model.compute_tied_loss(parameters, *data)[1], numeric, atol=2e-3)


def test_cosine_features_fit_high_frequencies_better_than_the_matern_kernel():
    def measure_error_ratio(seed):
        X = np.random.default_rng(seed).random((250, 4))
        y = (np.cos(23 * X + 1) + 4 * (X - 0.3) ** 2).sum(axis=1)
        spectral_error, matern_error = (
            np.std(model.fit(X[:150], y[:150]).predict_mean(X[150:]) - y[150:])
            for model in (SpectralGP(4), GaussianProcess(4, noise=0.1))
        )
        return spectral_error / matern_error

    assert compute_seed_median(measure_error_ratio) < 1 / 3


def evaluate_arc(x):
    """Return two objectives of `x` on a quarter circle, of radius 1 where all but the first variable are 0.3."""
    angle = x[0] * np.pi / 2
    return (1 + ((x[1:] - 0.3) ** 2).sum()) * np.array([np.sin(angle), np.cos(angle)])


def test_normalisation_saturates_outliers_and_is_linear_on_the_front():
    archive = Archive(lambda x: evaluate_arc(x) + 1e9 * (x[1] > 0.9), 40, np.array([[0.0] * 2, [1.0] * 2]))
    rng = np.random.default_rng(0)
    archive.evaluate(rng.random((40, 2)))
    model = FrontModel(archive, rng, window=100, iterations=2, noisy=False)
    model.update()
    front = archive.F[archive.front()]
    np.testing.assert_allclose(model.normalised(front), (front - front.min(axis=0)) / np.ptp(front, axis=0))
    assert archive.F.max() > 1e9
    assert model.normalised(archive.F).max() < 100


def measure_median_hypervolume(func, reference):
    return compute_seed_median(
        lambda seed: moocore.hypervolume(GpHvi(100, 5, [[0] * 5, [1] * 5], seed=seed)(func).F, ref=reference)
    )


def test_gp_hvi_finds_and_covers_a_front():
    assert measure_median_hypervolume(evaluate_arc, [1.1, 1.1]) > 0.9 * (1.21 - np.pi / 4)


def test_gp_hvi_covers_the_front_of_rotated_ill_conditioned_quadratics():
    rng = np.random.default_rng(0)
    transform = np.linalg.qr(rng.standard_normal((5, 5)))[0] * np.logspace(0, 2, 5)
    ends = rng.uniform(0.2, 0.8, (2, 5))

    def evaluate_valleys(x):  # the front is √f₁ + √f₂ = 1, which dominates 5/6 of the unit square
        return (((x - ends) @ transform) ** 2).sum(axis=1) / (((ends[0] - ends[1]) @ transform) ** 2).sum()

    assert measure_median_hypervolume(evaluate_valleys, [1, 1]) > 5 / 6 - 0.02
