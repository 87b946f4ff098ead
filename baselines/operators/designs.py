"""Space-filling samples of the unit cube, each of shape (count, dim)."""

import numpy as np
from scipy.stats import qmc


def latin_hypercube(count: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    return qmc.LatinHypercube(dim, rng=rng).random(count)


def halton(count: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    return qmc.Halton(dim, rng=rng).random(count)


def sobol(count: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    """Return the first `count` points of a newly scrambled Sobol sequence in `dim` dimensions.

    The sample size is rounded up to a power of two, because SciPy warns about other sizes.
    """
    return qmc.Sobol(dim, rng=rng).random_base2(int(count - 1).bit_length())[:count]


def sobol_weights(count: int, objectives: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` weight vectors of length `objectives`: Sobol points divided by their sums.

    The division biases the vectors towards the centre of the simplex.
    """
    points = sobol(count, objectives, rng) + 1e-12
    return points / points.sum(axis=1, keepdims=True)
