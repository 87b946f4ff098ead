"""qParEGO on the shared Gaussian process."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts, require_within
from .gp.acquisition import log_mean_improvement
from .gp.encoding import Encoding
from .gp.feasibility import Feasibility
from .gp.surrogates import Surrogates, unit_cube_gp
from .operators.candidate_search import best_new, breed
from .operators.scalarisations import ideal_and_span, random_weights, tchebycheff

SPACE = {"nu": [0.5, 1.5, 2.5], "rho": (0.001, 0.2, "log"), "generations": (1, 8), "offspring": (16, 256, "log")}

_SAMPLE_COUNT = 16
_PARENT_COUNT = 4
_OFFSET, _SIMPLEX_SCALE = 0.1, 1.4
_MAX_CACHED_CANDIDATES = 64


class QparegoFast(Algorithm):
    """qParEGO with one model per objective; each step maximises log EI of a random augmented Tchebycheff function."""

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        nu: float = 1.5,
        rho: float = 0.05,
        generations: int = 2,
        offspring: int = 32,
        window: int = 160,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(generations=generations)
        require_counts(10, offspring=offspring, window=window)
        require_within(0, 1, rho=rho)
        self.nu, self.rho, self.generations, self.offspring, self.window = nu, rho, generations, offspring, window

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(rng.random((max(2, min(2 * self.dim, self.budget // 2)), self.dim)))
        proposer = _Proposer(self, archive, rng)
        while archive.remaining:
            archive.evaluate(proposer.propose_point())


class _Proposer:
    """Point proposer that holds the models, and recent unselected candidates as starts for the next search."""

    def __init__(self, settings: QparegoFast, archive: Archive, rng: np.random.Generator) -> None:
        self._settings, self._archive, self._rng = settings, archive, rng
        self._encode, self._feasibility = Encoding(archive), Feasibility(archive, rng, settings.window)
        models = [unit_cube_gp(self._encode.columns, settings.nu) for _ in range(archive.objectives)]
        self._surrogates = Surrogates(models, rng, settings.window, growth=0.3, tuning_window=100)
        self._points, self._lower_bounds = np.empty((0, settings.dim)), np.empty((0, archive.objectives))

    def propose_point(self) -> np.ndarray:
        settings, archive, rng = self._settings, self._archive, self._rng
        self._feasibility.update()
        has_feasible_point = archive.feasible.any()  # until then, maximise only the probability of feasibility
        if has_feasible_point:
            rows = archive.worked
            self._surrogates.update(self._encode(archive.X[rows]), archive.F[rows], archive.penalised[rows])
        scalarise = self._sample_scalarisation()
        half = rng.standard_normal((_SAMPLE_COUNT // 2, 1, archive.objectives))
        normals = np.concatenate([half, -half])
        observed_costs, cached_order = scalarise(archive.penalised), np.argsort(scalarise(self._lower_bounds))
        elites = self._points[cached_order[:_PARENT_COUNT]]
        parents = np.concatenate([elites, archive.X[np.argsort(observed_costs)[:_PARENT_COUNT]]])
        for _ in range(settings.generations):
            donors = np.concatenate([parents, archive.X[rng.integers(len(archive), size=len(parents))]])
            # Clip onto the faces and corners, where model variance is highest and distant parts of the front may lie.
            uniform = rng.uniform(-0.5, 1.5, (settings.offspring // 8, settings.dim)).clip(0, 1)
            points = archive.snap(np.concatenate([elites, breed(parents, donors, settings.offspring, rng), uniform]))
            scores = self._feasibility.log_probability(points)
            if has_feasible_point:
                mean, std = self._surrogates.predict(self._encode(points))
                samples = (mean + std * normals).reshape(-1, archive.objectives)
                scores += log_mean_improvement(scalarise(samples).reshape(_SAMPLE_COUNT, -1), observed_costs.min())
            order = np.argsort(-scores)[:_PARENT_COUNT]
            elites = parents = points[order]
        best = best_new(points, scores, archive.X)
        if has_feasible_point:
            retained_indices, new_indices = (
                np.sort(cached_order[_PARENT_COUNT:])[-_MAX_CACHED_CANDIDATES:],
                order[order != best],
            )
            self._points = np.concatenate([self._points[retained_indices], points[new_indices]])
            self._lower_bounds = np.concatenate(
                [self._lower_bounds[retained_indices], mean[new_indices] - std[new_indices]]
            )
        return points[best]

    def _sample_scalarisation(self) -> Callable[[np.ndarray], np.ndarray]:
        """Return a randomly weighted scalarisation function from (n, m) objective values to (n,) scalars."""
        archive = self._archive
        ideal, span = ideal_and_span(archive.F)
        # Weight the front's extent most: on the scale of all values, outliers compress the front into one direction.
        span = 0.8 * (archive.F[archive.front()].max(axis=0) - ideal) + 0.2 * span
        # With the origin at the ideal point, a point that attains it could only be improved in all objectives at once,
        # and the search would stall. The origin is therefore offset beyond the ideal point.
        origin, centre = ideal - _OFFSET * span, 1 / archive.objectives
        # Sample the target direction from a simplex that extends beyond the front, so that its extremes are covered.
        target = centre + _SIMPLEX_SCALE * (random_weights(1, archive.objectives, self._rng) - centre)
        weights = 1 / np.maximum(target + _OFFSET, 0.01)
        weights /= weights.sum()
        return lambda values: tchebycheff((values - origin) / span, weights, self._settings.rho)[0]
