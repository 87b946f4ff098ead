"""IOC-SAMO-COBRA (de Winter et al., 2024) for problems whose objectives and constraints are all expensive."""

import numpy as np
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts
from .gp.matern import distances
from .models.cobra_infill import Infill
from .models.cobra_model import CobraModel
from .operators.candidate_search import breed
from .operators.designs import halton
from .operators.hypervolume_gain import UpperBounds

SPACE = {"batch": (1, 10), "generations": (2, 40, "log"), "offspring": (30, 300), "window": (100, 600)}

MAX_STALLED_BATCHES = 3  # batches without a hypervolume gain before an exploratory batch
SURVIVOR_COUNT, PARENT_COUNT = 40, 8
# Score ranges, in descending order: gains, penalties down to `_DOMINATED`, infeasible points, duplicates.
_DOMINATED, _DUPLICATE = -1e9, -np.inf


class SamoCobra(Algorithm):
    """RBF search that selects one of 12 interpolants per output and maximises a batch's feasible hypervolume gain.

    Args:
        generations, offspring: The size of each batch's search. By default it is longer under constraints, whose
            boundaries it has to follow.
        window: The maximum number of training points of a model.
    """

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        batch: int = 5,
        generations: int | None = None,
        offspring: int = 60,
        window: int = 250,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(batch=batch, offspring=offspring, window=window)
        if generations is not None:
            require_counts(generations=generations)
        self.batch, self.generations, self.offspring, self.window = batch, generations, offspring, window

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(halton(max(self.batch, self.dim + 1), self.dim, rng))
        model, corners = CobraModel(archive, self.window, rng), UpperBounds.empty(archive.objectives)
        survivors, first_new_row, stalled_count = np.empty((0, self.dim)), 0, 0
        while archive.remaining:
            front = archive.front()
            if archive.objectives <= 3:
                for value in archive.F[front[(front >= first_new_row) & archive.feasible[front]]]:
                    corners.add(value)
            model.update()
            explore, first_new_row = stalled_count >= MAX_STALLED_BATCHES, len(archive)
            pool = _Pool(
                archive, model, Infill(archive, corners, rng), explore, self._compute_min_distance(archive, rng)
            )
            archive.evaluate(self._propose_batch(archive, pool, survivors, rng))
            survivors = pool.points[:SURVIVOR_COUNT]
            # Hypervolume has grown exactly when a new point has joined the front.
            stalled_count = 0 if explore or archive.front()[-1] >= first_new_row else stalled_count + 1

    def _compute_min_distance(self, archive: Archive, rng: np.random.Generator) -> float:
        """Return the minimum unit-cube distance required between the next batch and the points in `archive`."""
        if not archive.feasible.any() and rng.random() < 0.5:
            # The smallest violation may be a local minimum, which the models would never leave.
            return np.median(distances(rng.random((20, self.dim)), archive.X).min(axis=1)) * rng.uniform(0.2, 1)
        # d/10,000 in [−1, 1], capped so that the entire budget fits on one axis.
        return min(self.dim / 20_000, 0.25 / self.budget ** (1 / self.dim))

    def _propose_batch(
        self, archive: Archive, pool: "_Pool", survivors: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return a batch selected sequentially while `pool` evolves, seeded with the previous batch's `survivors`."""
        size, front = min(self.batch, archive.remaining), archive.X[archive.front()]
        generations = self.generations or (30 if archive.constraints else 5)
        pool.add_candidates(
            np.vstack([survivors, breed(front, front, self.offspring, rng), rng.random((2 * size, self.dim))])
        )
        batch = []
        for index in range(size):
            for _ in range(generations // size + (index < generations % size)):
                parents = pool.points[:PARENT_COUNT]
                mates = np.vstack([parents, front[rng.integers(len(front), size=len(parents))]])
                pool.add_candidates(breed(parents, mates, self.offspring, rng))
            batch.append(pool.select_best_candidate())
        return np.array(batch)


class _Pool:
    """The best candidates for the next selection, in descending order of score."""

    def __init__(
        self, archive: Archive, model: CobraModel, infill: Infill, optimistic: bool, min_distance: float
    ) -> None:
        self._archive, self._model, self._infill, self._optimistic = archive, model, infill, optimistic
        self._excluded_points, self._min_distance, dim = archive.X, min_distance, archive.X.shape[1]
        self.points, self._values, self._scores = np.empty((0, dim)), np.empty((0, archive.objectives)), np.empty(0)

    def add_candidates(self, points: np.ndarray) -> None:
        archive = self._archive
        points = archive.snap(points)
        values, violation = self._model.predict(points, self._optimistic)
        neighbour_distances = distances(points, self._excluded_points)
        if archive.failures:  # predict failure if the nearest evaluated neighbour failed
            violation += archive.failed[neighbour_distances[:, : len(archive)].argmin(axis=1)]
        scores = np.maximum(-self._infill.penalties(values), _DOMINATED, dtype=float)
        scores = np.where(violation > 0, _DOMINATED * (1 + violation), scores)
        scores[neighbour_distances.min(axis=1) < self._min_distance] = _DUPLICATE
        nondominated_mask = scores == 0
        scores[nondominated_mask] = self._infill.gains(values[nondominated_mask])
        self.points, self._values = np.vstack([self.points, points]), np.vstack([self._values, values])
        self._scores = np.append(self._scores, scores)
        self._retain_best_candidates()

    def select_best_candidate(self) -> np.ndarray:
        """Return the best candidate, add its prediction to the front, and rescore the other candidates."""
        point, has_gain = self.points[0], self._scores[0] > 0
        self._excluded_points = np.vstack([self._excluded_points, point])
        self._scores[np.linalg.norm(self.points - point, axis=1) < self._min_distance] = _DUPLICATE
        if has_gain:
            self._infill.add(self._values[0])
            gain_mask = self._scores > 0
            self._scores[gain_mask] = self._infill.gains(self._values[gain_mask])
        self._retain_best_candidates()
        return point

    def _retain_best_candidates(self) -> None:
        retained_indices = np.argsort(-self._scores)[: 2 * SURVIVOR_COUNT]
        self.points, self._values, self._scores = (
            self.points[retained_indices],
            self._values[retained_indices],
            self._scores[retained_indices],
        )
