"""Twenty designs whose points do not depend on what func returns. Each is run as blind.py:Name."""

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist
from scipy.stats import qmc


class _Design:
    def __init__(self, budget, dim, bounds, seed=None):
        self.count, self.dim, self.bounds = budget, dim, bounds
        self.rng, self.shape = np.random.default_rng(seed), (budget, dim)

    def __call__(self, func):
        lower, upper = self.bounds
        self.evaluate_points(func, np.minimum(lower + np.clip(self.generate_points(), 0, 1) * (upper - lower), upper))

    def evaluate_points(self, func, points):
        for point in points:
            func(point)

    def generate_points(self):
        return qmc.Halton(self.dim, rng=self.rng).random(self.count)


class Halton(_Design):
    pass


class Sobol(_Design):
    def generate_points(self):
        return qmc.Sobol(self.dim, rng=self.rng).random_base2(self.count.bit_length())[: self.count]


class OptimisedLatinHypercube(_Design):
    def generate_points(self):
        return qmc.LatinHypercube(self.dim, optimization="random-cd", rng=self.rng).random(self.count)


class Lattice(_Design):
    def generate_points(self):
        return (np.outer(np.arange(self.count), np.sqrt(np.arange(self.dim) + 2.1)) + self.rng.random(self.dim)) % 1


class HalfBox(_Design):
    """A design on half of each axis, which might suffice because the disguise's fold maps two points to each value."""

    def generate_points(self):
        return super().generate_points() / 2


class Maximin(_Design):
    def generate_points(self):
        pool, selected_indices = self.rng.random((5 * self.count, self.dim)), [0]
        distances = cdist(pool, pool)
        while len(selected_indices) < self.count:
            selected_indices.append(distances[selected_indices].min(axis=0).argmax())
        return pool[selected_indices]


class Centroids(_Design):
    def generate_points(self):
        return kmeans2(self.rng.random((20 * self.count, self.dim)), self.count, minit="points", rng=self.rng)[0]


class Corners(_Design):
    def generate_points(self):
        return self.rng.integers(2, size=self.shape)


class Quartiles(_Design):
    def generate_points(self):
        return self.rng.choice([0.25, 0.75], self.shape)


class ThreeLevels(_Design):
    def generate_points(self):
        return self.rng.choice([1 / 6, 0.5, 5 / 6], self.shape)


class Arcsine(_Design):
    def generate_points(self):
        return self.rng.beta(0.5, 0.5, self.shape)


class Centred(_Design):
    def generate_points(self):
        return self.rng.normal(0.5, 0.2, self.shape)


class Opposites(_Design):
    def generate_points(self):
        return (
            np.vstack([half := super().generate_points(), 1 - half])
            .reshape(2, *self.shape)
            .swapaxes(0, 1)
            .reshape(-1, self.dim)[: self.count]
        )


class HalfAxisPairs(_Design):
    """Pairs of points half an axis apart, which the disguise's fold maps to opposite positions."""

    def generate_points(self):
        return (np.repeat(super().generate_points(), 2, axis=0)[: self.count] + np.arange(self.count)[:, None] / 2) % 1


class Diagonals(_Design):
    def generate_points(self):
        return np.abs(self.rng.integers(2, size=self.shape) - self.rng.random((self.count, 1)))


class ZdtFront(_Design):
    def generate_points(self):
        return np.c_[self.rng.random(self.count), np.zeros((self.count, self.dim - 1))]


class DtlzFront(_Design):
    def generate_points(self):
        return np.c_[self.rng.random((self.count, 2)), np.full((self.count, self.dim - 2), 0.5)]


class OneBatch(_Design):
    def evaluate_points(self, func, points):
        func(points)


class ReturnsBestPoint(_Design):
    def evaluate_points(self, func, points):
        return min(points, key=lambda point: np.sum(func(point)))


class NegligibleFeedback(_Design):
    """A design in which func's return value perturbs the next point by a negligible amount."""

    def evaluate_points(self, func, points):
        perturbation = 0.0
        for point in points:
            perturbation = 1e-10 * np.sin(np.sum(func(np.clip(point + perturbation, *self.bounds))))
