"""Surrogate-assisted search: mutate the best point under a random weighting, and let an RBF model pick the child."""

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.stats import qmc

SPACE = {"children": (20, 300), "step": (0.03, 0.6, "log"), "window": (30, 200), "batch": (1, 8)}


class ScreenedMutation:
    def __init__(self, budget, dim, bounds, seed=None, children=100, step=0.25, window=120, batch=4):
        self.budget, self.dim = budget, dim
        self.lower, self.upper = bounds
        self.children, self.step, self.window, self.batch = children, step, window, batch
        self.rng = np.random.default_rng(seed)

    def __call__(self, func):
        def evaluate(points):
            return np.array([np.atleast_1d(func(self.lower + x * (self.upper - self.lower))) for x in points])

        points = qmc.LatinHypercube(self.dim, rng=self.rng).random(min(self.budget, self.dim + 10))
        values = evaluate(points)
        while len(points) < self.budget:
            scaled = (values - values.min(axis=0)) / (np.ptp(values, axis=0) + 1e-12)
            recent = slice(-self.window, None)
            model = RBFInterpolator(points[recent], scaled[recent], kernel="linear", smoothing=1e-6)
            new = [self.propose(points, scaled, model) for _ in range(min(self.batch, self.budget - len(points)))]
            points, values = np.vstack([points, new]), np.vstack([values, evaluate(new)])

    def propose(self, points, scaled, model):
        weights = self.rng.dirichlet(np.ones(scaled.shape[1]))

        def cost(objectives):
            return (objectives * weights).max(axis=1) + 0.05 * objectives.mean(axis=1)

        shape = (self.children, self.dim)
        mutated = self.rng.random(shape) < 3 / self.dim
        mutated[np.arange(self.children), self.rng.integers(self.dim, size=self.children)] = True
        parent = points[cost(scaled).argmin()]
        children = np.clip(parent + mutated * self.step * self.rng.standard_normal(shape), 0, 1)
        return children[cost(model(children)).argmin()]
