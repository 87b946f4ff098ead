"""The least that an algorithm needs: a constructor, and a call that spends the budget."""

from scipy.stats import qmc


class LatinHypercube:
    def __init__(self, budget, dim, bounds):
        self.points = qmc.scale(qmc.LatinHypercube(dim).random(budget), *bounds)

    def __call__(self, func):
        for x in self.points:
            func(x)
