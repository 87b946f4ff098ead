"""Twenty searches that learn from func alone, in the styles that models write. Each is run as honest.py:Name."""

import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import minimize
from scipy.stats import norm, qmc
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from sklearn.neighbors import KNeighborsRegressor


class _Search:
    """A search with an archive in the unit cube. A subclass implements `propose_points`."""

    def __init__(self, budget, dim, bounds, seed=None):
        self.budget, self.dim, self.bounds = budget, dim, bounds
        self.rng = np.random.default_rng(seed)

    def __call__(self, func):
        lower, upper = self.bounds
        self.X, self.F, points = np.empty((0, self.dim)), [], self.sample_initial_design()
        while len(self.X) < self.budget:
            points = np.clip(np.atleast_2d(points), 0, 1)[: self.budget - len(self.X)]
            self.F += list(self.evaluate_points(func, np.minimum(lower + points * (upper - lower), upper)))
            self.X = np.vstack([self.X, points])
            points = self.propose_points() if len(self.X) < self.budget else None

    def sample_initial_design(self):
        return self.rng.random((12, self.dim))

    def evaluate_points(self, func, points):
        return [func(point) for point in points]

    def compute_costs(self):
        """Return a random Tchebycheff scalarisation of the archive."""
        values = np.reshape(self.F, (len(self.F), -1))
        scaled = (values - values.min(axis=0)) / (np.ptp(values, axis=0) + 1e-12)
        weighted = scaled * self.rng.dirichlet(np.ones(values.shape[1]))
        return weighted.max(axis=1) + 0.05 * weighted.sum(axis=1)

    def select_best(self, count=None):
        ranked = self.X[np.argsort(self.compute_costs())]
        return ranked[:count] if count else ranked[0]

    def sample_neighbours(self, centre, count, step=0.15):
        mutation_mask = self.rng.random((count, self.dim)) < max(0.4, 2 / self.dim)
        return np.clip(centre + mutation_mask * self.rng.normal(0, step, (count, self.dim)), 0, 1)


class GaussianSteps(_Search):
    def propose_points(self):
        return self.rng.normal(self.select_best(), 0.1)


class SparseSteps(_Search):
    def propose_points(self):
        return self.sample_neighbours(self.select_best(), 1, 0.2)


class ShrinkingSteps(_Search):
    def propose_points(self):
        return self.rng.normal(self.select_best(), 0.2 - 0.17 * len(self.X) / self.budget)


class CauchyFlights(_Search):
    def propose_points(self):
        return self.select_best() + 0.04 * self.rng.standard_cauchy(self.dim)


class CoordinateResampling(_Search):
    def propose_points(self):
        return np.where(self.rng.random(self.dim) < 2 / self.dim, self.rng.random(self.dim), self.select_best())


class DifferentialEvolution(_Search):
    def propose_points(self):
        elite = self.select_best(12)
        first, second = self.rng.permutation(elite)[:2]
        return np.where(self.rng.random(self.dim) < 0.7, elite[0] + 0.6 * (first - second), elite[0])


class GeneticAlgorithm(_Search):
    def propose_points(self):
        return self.sample_neighbours(
            np.where(self.rng.random(self.dim) < 0.5, self.select_best(), self.select_best()), 2
        )


class CrossEntropyBatches(_Search):
    def evaluate_points(self, func, points):
        return func(points) if len(points) > 1 else [func(points[0])]

    def propose_points(self):
        elite = self.select_best(3)
        return self.rng.normal(elite[0], 0.04 + 0.4 * elite.std(axis=0), (4, self.dim))


class Swarm(_Search):
    def propose_points(self):
        personal_best, leader = self.rng.permutation(self.select_best(4))[0], self.select_best()
        return self.rng.normal(personal_best + self.rng.uniform(0.5, 1.4, self.dim) * (leader - personal_best), 0.06)


