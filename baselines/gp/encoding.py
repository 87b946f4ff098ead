"""Encoding of integer and choice variables as model inputs."""

import numpy as np

from ..contract.archive import Archive

_MAX_OPTIONS = 16  # above this, one-hot encoding needs more length scales than the data can fit


class Encoding:
    """Input transform that rounds a point and one-hot encodes its choice variables, whose options are unordered.

    The first `dim` columns correspond to the point's coordinates, so an input gradient starts with the gradient with
    respect to the point.
    """

    def __init__(self, archive: Archive) -> None:
        self._archive, dim = archive, len(archive.kinds)
        lower, upper = archive.scale_to_bounds(np.array([np.zeros(dim), np.ones(dim)]))
        pairs = [
            (variable, option)
            for variable, kind in enumerate(archive.kinds)
            if kind == "choice" and 2 <= upper[variable] - lower[variable] < _MAX_OPTIONS
            for option in np.arange(lower[variable], upper[variable] + 1)
        ]
        self._variables = np.array([variable for variable, _ in pairs], dtype=int)
        self._options = np.array([option for _, option in pairs])
        self.columns = dim + len(pairs)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Return the (q, columns) model inputs for (q, dim) unit-cube `points`."""
        if not len(self._options):
            return self._archive.snap(points)
        one_hot = self._archive.scale_to_bounds(points)[:, self._variables] == self._options
        inputs = np.hstack([self._archive.snap(points), 0.5 * one_hot])
        inputs[:, self._variables] = 0.0
        return inputs
