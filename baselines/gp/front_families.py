"""Two model families for normalised objectives: one for separable variables, one for interacting variables.

Each `update_models` takes all (n, dim) points, their (n, m) values, the front's values, and the penalised values.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..contract.archive import Archive
from ..models.training_set import training_rows
from .newton import compute_newton_steps
from .quadratic import QuadraticGP
from .spectral import SpectralGP
from .surrogates import Surrogates

_POWERS = (2.0, 1.0, 0.5)  # the norms whose unit spheres are a concave, a linear and a convex front
_DAMPINGS = np.array([1.0, 4.0, 20.0])
_QUADRATIC_WINDOW = 200  # these models are rebuilt for every batch


class SpectralFamily:
    """One `SpectralGP` per objective and one for the radius, a norm of the normalised objectives.

    Objectives vary far more along the front than towards it, so their separate prediction errors mask convergence. The
    radius is nearly constant along the front, and so measures convergence alone.
    """

    def __init__(self, archive: Archive, rng: np.random.Generator, window: int, iterations: int) -> None:
        *self._models, self._radius_model = (
            SpectralGP(len(archive.kinds), iterations) for _ in range(archive.objectives + 1)
        )
        self._objectives, self._radii = (
            Surrogates(models, rng, window, growth=0.25) for models in (self._models, [self._radius_model])
        )
        self._radial_win_rate = 0.5  # moving average of how often the radius model beat the objective models

    def update_models(
        self, X: np.ndarray, values: np.ndarray, front: np.ndarray, ranking_values: np.ndarray, is_selected: bool
    ) -> None:
        """Update the models with the points `X`, their `values`, the `front` values and the `ranking_values`.

        Unless `is_selected`, skip the radius model and tune less often.
        """
        self._objectives.growth = 0.25 if is_selected else 0.8
        self._objectives.update(X, values, ranking_values)
        if is_selected:
            self._power = _POWERS[0]
            if len(front) > 3 * front.shape[1]:
                self._power = min(_POWERS, key=lambda power: _compute_quartile_ratio(_compute_radii(front, power)))
            self._radii.update(X, _compute_radii(values, self._power)[:, None], ranking_values)

    def draw_predictor(self, rng: np.random.Generator) -> Callable[[np.ndarray, float], np.ndarray]:
        return (
            self._predict_from_radius
            if rng.random() < np.clip(self._radial_win_rate, 0.15, 0.85)
            else self.predict_objectives
        )

    def predict_objectives(self, points: np.ndarray, optimism: float) -> np.ndarray:
        return _predict_lower_bounds(self._models, points, optimism)

    def _predict_from_radius(self, points: np.ndarray, optimism: float) -> np.ndarray:
        """Return predictions at `points`: the means' direction, scaled to the radius's lower confidence bound.

        The bound is `optimism` standard deviations below the mean radius.
        """
        values, (mean, std) = self.predict_objectives(points, 0.0), self._radius_model.predict(points)
        scale = np.maximum(mean - optimism * std, 0) / _compute_radii(values, self._power)
        return np.minimum(values, 0) + np.maximum(values, 0) * scale[:, None]

    def update_win_rate(self, points: np.ndarray, values: np.ndarray) -> None:
        """Update the radius model's win rate on `points` and `values`, which must not yet be in the training set."""
        actual = _compute_radii(values, self._power)
        radius_model_error = np.abs(self._radius_model.predict_mean(points) - actual)
        objective_model_error = np.abs(_compute_radii(self.predict_objectives(points, 0.0), self._power) - actual)
        self._radial_win_rate += 0.15 * (np.mean(radius_model_error < objective_model_error) - self._radial_win_rate)


class QuadraticFamily:
    """One `QuadraticGP` per objective, whose error tolerance at a point grows with the distance from the front."""

    def __init__(self, archive: Archive, rng: np.random.Generator, window: int, noisy: bool) -> None:
        self._models = [QuadraticGP(len(archive.kinds), noisy, stiffness=2.5) for _ in range(archive.objectives)]
        self._rng, self._window = rng, min(window, _QUADRATIC_WINDOW)
        self._choice_mask = np.array(archive.kinds) == "choice"
        self._rows, self._count = np.empty(0, dtype=int), 0

    def update_models(self, X: np.ndarray, values: np.ndarray, front: np.ndarray, ranking_values: np.ndarray) -> None:
        rows = np.append(self._rows, np.arange(self._count, len(X)))
        self._rows, self._count = rows[training_rows(ranking_values[rows], self._window, self._rng)], len(X)
        X, values = X[self._rows], values[self._rows]
        front_distance = np.min(
            [column[:, None] - best for column, best in zip(values.T, front.T, strict=True)], axis=0
        )
        front_distance = front_distance.max(axis=1).clip(0)
        for model, y in zip(self._models, values.T, strict=True):
            model.fit(X, y, int(y.argmin()), front_distance + np.maximum(y - 1, 0), steps=1)

    def predict_objectives(self, points: np.ndarray, optimism: float) -> np.ndarray:
        # A quadratic model's variance grows quickly away from the data, so a smaller multiplier suffices.
        return _predict_lower_bounds(self._models, points, 0.6 * optimism)

    def propose_newton_steps(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return Newton steps from a sample of `parents`, each on a random weighted sum of the objectives."""
        points = parents[rng.integers(len(parents), size=12)]
        weights = rng.dirichlet(np.full(len(self._models), 0.5), len(points)) + 1e-3
        terms = zip(*(model.compute_derivatives(points) for model in self._models), strict=True)
        gradients, hessians = (np.einsum("qm,mq...->q...", weights, np.array(term)) for term in terms)
        scaled_weights = weights * [model.unit for model in self._models]
        regions = np.einsum(
            "qm,mij->qij", scaled_weights / scaled_weights.sum(axis=1)[:, None], [m.region_matrix for m in self._models]
        )
        return compute_newton_steps(points, gradients, hessians, regions, _DAMPINGS, self._choice_mask).reshape(
            -1, points.shape[1]
        )


def _predict_lower_bounds(
    models: Sequence[SpectralGP | QuadraticGP], points: np.ndarray, optimism: float
) -> np.ndarray:
    """Return the (q, m) predictions of `models` at `points`, each `optimism` standard deviations below its mean."""
    if not optimism:
        return np.column_stack([model.predict_mean(points) for model in models])
    return np.column_stack([mean - optimism * std for mean, std in (model.predict(points) for model in models)])


def _compute_radii(values: np.ndarray, power: float) -> np.ndarray:
    return np.linalg.norm(np.maximum(values, 1e-9), power, axis=1)


def _compute_quartile_ratio(radii: np.ndarray) -> float:
    low, high = np.quantile(radii, [0.25, 0.75])
    return float(high / low)
