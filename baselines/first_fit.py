"""First-fit heuristic for online bin packing: select the first bin with enough capacity."""

import numpy as np


def priority(item: float, bins: np.ndarray) -> np.ndarray:
    return -np.arange(len(bins), dtype=float)
