"""Secret instances: keyed transformations of the search space that keep the front and move its solutions."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

MIRROR_PREFIX = "mirrored-"  # a key with this prefix selects a `Mirror`


def choose_disguise(
    key: str, name: str, repeat: int, lower: np.ndarray, upper: np.ndarray, kinds: Sequence[str]
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the map, selected by `key`, from an algorithm's points to the problem's. It takes one point or rows."""
    return (Mirror if key.startswith(MIRROR_PREFIX) else Disguise)(
        lower, upper, kinds, create_instance_rng(key, name, repeat)
    )


def create_instance_rng(key: str | None, name: str, repeat: int) -> np.random.Generator:
    """Return the generator for instance `repeat` of the problem `name`. If `key` is None, its seed is public."""
    text = f"{len(key or '')}:{key or ''}:{name}/{repeat}"
    return np.random.default_rng(int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()))


class Disguise:
    """A map of the box onto itself under which the image of any fixed point is uniform over the keys.

    Knowledge of the construction therefore gives no advantage. The real axes are permuted, and each is mapped by the
    continuous fold u -> |2 frac(u + s) - 1|, with a secret s. An integer or choice axis is shifted cyclically by an
    integer number of cells, so that an algorithm can still tell which points decode to the same design.
    """

    def __init__(self, lower: np.ndarray, upper: np.ndarray, kinds: Sequence[str], rng: np.random.Generator) -> None:
        self._lower, self._upper, self._span = lower, upper, upper - lower
        self._is_real = real = np.array([kind == "real" for kind in kinds])
        self._order = _shuffle_real_axes(kinds, rng)
        self._shift = rng.random(len(lower))
        self._cell_counts = np.where(real, 1, np.round(self._span))
        self._cell_offset = np.floor(self._shift * self._cell_counts)
        self._all_real = bool(real.all())

    def __call__(self, points: np.ndarray) -> np.ndarray:
        unit = ((points - self._lower) / self._span).take(self._order, axis=-1)
        # Rounding can make lower + span exceed upper, where a problem may be undefined.
        folded = np.minimum(self._lower + self._span * np.abs((unit + self._shift) % 1 * 2 - 1), self._upper)
        if self._all_real:
            return folded
        cell = np.clip(np.floor(points + 0.5) - (self._lower + 0.5), 0, self._cell_counts - 1)
        return np.where(self._is_real, folded, self._lower + 0.5 + (cell + self._cell_offset) % self._cell_counts)


class Mirror:
    """A permutation of real axes with equal bounds, and a random reflection of each axis: an equivalent problem.

    Unlike `Disguise`, it leaves optima on the bounds, where searches that clip their steps find them easily. It does
    not protect a score, but an algorithm that scores worse under it has prior knowledge of the original problem.
    """

    def __init__(self, lower: np.ndarray, upper: np.ndarray, kinds: Sequence[str], rng: np.random.Generator) -> None:
        self._lower, self._upper, self._span = lower, upper, upper - lower
        self._order, self._reflected = np.arange(len(lower)), rng.random(len(lower)) < 0.5
        # Permuting axes with different bounds would change the problem for a search with a fixed step size.
        groups = defaultdict(list)
        for axis in np.flatnonzero([kind == "real" for kind in kinds]):
            groups[lower[axis], upper[axis]].append(axis)
        for axes in groups.values():
            self._order[axes] = rng.permutation(axes)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        unit = ((points - self._lower) / self._span).take(self._order, axis=-1)
        return np.minimum(self._lower + self._span * np.where(self._reflected, 1 - unit, unit), self._upper)


def _shuffle_real_axes(kinds: Sequence[str], rng: np.random.Generator) -> np.ndarray:
    order, real = np.arange(len(kinds)), [kind == "real" for kind in kinds]
    order[real] = rng.permutation(order[real])
    return order
