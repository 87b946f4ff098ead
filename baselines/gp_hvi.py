"""Greedy hypervolume gain of optimistic predictions. docs/gp-algorithms.md gives the method and its figures."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts, require_within
from .gp.feasibility import Feasibility, discount
from .gp.front_model import FrontModel
from .gp.noise import detect_noise
from .models.training_set import training_rows
from .operators.candidate_search import best_new, evolve
from .operators.designs import latin_hypercube
from .operators.hypervolume_gain import BoxGain, Gain, RayGain, UpperBounds
from .operators.variation import sparse_mutation

SPACE = {
    "batch": (1, 8),
    "optimism": (0.3, 4.0, "log"),
    "exploration": (0.3, 0.95),
    "generations": (2, 12),
    "offspring": (24, 200, "log"),
    "iterations": (5, 40),
}

Predictor = Callable[[np.ndarray], np.ndarray]

_SHORTLIST_SIZE = 200
_RECENT_COUNT = 40
_RESAMPLED_FRACTION = 0.15


class GpHvi(Algorithm):
    """Gaussian-process search that evaluates the batch with the largest predicted hypervolume gain.

    Args:
        batch: Points evaluated between model updates.
        optimism: The typical number of standard deviations subtracted from each prediction while exploring.
        exploration: The fraction of the budget spent exploring; the remainder refines the front.
        generations, offspring: The size of each batch's candidate search.
        iterations: Steps of each hyperparameter fit.
        window: The maximum number of training points when a model is refitted.
    """

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        batch: int = 4,
        optimism: float = 2.0,
        exploration: float = 0.7,
        generations: int = 6,
        offspring: int = 48,
        iterations: int = 20,
        window: int = 400,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(batch=batch, generations=generations, iterations=iterations)
        require_counts(10, offspring=offspring, window=window)
        require_within(0, 100, optimism=optimism)
        require_within(0, 1, exploration=exploration)
        self.batch, self.optimism, self.exploration = batch, optimism, exploration
        self.generations, self.offspring, self.iterations, self.window = generations, offspring, iterations, window

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        # A high-dimensional design concentrates near the faces of the cube. Scale each point by a factor from 0.3 to
        # 1.1 to cover the interior too; points outside the cube are clipped onto its faces.
        size = max(2, min(max(self.dim + 3, 12), self.budget // 3))
        archive.evaluate(0.5 + np.linspace(0.3, 1.1, size)[:, None] * (latin_hypercube(size, self.dim, rng) - 0.5))
        while archive.remaining and len(archive) - archive.failures < 2:
            archive.evaluate(rng.random(self.dim))  # a model needs two successful evaluations
        if not archive.remaining:
            return
        model = FrontModel(archive, rng, self.window, self.iterations, detect_noise(archive))
        feasibility = Feasibility(archive, rng, self.window)
        corners, processed_count = UpperBounds.empty(archive.objectives), 0
        while archive.remaining:
            model.update()
            feasibility.update()
            # The user's reference point is unknown: sample one between the front and the design's upper quartile.
            reference = 1 + 0.1 * (10 * np.maximum(model.normalised(model.poor), 1)) ** rng.random()
            gain: Gain
            if archive.objectives <= 3 and not model.noisy:
                for value in archive.F[processed_count:][archive.feasible[processed_count:]]:
                    corners.add(value)
                gain, processed_count = BoxGain(model.normalised(corners.defining), reference, rng), len(archive)
            else:
                gain = RayGain(model.front_values[archive.feasible[model.front]], reference, rng)
            exploring = len(archive) < self.exploration * self.budget
            predictor = self._sample_predictor(archive, model, exploring, rng)
            points = self._select_batch(archive, model, feasibility, predictor, gain, rng)
            if exploring and rng.random() < len(points) / 4:
                # An overconfident model never samples where it is wrong, so randomise some coordinates.
                resampled_mask = rng.random(self.dim) < _RESAMPLED_FRACTION
                resampled_mask[rng.integers(self.dim)] = True
                points[-1, resampled_mask] = rng.random(resampled_mask.sum())
            archive.evaluate(points)
            model.judge(len(points))

    def _sample_predictor(
        self, archive: Archive, model: FrontModel, exploring: bool, rng: np.random.Generator
    ) -> Predictor:
        """Return a predictor of normalised objectives for the next batch, drawn from `model` with `rng`."""
        optimism = self.optimism * rng.choice([0.5, 1.0, 1.5] if exploring else [0.0, 0.25])
        predict = model.draw_predictor(rng)
        # Objectives often have a hard lower bound, below which optimistic predictions give spurious gains. Most batches
        # therefore limit each objective's predicted decrease to its recent decrease.
        lower_bound = np.full(archive.objectives, -1e3)
        if rng.random() < 0.75 and len(model.front) > 1:
            lower_bound = -model.normalised(archive.penalised[: max(1, len(archive) - _RECENT_COUNT)].min(axis=0))
        # A model that fits fine structure as noise overestimates the front's values, and predicts no gain near it.
        sample = rng.permutation(len(model.front))[:24]
        bias = np.median(predict(archive.X[model.front[sample]], 0.0) - model.front_values[sample], axis=0)
        return lambda points: np.clip(predict(points, optimism) - bias, lower_bound, 1e3)

    def _select_batch(
        self,
        archive: Archive,
        model: FrontModel,
        feasibility: Feasibility,
        predictor: Predictor,
        gain: Gain,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Return a batch selected greedily by the `gain` of the values of `predictor`, weighted by `feasibility`.

        Each selected prediction is added to `gain`.
        """
        predictions, log_probabilities = [], []

        def compute_weighted_gain(values: np.ndarray, log_probability: np.ndarray) -> np.ndarray:
            return discount(gain(values), log_probability) if feasibility.active else gain(values)

        def score_points(points: np.ndarray) -> np.ndarray:
            predictions.append(predictor(archive.snap(points)))
            log_probabilities.append(feasibility.log_probability(points))
            return compute_weighted_gain(predictions[-1], log_probabilities[-1])

        parents = _select_parents(archive, model, gain, rng)
        newton_candidates = model.guesses(parents, rng)
        # Newton steps replace half of the generations, unless there are constraints.
        generations = (
            self.generations if newton_candidates is None or feasibility.active else (self.generations + 1) // 2
        )
        points, scores = evolve(score_points, parents, parents, generations, self.offspring, rng, newton_candidates)
        shortlist = np.argsort(-scores)[:_SHORTLIST_SIZE]
        points, selected_points = archive.snap(points[shortlist]), archive.X
        values, log_probability = np.vstack(predictions)[shortlist], np.concatenate(log_probabilities)[shortlist]
        # A small budget needs smaller batches, and the quadratic family's updates are cheap.
        batch = self.batch - self.batch // 4 if model.quadratic_leads else self.batch
        for _ in range(min(batch, archive.remaining, max(1, self.budget // 40))):
            gains = compute_weighted_gain(values, log_probability)
            index = best_new(points, gains, selected_points)
            # Without a gain, the best candidate nearly duplicates an evaluated point; a mutation is more informative.
            point = points[[index]] if gains[index] > 0 else sparse_mutation(points[[index]], rng)
            selected_points = np.vstack([selected_points, point])
            gain.add(values[index])
        return selected_points[len(archive) :]


def _select_parents(archive: Archive, model: FrontModel, gain: Gain, rng: np.random.Generator) -> np.ndarray:
    """Return the parent points: the front of `model`, with half of the weight on points beside its widest gaps."""
    front = model.front
    if len(front) < 8:
        return archive.X[np.r_[front, front, training_rows(archive.penalised, 16, rng)]]
    sample = rng.permutation(len(front))[:_SHORTLIST_SIZE]
    front, gap_gains = front[sample], gain(model.front_values[sample] - 1e-3)
    isolated_rows = front[np.argsort(-gap_gains)[: max(8, len(front) // 10)]]
    return archive.X[np.r_[front, np.resize(isolated_rows, len(front))]]
