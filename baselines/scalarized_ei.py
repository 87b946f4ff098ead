"""Improved-Scalarized-EI (Laskaris et al., algorithm 1): expected improvement of a weighted sum, maximised by a GA."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts, require_within
from .gp.acquisition import expected_improvement
from .gp.feasibility import Feasibility
from .gp.objective_models import ObjectiveModels
from .gp.process import GaussianProcess
from .operators.designs import sobol, sobol_weights
from .operators.scalarisations import normalise
from .operators.variation import gaussian_mutation, sbx, tournament

SPACE = {
    "window": (50, 200),
    "restarts": (0, 3),
    "population": (20, 120),
    "generations": (10, 50),
    "mutation": (0.05, 0.5),
    "crossover": (0.5, 1.0),
    "weights": (10, 100),
}
# The hyperparameters that the language model generated. The constructor's defaults are the paper's tuned values.
UNTUNED = {
    "window": 100,
    "restarts": 0,
    "population": 50,
    "generations": 25,
    "mutation": 0.1,
    "crossover": 0.9,
    "weights": 50,
}


class ScalarizedEi(Algorithm):
    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        window: int = 91,
        restarts: int = 1,
        population: int = 85,
        generations: int = 39,
        mutation: float = 0.4022,
        crossover: float = 0.8070,
        weights: int = 48,
        cold_every: int = 20,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(window=window, generations=generations, weights=weights, cold_every=cold_every)
        require_counts(0, restarts=restarts)
        require_counts(2, population=population)
        require_within(0, 1, mutation=mutation, crossover=crossover)
        self.window, self.restarts, self.cold_every, self.weights = window, restarts, cold_every, weights
        self.population, self.generations, self.mutation, self.crossover = population, generations, mutation, crossover

    def make_models(self, objectives: int, rng: np.random.Generator) -> ObjectiveModels:
        models = [
            GaussianProcess(
                self.dim, nu=2.5, length_scale_bounds=(1e-2, 1e2), noise=1e-5, noise_bounds=(1e-10, 1e-1), rng=rng
            )
            for _ in range(objectives)
        ]
        return ObjectiveModels(models, self.cold_every, warm_iterations=3, restarts=self.restarts)

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(sobol(max(5, min(2 * self.dim + 1, self.budget // 4)), self.dim, rng))
        weights = sobol_weights(self.weights, archive.objectives, rng)
        models, feasibility = self.make_models(archive.objectives, rng), Feasibility(archive, rng)
        widths = self.bounds[1] - self.bounds[0]  # model inputs are in the caller's units, not the unit cube

        def compute_improvement(X: np.ndarray, weight: np.ndarray, best: float) -> np.ndarray:
            mean, std = models.predict(archive.snap(X) * widths)
            gain = expected_improvement(mean @ weight, np.sqrt(std**2 @ weight**2), best)
            return gain * np.exp(feasibility.log_probability(X))

        while archive.remaining:
            values, rows, feasible = normalise(archive.F), archive.worked[-self.window :], archive.feasible
            models.fit(archive.X[rows] * widths, values[rows])
            feasibility.update()
            weight = weights[len(archive) % self.weights]
            start = sobol(self.population, self.dim, rng)
            injected = rng.permutation(archive.front())[: self.population // 5]
            start[: len(injected)] = archive.X[injected]
            best = (values @ weight)[feasible].min(initial=np.inf)
            fitness = (
                partial(compute_improvement, weight=weight, best=best)
                if feasible.any()
                else feasibility.log_probability
            )
            archive.evaluate(self._maximise_fitness(fitness, start, rng))

    def _maximise_fitness(
        self, compute_fitness: Callable[..., np.ndarray], members: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the maximiser of `compute_fitness` found by an elitist genetic algorithm, starting from `members`."""
        pair_count = self.population // 2
        fitness = compute_fitness(members)
        for _ in range(self.generations - 1):
            parents = members[tournament(fitness, 2 * pair_count, 3, rng)]
            children = sbx(parents[:pair_count], parents[pair_count:], rng, eta=15, probability=self.crossover)
            children = gaussian_mutation(children[: self.population - 1], rng, scale=0.1, probability=self.mutation)
            members = np.concatenate([members[fitness.argmax(), None], children])
            fitness = compute_fitness(members)
        return members[fitness.argmax()]
