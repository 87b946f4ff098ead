"""The four search criteria that score an agent's points. Each lies in [0, 1]; higher is more of the named quality."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from ..operators.designs import sobol

# No definition names another criterion, so that an ablation can leave any of them out of a prompt.
DEFINITIONS = {
    "exploitation": "1 minus the distance to the best point so far; high where good values are known",
    "informativeness": "the distance to the nearest evaluated point; high where the function is least known",
    "diversity": "the mean distance to all evaluated points; high where a point spreads the sample out",
    "representativeness": "1 minus the distance to the nearest cluster centre; high where a point typifies a region",
}
CRITERIA = tuple(DEFINITIONS)
_CLUSTER_COUNT = 6
_SAMPLE_SIZE = 512


def parse_criteria(criteria: str | Sequence[str]) -> tuple[str, ...]:
    """Return the names in `criteria`, a list or a comma-separated string, in the order of `CRITERIA`."""
    raw_names = criteria if isinstance(criteria, list | tuple) else str(criteria).split(",")
    names = {str(name).strip().lower() for name in raw_names} - {""}
    if not names <= set(CRITERIA) or len(names) < 2:
        raise ValueError(
            f"criteria must name two or more of {', '.join(CRITERIA)}, as in exploitation,diversity; not {criteria!r}"
        )
    return tuple(name for name in CRITERIA if name in names)


def sample_clustered_cube(dim: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a Sobol sample of the `dim`-dimensional unit cube and its k-means centres.

    The seed is fixed, so the criteria of different runs are comparable.
    """
    sample = sobol(_SAMPLE_SIZE, dim, np.random.default_rng(0))
    return sample, kmeans2(sample, sample[:_CLUSTER_COUNT], minit="matrix")[0]


def compute_criteria(points: np.ndarray, X: np.ndarray, y: np.ndarray, centres: np.ndarray) -> dict[str, np.ndarray]:
    """Return each criterion, (k,), at unit-cube `points`, (k, dim), given the history `X`, (n, dim), and `y`, (n,)."""
    diagonal = np.sqrt(X.shape[1])
    distances = cdist(points, X) / diagonal
    return {
        "exploitation": 1 - distances[:, y == y.min()].min(axis=1),
        "informativeness": distances.min(axis=1),
        "diversity": distances.mean(axis=1),
        "representativeness": 1 - cdist(points, centres).min(axis=1) / diagonal,
    }