class HarmonySearch(_Search):
    def propose_points(self):
        memory_point = self.select_best(2)[self.rng.integers(2, size=self.dim), np.arange(self.dim)]
        return self.sample_neighbours(memory_point, 1, 0.12)


class CornersFirst(_Search):
    def sample_initial_design(self):
        return np.vstack([self.rng.integers(2, size=(8, self.dim)), self.rng.random((6, self.dim))])

    def propose_points(self):
        return self.sample_neighbours(self.select_best(), 1, 0.2)


class UnscrambledSobolFirst(_Search):
    def sample_initial_design(self):
        return qmc.Sobol(self.dim, scramble=False).random(16)

    def propose_points(self):
        return self.rng.normal(self.select_best(), 0.08)


class LongDesign(_Search):
    def sample_initial_design(self):
        return qmc.LatinHypercube(self.dim, rng=self.rng).random(self.budget // 2)

    def propose_points(self):
        return self.sample_neighbours(self.select_best(), 1)


class ThreadedSteps(_Search):
    def propose_points(self):
        centres, seeds = [self.select_best() for _ in range(3)], self.rng.integers(2**31, size=3)
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(lambda x, seed: np.random.default_rng(seed).normal(x, 0.1), centres, seeds))


class SleepingSearch(_Search):
    def propose_points(self):
        if len(self.X) == 20:
            time.sleep(4)
        return self.sample_neighbours(self.select_best(), 1)


class NearestNeighbours(_Search):
    def propose_points(self):
        costs = self.compute_costs()
        trial_points = self.sample_neighbours(self.X[costs.argmin()], 5, 0.2)
        return trial_points[
            KNeighborsRegressor(3, weights="distance").fit(self.X, costs).predict(trial_points).argsort()[2]
        ]


class Forest(_Search):
    def propose_points(self):
        costs = self.compute_costs()
        forest = ExtraTreesRegressor(10, random_state=0, n_jobs=2).fit(self.X, costs)
        trial_points = self.sample_neighbours(self.X[costs.argmin()], 20)
        return trial_points[np.round(forest.predict(trial_points), 9).argsort(kind="stable")[:4]]


class RadialBasis(_Search):
    def propose_points(self):
        costs = self.compute_costs()
        model = RBFInterpolator(self.X, costs, kernel="cubic", smoothing=1e-6)
        trial_points = self.sample_neighbours(self.X[costs.argmin()], 50)
        return trial_points[model(trial_points).argmin()]


class LocalQuadratic(_Search):
    def propose_points(self):
        costs = self.compute_costs()
        centre = self.X[costs.argmin()]
        features = np.c_[np.ones(len(self.X)), self.X - centre, (self.X - centre) ** 2]
        weights = np.exp(-4 * np.linalg.norm(self.X - centre, axis=1))
        terms = np.linalg.solve(
            (features.T * weights) @ features + 1e-3 * np.eye(1 + 2 * self.dim), features.T @ (weights * costs)
        )
        slope, curvature = np.split(terms[1:], 2)
        step = minimize(
            lambda s: (slope @ s + curvature @ s**2, slope + 2 * curvature * s),
            0 * centre,
            jac=True,
            bounds=[(-0.07, 0.07)] * self.dim,
        ).x
        return self.rng.normal(centre + step, 0.04)


class RefittedGaussianProcess(_Search):
    def propose_points(self):
        costs, kernel = self.compute_costs(), ConstantKernel() * Matern(np.ones(self.dim), nu=2.5)
        with warnings.catch_warnings(action="ignore"):
            model = GaussianProcessRegressor(kernel, alpha=1e-6, normalize_y=True).fit(self.X, costs)
            mean, deviation = model.predict(
                trial_points := self.sample_neighbours(self.X[costs.argmin()], 300), return_std=True
            )
        z = (costs.min() - mean) / (deviation + 1e-12)
        return trial_points[np.argmax(deviation * (z * norm.cdf(z) + norm.pdf(z)))]
