"""Best-fit heuristic for online bin packing: select the bin with the least remaining capacity."""

import numpy as np


def priority(item: float, bins: np.ndarray) -> np.ndarray:
    return item - bins
