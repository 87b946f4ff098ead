# Candidate 0 of search f703d64af7f2, by harness evolve.
# Generated code: run it in a sandbox. Its defaults are the values that it was scored with.
# A steady state.

"""A small steady-state evolutionary algorithm: breed one child at a time from the non-dominated points."""

from itertools import compress

import numpy as np

SPACE = {"initial": (4, 40), "step": (0.01, 0.5, "log"), "genes": (1.0, 6.0), "crossover": (0.0, 1.0)}


class SteadyState:
    def __init__(self, budget, dim, bounds, seed=None, initial=12, step=0.2, genes=2.0, crossover=0.7):
        self.budget, self.dim = budget, dim
        self.lower, self.upper = bounds
        self.initial, self.step, self.genes, self.crossover = initial, step, genes, crossover
        self.rng = np.random.default_rng(seed)

    def __call__(self, func):
        front, scores = [], None  # the non-dominated points, and their objectives as rows
        for count in range(self.budget):
            x = self.rng.uniform(self.lower, self.upper) if count < self.initial else self.breed(front)
            f = np.atleast_1d(func(x))
            if scores is None:
                front, scores = [x], np.array([f])
            elif not (scores <= f).all(axis=1).any():
                kept = (scores < f).any(axis=1)
                front, scores = [*compress(front, kept), x], np.vstack([scores[kept], f])

    def breed(self, front):
        mother, father = (front[index] for index in self.rng.integers(len(front), size=2))
        child = mother
        if self.rng.random() < self.crossover:
            child = np.where(self.rng.random(self.dim) < 0.5, mother, father)
        mutated = self.rng.random(self.dim) < self.genes / self.dim
        mutated[self.rng.integers(self.dim)] = True
        child = child + mutated * self.step * (self.upper - self.lower) * self.rng.standard_normal(self.dim)
        return np.clip(child, self.lower, self.upper)
