"""Hypervolume improvement of a point over a front. Values are normalised, so that the front spans about [0, 1]."""

from typing import Protocol, Self

import numpy as np

_MAX_BOXES = 1000
_DIRECTION_COUNT = 1024


class Gain(Protocol):
    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Return the (q,) gains of (q, m) `values`; without a gain, the negated distance to the improving region."""

    def add(self, value: np.ndarray) -> None:
        """Add `value` to the front."""


class UpperBounds:
    """The local upper bounds (corners) of the non-dominated region (Lacour, Klamroth and Fonseca, 2017).

    `defining[u, k]` is the point that sets coordinate k of corner u. There are about 2n corners for three
    objectives, and too many to list beyond that.
    """

    def __init__(self, defining: np.ndarray) -> None:
        self.defining = defining

    @classmethod
    def empty(cls, objectives: int) -> Self:
        return cls(np.where(np.eye(objectives, dtype=bool), np.inf, -np.inf)[None])

    def add(self, value: np.ndarray) -> None:
        dominated_mask = (self.defining.diagonal(0, 1, 2) > value).all(axis=1)
        removed = self.defining[dominated_mask]
        # Lowering coordinate k gives a true corner only if the other defining points stay below it.
        corners, axes = np.nonzero(value >= np.where(np.eye(len(value), dtype=bool), -np.inf, removed).max(axis=1))
        added = removed[corners]
        added[np.arange(len(added)), axes] = value
        self.defining = np.concatenate([self.defining[~dominated_mask], added])


class BoxGain:
    """Exact gain, from a partition of the non-dominated region into boxes. Above `_MAX_BOXES`, boxes are sampled."""

    def __init__(self, defining: np.ndarray, reference: np.ndarray, rng: np.random.Generator) -> None:
        if len(defining) > _MAX_BOXES:
            defining = defining[rng.choice(len(defining), _MAX_BOXES, replace=False)]
        self._bounds, self._reference = UpperBounds(defining), reference
        self._make_boxes()

    def add(self, value: np.ndarray) -> None:
        self._bounds.add(value)
        self._make_boxes()

    def _make_boxes(self) -> None:
        defining = self._bounds.defining
        upper = np.minimum(defining.diagonal(0, 1, 2), self._reference)
        earlier = ~np.tri(len(self._reference), dtype=bool)  # [k, j]: k < j
        lower = np.where(earlier, defining, -np.inf).max(axis=1)
        self._lower, self._upper = (np.ascontiguousarray(side.T, np.float32) for side in (lower, upper))  # (m, boxes)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(values.T, np.float32)[:, :, None]  # (m, q, 1)
        volumes = np.ones((len(values), self._upper.shape[1]), np.float32)
        for lower, upper, column in zip(self._lower, self._upper, columns, strict=True):
            volumes *= np.maximum(upper - np.maximum(lower, column), 0)
        gains = volumes.sum(axis=1)
        zero_gain_mask = gains == 0
        margins = (self._upper[:, None] - columns[:, zero_gain_mask]).min(axis=0)
        gains[zero_gain_mask] = np.minimum(margins.max(axis=1, initial=-np.inf), 0)
        return gains


class RayGain:
    """A Monte Carlo estimate of the gain for any number of objectives, up to a constant factor.

    Hypervolume is proportional to the mean m-th power of the dominated region's extent from the reference point along a
    random direction.
    """

    def __init__(self, front: np.ndarray, reference: np.ndarray, rng: np.random.Generator) -> None:
        directions = np.abs(rng.standard_normal((len(reference), _DIRECTION_COUNT)))
        # Scaling by the reference point distributes the rays over the front's bounding box.
        self._inverse_directions = np.linalg.norm(directions, axis=0) / directions / reference[:, None]  # (m, rays)
        self._reference = reference
        self._front_extents = self._compute_extents(front).max(axis=0, initial=0.0)

    def _compute_extents(self, values: np.ndarray) -> np.ndarray:
        extents = np.full((len(values), _DIRECTION_COUNT), np.inf)
        for margin, inverse_direction in zip((self._reference - values).T, self._inverse_directions, strict=True):
            np.minimum(extents, margin[:, None] * inverse_direction, out=extents)
        return extents

    def add(self, value: np.ndarray) -> None:
        self._front_extents = np.maximum(self._front_extents, self._compute_extents(value[None])[0])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        extents, power = self._compute_extents(values), len(self._reference)
        points, rays = np.nonzero(extents > self._front_extents)
        gains = np.bincount(points, extents[points, rays] ** power - self._front_extents[rays] ** power, len(values))
        return np.where(gains > 0, gains, np.minimum((extents - self._front_extents).max(axis=1), 0))
