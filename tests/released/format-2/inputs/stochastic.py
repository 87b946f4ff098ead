import numpy as np


class Stochastic:
    lower, upper = [0.0, 0.0], [1.0, 1.0]

    def __call__(self, x):
        return float(x @ x + 0.1 * np.random.randn())
