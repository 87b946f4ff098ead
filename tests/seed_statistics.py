"""Statistics over several seeds, so that no assertion about an algorithm's quality depends on one run."""

import numpy as np

SEEDS = range(3)


def compute_seed_median(measure):
    """Return the median of `measure(seed)`, element by element if it returns several values."""
    return np.median([measure(seed) for seed in SEEDS], axis=0)
