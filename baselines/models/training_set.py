"""Selection of a bounded training set, which limits the time of each step."""

import moocore
import numpy as np


def training_rows(values: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return at most `size` ascending row indices of (n, m) `values`: half best, a quarter newest, the rest random."""
    count = len(values)
    if count <= size:
        return np.arange(count)
    rank = values[:, 0] if values.shape[1] == 1 else moocore.pareto_rank(values)
    priority = rng.random(count)
    priority[np.lexsort((priority, rank))[: size // 2]] += 1
    priority[count - size // 4 :] += 1
    return np.sort(np.argsort(-priority)[:size])
