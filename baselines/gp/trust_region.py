"""Local search for one objective, on a quadratic Gaussian process of the points nearest to the best."""

import numpy as np

from ..contract.archive import Archive
from ..operators.candidate_search import best_new
from .acquisition import compute_log_expected_improvement
from .feasibility import Feasibility
from .matern import distances
from .newton import compute_newton_steps
from .quadratic import QuadraticGP

_DAMPINGS = np.r_[1e-9, 2.0 ** np.arange(-8, 3)]
_MIN_RADIUS = 1e-7
_OFFSPRING = 40


class TrustRegion:
    """Local search that maximises expected improvement within `radius` of the best point, in the model's metric.

    It uses the archive's rows from index `first`, which must include a feasible point.
    """

    def __init__(
        self, archive: Archive, first: int, feasibility: Feasibility, noisy: bool, spacing: float, window: int
    ) -> None:
        self._archive, self._first_row, self._feasibility = archive, first, feasibility
        self._dim = dim = len(archive.kinds)
        self._noisy, self._spacing = noisy, spacing
        self._model = QuadraticGP(dim, noisy)
        # Use slightly more points than a quadratic has coefficients; under noise, average over the full window.
        self._neighbour_count = window if noisy else min(int(0.8 * ((dim + 1) * (dim + 2) / 2 + 6 * dim)), window)
        self._choice_mask = np.array(archive.kinds) == "choice"
        self._centre: int | None = None
        self._is_model_accurate = True
        self.radius = 0.2 * np.sqrt(dim)

    @property
    def converged(self) -> bool:
        return bool(self.radius < _MIN_RADIUS)

    def step(self, rng: np.random.Generator) -> None:
        """Evaluate one point, and update `radius` from the improvement and the prediction error."""
        archive, model = self._archive, self._model
        centre, training_points, best = self._fit_model()
        value = archive.evaluate(self._propose_point(centre, training_points, best, rng))[0, 0]
        predicted, length = model.predict_mean(archive.X[-1:])[0], self._compute_length(archive.X[-1] - centre)
        error = abs(value - predicted) / (abs(best - predicted) + 1e-300)
        self._is_model_accurate = error < 0.01 and length > self._spacing * self.radius
        if archive.feasible[-1] and value < best:
            self.radius *= 2 ** (1 / self._dim)
        elif error < 0.1:
            self.radius *= 0.7  # the model correctly predicted no improvement at this radius
        else:
            self.radius *= 0.5 ** (1 / self._dim)

    def _compute_length(self, offsets: np.ndarray) -> np.ndarray:
        return np.linalg.norm(offsets @ self._model.metric, axis=-1)

    def _fit_model(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Recentre on the best point and fit the model; return the centre, the training points and the best value."""
        archive, model = self._archive, self._model
        X, y = archive.X, archive.F[:, 0]
        rows = self._first_row + np.flatnonzero(~archive.failed[self._first_row :])
        candidate_rows = rows[archive.feasible[rows]]
        if self._noisy and self._centre is not None:
            candidate_rows = np.append(candidate_rows[-self._neighbour_count :], self._centre)
            centre = int(candidate_rows[model.predict_mean(X[candidate_rows]).argmin()])
        else:
            centre = int(candidate_rows[y[candidate_rows].argmin()])
        if self._centre is not None:
            self.radius = max(self.radius, 2 * self._compute_length(X[centre] - X[self._centre]))
        self._centre = centre
        rows = rows[rows != centre]
        rows = np.append(
            centre, rows[np.argsort(self._compute_length(X[rows] - X[centre]))[: self._neighbour_count - 1]]
        )
        model.fit(X[rows], y[rows], 0, np.abs(y[rows] - y[centre]), steps=2)
        self.radius = min(self.radius, 0.3 * np.linalg.norm(model.metric))
        self._feasibility.update()
        return X[centre], X[rows], model.predict_mean(X[[centre]])[0] if self._noisy else y[centre]

    def _propose_point(
        self, centre: np.ndarray, training_points: np.ndarray, best: float, rng: np.random.Generator
    ) -> np.ndarray:
        archive, model, radius = self._archive, self._model, self.radius
        # An overconfident model proposes ever shorter, uninformative steps. Enforce a minimum distance between points,
        # unless the last prediction was accurate or the budget is nearly exhausted.
        gap = 0.0 if self._is_model_accurate or archive.remaining <= 2 else self._spacing * radius
        neighbours = (training_points - centre) @ model.metric

        def project_to_region(points: np.ndarray) -> np.ndarray:
            offsets = (points - centre) * ~self._choice_mask
            offsets *= (radius / np.maximum(self._compute_length(offsets), radius))[:, None]
            return archive.snap((centre + offsets).clip(0, 1))

        def score_points(points: np.ndarray) -> np.ndarray:
            nearest_distance = distances((points - centre) @ model.metric, neighbours).min(axis=1)
            acquisition = compute_log_expected_improvement(
                *model.predict(points), best
            ) + self._feasibility.log_probability(points)
            return np.where(
                nearest_distance >= gap,
                acquisition,
                -1e300 * (1 - nearest_distance / np.maximum(radius, nearest_distance)),
            )

        def take_newton_steps(start: np.ndarray, max_length: float) -> np.ndarray:
            region = (model.metric @ model.metric.T / max_length**2)[None]
            steps = compute_newton_steps(
                start[None], *model.compute_derivatives(start[None]), region, _DAMPINGS, self._choice_mask
            )
            return project_to_region(steps[0])

        points = take_newton_steps(centre, radius)
        points = np.vstack([points, take_newton_steps(points[model.predict_mean(points).argmin()], radius / 2)])
        scores, step_scale = score_points(points), radius
        # Newton steps ignore constraints, so a constrained search needs more random generations.
        for _ in range(8 if self._feasibility.active else 3):
            parents = points[np.argsort(-scores)[:4]]
            lengths = step_scale / np.sqrt(self._dim) * 10 ** rng.uniform(-1.3, 0, (_OFFSPRING, 1))
            steps = (lengths * rng.standard_normal((_OFFSPRING, self._dim))) @ model.inverse_metric
            children = project_to_region(parents[rng.integers(len(parents), size=_OFFSPRING)] + steps)
            points, scores = np.vstack([points, children]), np.append(scores, score_points(children))
            step_scale = max(self._compute_length(points[scores.argmax()] - centre), 0.1 * radius)
        return points[best_new(points, scores, archive.X, gap=1e-12)]
