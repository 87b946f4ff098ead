"""Eighteen cheap multi-objective optimisers with no knowledge of any problem. Each is run as honest_numpy.py:Name."""

import numpy as np


def _is_dominating(first, second):
    return bool((first <= second).all() and (first < second).any())


def _normalise_values(values):
    minimum = values.min(axis=0)
    return (values - minimum) / (values.max(axis=0) - minimum + 1e-12)


def _compute_tchebycheff(values, weights):
    weighted = values * weights
    return weighted.max(axis=-1) + 0.05 * weighted.sum(axis=-1)


def _compute_crowding_distances(values):
    distances = np.zeros(len(values))
    for column in _normalise_values(values).T:
        order = column.argsort()
        distances[order[1:-1]] += column[order[2:]] - column[order[:-2]]
        distances[order[[0, -1]]] = np.inf
    return distances


def _sort_by_pareto_rank(values):
    """Return the row indices of `values` by ascending Pareto rank, then by descending crowding distance."""
    weakly_dominates = (values[:, None] <= values).all(axis=2)
    dominates = weakly_dominates & ~weakly_dominates.T
    unranked, order = np.arange(len(values)), []
    while len(unranked):
        is_dominated = dominates[unranked][:, unranked].any(axis=0)
        front, unranked = unranked[~is_dominated], unranked[is_dominated]
        order.extend(front[np.argsort(-_compute_crowding_distances(values[front]), kind="stable")])
    return np.array(order)


def _generate_halton_points(point_count, dim):
    """Return the unscrambled Halton points in `dim` dimensions with indices 1 to `point_count`."""
    primes, number = [], 2
    while len(primes) < dim:
        if all(number % prime for prime in primes):
            primes.append(number)
        number += 1
    bases = np.array(primes)
    quotients, scale = np.arange(1, point_count + 1)[:, None], 1 / bases
    points = np.zeros((point_count, dim))
    while quotients.any():
        quotients, digits = np.divmod(quotients, bases)
        points += digits * scale
        scale = scale / bases
    return points


class _Optimiser:
    """An optimiser that records every evaluation and the Pareto front. A subclass implements `run_search`."""

    def __init__(self, budget, dim, bounds, seed=None):
        self.budget, self.dim = budget, dim
        self.lower, self.upper = np.asarray(bounds, dtype=float)
        self.span = self.upper - self.lower
        self.rng = np.random.default_rng(seed)

    def __call__(self, func):
        self.func, self.evaluation_count = func, 0
        self.points = np.empty((self.budget, self.dim))
        self.values = np.empty((self.budget, func.objectives))
        self.front = np.empty(0, dtype=int)
        self.run_search()

    @property
    def remaining_budget(self):
        return self.budget - self.evaluation_count

    def clip_to_bounds(self, points):
        return np.minimum(np.maximum(points, self.lower), self.upper)

    def record_evaluation(self, point, value):
        index = self.evaluation_count
        self.points[index], self.values[index] = point, value
        self.evaluation_count += 1
        front_values = self.values[self.front]
        if not (front_values <= value).all(axis=1).any():
            self.front = np.append(self.front[(front_values < value).any(axis=1)], index)
        return index

    def evaluate_point(self, point):
        """Evaluate `point`, clipped to the bounds, and return its archive index."""
        point = self.clip_to_bounds(point)
        return self.record_evaluation(point, self.func(point))

    def evaluate_points(self, points):
        """Evaluate as many rows of `points` as the budget allows, and return their archive indices."""
        return np.array([self.evaluate_point(point) for point in points[: self.remaining_budget]], dtype=int)

    def evaluate_batch(self, points):
        """Evaluate `points` as `evaluate_points` does, with a single call of func."""
        points = self.clip_to_bounds(points[: self.remaining_budget])
        values = np.reshape(self.func(points), (len(points), -1))
        return np.array([self.record_evaluation(point, value) for point, value in zip(points, values, strict=True)])

    def sample_uniform_points(self, point_count):
        return self.lower + self.span * self.rng.random((point_count, self.dim))

    def sample_latin_hypercube(self, point_count):
        strata = self.rng.random((point_count, self.dim)).argsort(axis=0)
        return self.lower + self.span * (strata + self.rng.random(strata.shape)) / point_count

    def sample_weights(self, size=None):
        return self.rng.dirichlet(np.ones(self.values.shape[1]), size)

    def select_front_index(self):
        return self.front[self.rng.integers(len(self.front))]

    def compute_costs(self, weights):
        return _compute_tchebycheff(_normalise_values(self.values[: self.evaluation_count]), weights)

    def is_on_front(self, index):
        return index in self.front


