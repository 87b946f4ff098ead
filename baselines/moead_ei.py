"""MOEAD-EI Hybrid (Laskaris et al., algorithm 4): MOEA/D whose offspring are screened by expected improvement."""

import numpy as np
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts, require_within
from .gp.acquisition import expected_improvement
from .gp.feasibility import Feasibility
from .gp.matern import SMOOTHNESSES
from .gp.objective_models import ObjectiveModels
from .gp.process import GaussianProcess
from .operators.designs import latin_hypercube
from .operators.scalarisations import normalise, spread_weights, tchebycheff, weighted_terms
from .operators.variation import distinct_pairs, polynomial_mutation, sbx

SPACE = {
    "initial_ratio": (0.05, 0.4),
    "population": (20, 100),
    "offspring": (50, 500),
    "batch": (1, 10),
    "window": (50, 300),
    "nu": [0.5, 1.5, 2.5],
    "rho": (0.001, 0.1, "log"),
}
# The hyperparameters that the language model generated. The constructor's defaults are the paper's tuned values.
UNTUNED = {"initial_ratio": 0.25, "population": 50, "offspring": 200, "batch": 5, "window": 150, "nu": 2.5}

LENGTH_SCALE_BOUNDS = (1e-2, 1e2)
SIGNAL_BOUNDS = (1e-3, 1e3)
NOISE = 1e-5
NOISE_BOUNDS = (1e-8, 1e-1)


class MoeadEi(Algorithm):
    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        initial_ratio: float = 0.275,
        population: int = 60,
        offspring: int = 250,
        batch: int = 6,
        window: int = 200,
        nu: float = 0.5,
        rho: float = 0.01,
        cold_every: int = 10,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(population=population, offspring=offspring, batch=batch, window=window, cold_every=cold_every)
        require_within(0, 1, initial_ratio=initial_ratio, rho=rho)
        if nu not in SMOOTHNESSES:
            raise ValueError(f"nu must be one of {SMOOTHNESSES}, not {nu!r}")
        self.initial = max(min(int(initial_ratio * budget), 2 * dim + 1), 1)
        self.population = min(population, self.initial)
        self.offspring, self.batch, self.window = offspring, batch, window
        self.nu, self.rho, self.cold_every = nu, rho, cold_every

    def make_models(self, objectives: int) -> ObjectiveModels:
        models = [
            GaussianProcess(
                self.dim,
                nu=self.nu,
                length_scale_bounds=LENGTH_SCALE_BOUNDS,
                signal_bounds=SIGNAL_BOUNDS,
                noise=NOISE,
                noise_bounds=NOISE_BOUNDS,
            )
            for _ in range(objectives)
        ]
        return ObjectiveModels(models, self.cold_every, warm_iterations=30)

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(latin_hypercube(self.initial, self.dim, rng))
        weights = spread_weights(self.population, archive.objectives, rng)
        members = np.arange(self.population)  # each subproblem's incumbent, as a row of the archive
        models, feasibility = self.make_models(archive.objectives), Feasibility(archive, rng, self.window)
        while archive.remaining:
            rows = archive.worked[-self.window :]
            values, recent_points = normalise(archive.F), archive.X[rows]
            centre, input_std = recent_points.mean(axis=0), recent_points.std(axis=0)
            input_std[input_std < 1e-12] = 1.0
            models.fit((recent_points - centre) / input_std, values[rows])
            feasibility.update()
            children = archive.snap(self._breed_offspring(archive.X[members], rng))
            mean, std = models.predict((children - centre) / input_std)
            best = tchebycheff(values[archive.front()], weights, self.rho).min(axis=1, keepdims=True)
            first_new_row, log_probability = len(archive), feasibility.log_probability(children)
            if archive.feasible.any():
                archive.evaluate(children[self._select_batch(mean, std, weights, best, np.exp(log_probability))])
            else:
                archive.evaluate(children[np.argsort(-log_probability)[: self.batch]])
            members = self._replace_incumbents(
                members, np.arange(first_new_row, len(archive)), normalise(archive.penalised), weights
            )

    def _breed_offspring(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        first, second = distinct_pairs(len(parents), (self.offspring + 1) // 2, rng)
        children = sbx(parents[first], parents[second], rng, eta=20, probability=0.9, ordered=True)
        return polynomial_mutation(children[: self.offspring], rng, eta=20)

    def _select_batch(
        self,
        mean: np.ndarray,
        std: np.ndarray,
        weights: np.ndarray,
        best: np.ndarray,
        probability: np.ndarray | float = 1.0,
    ) -> np.ndarray:
        """Return the indices of each subproblem's best child, deduplicated, best first, and at most `batch` of them.

        A subproblem is a row of `weights`, with its incumbent value in `best`. `mean`, `std` and `probability` are the
        children's predictions and probabilities of feasibility.
        """
        active_objective = weighted_terms(mean, weights).argmax(axis=0)  # (subproblems, children)
        active_std = std[np.arange(len(std)), active_objective]
        improvement = probability * expected_improvement(tchebycheff(mean, weights, self.rho), active_std, best)
        ranked = improvement.argmax(axis=1)[np.argsort(-improvement.max(axis=1), kind="stable")]
        return np.array(list(dict.fromkeys(ranked))[: self.batch])

    def _replace_incumbents(
        self, members: np.ndarray, new_rows: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return `members` with each incumbent replaced by the best of `new_rows`, if that improves its subproblem."""
        incumbent_costs = tchebycheff(values[members], weights, self.rho).diagonal()
        new_costs = tchebycheff(values[new_rows], weights, self.rho)
        return np.where(new_costs.min(axis=1) < incumbent_costs, new_rows[new_costs.argmin(axis=1)], members)
