"""An ask-and-tell loop that runs pymoo's genetic algorithms for an exact budget."""

import warnings
from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.mutation.pm import PM
from pymoo.util.reference_direction import das_dennis, get_partition_closest_to_points

from ..contract.archive import Archive
from ..contract.base import Algorithm, require_counts, require_within


class PymooSearch(Algorithm):
    """Base class of the pymoo optimisers. Feasible points rank first, then infeasible points by violation."""

    default_crossover_eta: float

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        population: int | None = None,
        crossover_eta: float | None = None,
        mutation_eta: float = 20.0,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        # Population size equals generation count: pymoo's default of 100 gives only three generations at budget 400.
        self.population = min(max(round(budget**0.5), 4), 100) if population is None else population
        self.crossover_eta = self.default_crossover_eta if crossover_eta is None else crossover_eta
        self.mutation_eta = mutation_eta
        require_counts(2, population=self.population)
        require_within(0, np.inf, crossover_eta=self.crossover_eta, mutation_eta=mutation_eta)

    @abstractmethod
    def build(self, start: np.ndarray, objectives: int, mutation: PM) -> GeneticAlgorithm:
        """Return the pymoo algorithm for `objectives` objectives, with initial population `start` and `mutation`."""

    def first_size(self, objectives: int) -> int:
        return self.population

    def pymoo_seed(self, rng: np.random.Generator) -> np.random.Generator | int:
        """Return `rng`, so that pymoo continues the random stream as if it had sampled the initial population."""
        return rng

    def directions(self, objectives: int) -> np.ndarray:
        """Return the finest Das-Dennis grid in `objectives` dimensions that the population can cover."""
        return das_dennis(max(get_partition_closest_to_points(self.population, objectives), 1), objectives)

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        # pymoo needs the objective count at setup, which for a callable requires one evaluation.
        start = rng.random((0 if archive.objectives else 1, self.dim))
        archive.evaluate(start)
        start = np.vstack([start, rng.random((self.first_size(archive.objectives) - len(start), self.dim))])
        archive.evaluate(start[len(archive) :])
        algorithm = self.build(start, archive.objectives, PM(eta=self.mutation_eta))
        problem = Problem(n_var=self.dim, n_obj=archive.objectives, xl=0.0, xu=1.0)
        algorithm.setup(problem, termination=NoTermination(), seed=self.pymoo_seed(rng))
        generation, first_row = algorithm.ask(), 0
        while archive.remaining:
            members = generation if isinstance(generation, Population) else Population.create(generation)
            self.describe(members, np.arange(first_row, len(archive)), algorithm, archive)
            with warnings.catch_warnings():  # NSGA-III would otherwise silence the caller's warnings permanently
                algorithm.tell(generation)
            generation, first_row = algorithm.ask(), len(archive)
            if generation is None:
                raise RuntimeError(f"mating produced only duplicates after {len(archive)} evaluations")
            archive.evaluate(generation.get("X"))

    def describe(self, members: Population, rows: np.ndarray, algorithm: GeneticAlgorithm, archive: Archive) -> None:
        """Set the objective values and constraint violations of `members` from `rows` of `archive`."""
        members.set("F", archive.F[rows])
        if archive.discrete:
            members.set("X", archive.X[rows])
        if archive.constraints or archive.failures:
            algorithm.problem.n_ieq_constr = 1
            members.set("CV", np.minimum(archive.violation[rows, None], 1e300))