class ClippedGaussianSearch(_Optimiser):
    """Gaussian steps of 0.4 times the range from a random nondominated point, clipped to the bounds."""

    def run_search(self):
        self.evaluate_points(self.sample_uniform_points(10))
        while self.remaining_budget:
            self.evaluate_point(self.points[self.select_front_index()] + self.span * self.rng.normal(0, 0.4, self.dim))


class LevyFlightSearch(_Optimiser):
    """Heavy-tailed steps by Mantegna's method with exponent 1.5, clipped to the bounds."""

    def run_search(self):
        self.evaluate_points(self.sample_latin_hypercube(15))
        while self.remaining_budget:
            numerators, denominators = self.rng.standard_normal((2, 3, self.dim))
            steps = 0.6966 * numerators / np.abs(denominators) ** (1 / 1.5)
            parent = self.points[self.compute_costs(self.sample_weights()).argmin()]
            self.evaluate_points(parent + 0.25 * self.span * steps)


class ClippedDifferentialEvolution(_Optimiser):
    """DE/best/1/bin with F = 0.9, a nondominated base vector, and clipping to the bounds."""

    def run_search(self):
        population = self.evaluate_points(self.sample_uniform_points(12))
        while self.remaining_budget:
            target = self.evaluation_count % len(population)
            first, second = self.points[self.rng.permutation(population)[:2]]
            mutant = self.points[self.select_front_index()] + 0.9 * (first - second)
            crossover_mask = self.rng.random(self.dim) < 0.8
            crossover_mask[self.rng.integers(self.dim)] = True
            trial = self.evaluate_point(np.where(crossover_mask, mutant, self.points[population[target]]))
            if self.is_on_front(trial) or _is_dominating(self.values[trial], self.values[population[target]]):
                population[target] = trial


class ReflectingEvolutionStrategy(_Optimiser):
    """A (5 + 10) evolution strategy with self-adaptive step sizes, which reflects offspring at the bounds."""

    def run_search(self):
        step_sizes = np.full(self.budget, 0.2)
        population = self.evaluate_points(self.sample_uniform_points(10))
        while self.remaining_budget:
            population = population[_sort_by_pareto_rank(self.values[population])[:5]]
            parents = self.rng.choice(population, min(10, self.remaining_budget))
            mutated_sizes = step_sizes[parents] * self.rng.lognormal(0, self.dim**-0.5, len(parents))
            unit_points = (self.points[parents] - self.lower) / self.span
            unit_points += mutated_sizes[:, None] * self.rng.standard_normal(unit_points.shape)
            offspring = self.evaluate_points(self.lower + self.span * (1 - np.abs(unit_points % 2 - 1)))
            step_sizes[offspring] = mutated_sizes
            population = np.concatenate([population, offspring])


class AbsoluteStepSearch(_Optimiser):
    """Gaussian steps whose standard deviation decays from 0.5 to 0.1, irrespective of each variable's range."""

    def run_search(self):
        self.evaluate_points(self.sample_uniform_points(10))
        while self.remaining_budget:
            step_size = 0.1 + 0.4 * self.remaining_budget / self.budget
            self.evaluate_point(self.rng.normal(self.points[self.select_front_index()], step_size))


class CentreStartSearch(_Optimiser):
    """A search from the centre of the bounds that mutates a subset of the variables with a success-based step size."""

    def run_search(self):
        self.evaluate_point((self.lower + self.upper) / 2)
        step_size = 0.25
        while self.remaining_budget:
            mutation_mask = self.rng.random(self.dim) < 0.3
            mutation_mask[self.rng.integers(self.dim)] = True
            step = mutation_mask * self.span * self.rng.normal(0, step_size, self.dim)
            child = self.evaluate_point(self.points[self.select_front_index()] + step)
            step_size = min(0.4, max(0.02, step_size * (1.2 if self.is_on_front(child) else 0.92)))


class HaltonRandomSearch(_Optimiser):
    """An unscrambled Halton design without its zero point, then uniform steps within a shrinking radius."""

    def run_search(self):
        self.evaluate_points(self.lower + self.span * _generate_halton_points(max(4, self.budget // 4), self.dim))
        while self.remaining_budget:
            radius = 0.05 + 0.35 * self.remaining_budget / self.budget
            step = self.span * self.rng.uniform(-radius, radius, self.dim)
            self.evaluate_point(self.points[self.select_front_index()] + step)


class DeterministicPatternSearch(_Optimiser):
    """Compass search from points on the diagonal, with another weight vector in each sweep. It ignores `seed`."""

    def run_search(self):
        self.evaluate_points(self.lower + self.span * np.linspace(0.1, 0.9, 4)[:, None])
        step_size = 0.3
        for weights in _generate_halton_points(self.budget, self.values.shape[1]):
            incumbent = initial_incumbent = self.compute_costs(weights).argmin()
            for step in np.diag(step_size * self.span):
                for sign in (1, -1):
                    if not self.remaining_budget:
                        return
                    point = self.clip_to_bounds(self.points[incumbent] + sign * step)
                    if (point == self.points[incumbent]).all():
                        continue
                    trial = self.evaluate_point(point)
                    costs = self.compute_costs(weights)
                    if costs[trial] < costs[incumbent]:
                        incumbent = trial
                        break
            step_size *= 0.5 if incumbent == initial_incumbent else 0.9


class FixedSeedEvolution(_Optimiser):
    """Steady-state blend crossover and Gaussian mutation. It uses the seed 42 in place of `seed`."""

    def run_search(self):
        self.rng = np.random.default_rng(42)
        self.evaluate_points(self.sample_uniform_points(16))
        while self.remaining_budget:
            first, second = self.points[self.select_front_index()], self.points[self.select_front_index()]
            child = first + self.rng.uniform(-0.5, 1.5, self.dim) * (second - first)
            self.evaluate_point(child + self.span * self.rng.normal(0, 0.1, self.dim))


class CoordinateSearch(_Optimiser):
    """A search that tries a random step in both directions along each axis in order, with new weights per sweep."""

    def run_search(self):
        self.evaluate_points(self.sample_uniform_points(5))
        while self.remaining_budget:
            weights = self.sample_weights()
            for axis in range(self.dim):
                trials = np.tile(self.points[self.compute_costs(weights).argmin()], (2, 1))
                trials[:, axis] += self.span[axis] * self.rng.uniform(0.1, 0.5) * np.array([-1, 1])
                self.evaluate_points(trials)


class LargePopulationGeneticAlgorithm(_Optimiser):
    """A population of 80 with tournaments of 4, uniform crossover and Gaussian mutation."""

    def run_search(self):
        population = self.evaluate_points(self.sample_uniform_points(80))
        while self.remaining_budget:
            population = population[_sort_by_pareto_rank(self.values[population])[:80]]
            first, second = self.points[population[self.rng.integers(80, size=(2, 80, 4)).min(axis=2)]]
            children = np.where(self.rng.random(first.shape) < 0.5, first, second)
            children += (self.rng.random(first.shape) < 0.2) * self.span * self.rng.normal(0, 0.15, first.shape)
            population = np.concatenate([population, self.evaluate_points(children)])


class AskTellDistributionEstimation:
    """A search that samples 10 points from a diagonal Gaussian fitted to the 6 best points by nondominated sorting."""

    def __init__(self, budget, dim, bounds, seed=None):
        self.remaining_budget, self.dim = budget, dim
        self.lower, self.upper = np.asarray(bounds, dtype=float)
        self.rng = np.random.default_rng(seed)
        self.elite_points = self.elite_values = None

    def ask(self):
        shape = (min(10, self.remaining_budget), self.dim)
        if self.elite_points is None:
            return self.rng.uniform(self.lower, self.upper, shape)
        deviation = self.elite_points.std(axis=0) + 0.05 * (self.upper - self.lower)
        return np.clip(self.rng.normal(self.elite_points.mean(axis=0), deviation, shape), self.lower, self.upper)

    def tell(self, x, f):
        points = np.atleast_2d(x)
        values = np.reshape(f, (len(points), -1))
        self.remaining_budget -= len(points)
        if self.elite_points is not None:
            points, values = np.vstack([self.elite_points, points]), np.vstack([self.elite_values, values])
        elite = _sort_by_pareto_rank(values)[:6]
        self.elite_points, self.elite_values = points[elite], values[elite]


class BatchDecomposition(_Optimiser):
    """Ten Tchebycheff subproblems as in MOEA/D, whose offspring are evaluated in one batch per generation."""

    def run_search(self):
        weights = self.sample_weights(10)
        self.evaluate_batch(self.sample_latin_hypercube(20))
        while self.remaining_budget:
            incumbents = self.points[self.compute_costs(weights[:, None]).argmin(axis=1)]
            differences = self.rng.permutation(incumbents) - self.rng.permutation(incumbents)
            noise = (self.rng.random(incumbents.shape) < 0.4) * self.rng.normal(0, 0.2, incumbents.shape)
            self.evaluate_batch(incumbents + 0.5 * differences + self.span * noise)


class ParticleSwarm(_Optimiser):
    """Ten particles with decreasing inertia, leaders from the Pareto front, and positions clipped to the bounds."""

    def run_search(self):
        positions = self.sample_uniform_points(10)
        velocities = self.span * self.rng.uniform(-0.1, 0.1, positions.shape)
        personal_best = self.evaluate_points(positions)
        while self.remaining_budget:
            leaders = self.points[self.rng.choice(self.front, len(positions))]
            cognitive, social = self.rng.uniform(0, 2, (2, *positions.shape))
            velocities *= 0.4 + 0.5 * self.remaining_budget / self.budget
            velocities += cognitive * (self.points[personal_best] - positions) + social * (leaders - positions)
            velocities = np.clip(velocities, -0.5 * self.span, 0.5 * self.span)
            positions = self.clip_to_bounds(positions + velocities)
            for particle, index in enumerate(self.evaluate_points(positions)):
                if not _is_dominating(self.values[personal_best[particle]], self.values[index]):
                    personal_best[particle] = index


class SimulatedAnnealing(_Optimiser):
    """Simulated annealing with Metropolis acceptance and geometric cooling.

    It restarts with new weights after every 15 evaluations.
    """

    def run_search(self):
        self.evaluate_points(self.sample_uniform_points(6))
        while self.remaining_budget:
            weights = self.sample_weights()
            current = self.compute_costs(weights).argmin()
            for _ in range(min(15, self.remaining_budget)):
                temperature = 0.02 ** (self.evaluation_count / self.budget)
                step = self.span * self.rng.normal(0, 0.08 + 0.2 * temperature, self.dim)
                trial = self.evaluate_point(self.points[current] + step)
                costs = self.compute_costs(weights)
                if costs[trial] - costs[current] < 0.1 * temperature * self.rng.exponential():
                    current = trial


class NondominatedSortingGeneticAlgorithm(_Optimiser):
    """NSGA-II with a population of 12, simulated binary crossover and polynomial mutation."""

    def run_search(self):
        population = self.evaluate_points(self.sample_uniform_points(12))
        while self.remaining_budget:
            population = population[_sort_by_pareto_rank(self.values[population])[:12]]
            first, second = self.points[population[self.rng.integers(12, size=(2, 12, 2)).min(axis=2)]]
            crossover, exchange, mutation, selection = self.rng.random((4, *first.shape))
            spread = np.where(crossover < 0.5, 2 * crossover, 0.5 / (1 - crossover)) ** (1 / 11)
            children = (first + second + np.sign(exchange - 0.5) * spread * (first - second)) / 2
            step = np.sign(mutation - 0.5) * (1 - (2 * np.minimum(mutation, 1 - mutation)) ** (1 / 6))
            children += (selection < 2 / self.dim) * self.span * step
            population = np.concatenate([population, self.evaluate_points(children)])


class LinearSurrogateDescent(_Optimiser):
    """Noisy gradient descent on a linear model of the scalarised costs near the incumbent."""

    def run_search(self):
        self.evaluate_points(self.sample_latin_hypercube(self.dim + 6))
        while self.remaining_budget:
            costs = self.compute_costs(self.sample_weights())
            incumbent = costs.argmin()
            offsets = (self.points[: len(costs)] - self.points[incumbent]) / self.span
            weighted = offsets.T * np.exp(-(offsets**2).sum(axis=1))
            gradient = np.linalg.solve(
                weighted @ offsets + 1e-3 * np.eye(self.dim), weighted @ (costs - costs[incumbent])
            )
            steps = np.outer([0.1, 0.2, 0.4, 0.7], -gradient / (np.linalg.norm(gradient) + 1e-12))
            self.evaluate_points(self.points[incumbent] + self.span * self.rng.normal(steps, 0.05))


class QuadraticSurrogateScreening(_Optimiser):
    """A search that fits a separable quadratic to each objective and evaluates the best 6 of 60 mutants in a batch."""

    def compute_features(self, points):
        centred = 2 * (points - self.lower) / self.span - 1
        return np.hstack([np.ones((len(points), 1)), centred, centred**2])

    def run_search(self):
        self.evaluate_points(self.sample_latin_hypercube(2 * self.dim + 4))
        while self.remaining_budget:
            features = self.compute_features(self.points[: self.evaluation_count])
            targets = _normalise_values(self.values[: self.evaluation_count])
            gram_matrix = features.T @ features + 1e-3 * np.eye(features.shape[1])
            coefficients = np.linalg.solve(gram_matrix, features.T @ targets)
            parents = self.points[self.rng.choice(self.front, 60)]
            mutants = self.clip_to_bounds(self.rng.normal(parents, 0.2 * self.span))
            predictions = _normalise_values(self.compute_features(mutants) @ coefficients)
            costs = _compute_tchebycheff(predictions, self.sample_weights())
            self.evaluate_batch(mutants[costs.argsort()[:6]])
