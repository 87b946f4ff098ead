"""The Gaussian noise that a suite's `noise` key adds to objective values."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

_compute_normal_quantile = NormalDist().inv_cdf


class AddedNoise:
    """Noise as a function of the seed, the point and the number of earlier evaluations of that point.

    It does not depend on the order of calls, so an algorithm that evaluates from several threads replays.
    """

    def __init__(self, seed: int, standard_deviations: Sequence[float]) -> None:
        self._seed_hash = hashlib.shake_128(f"{seed}:".encode())
        self._standard_deviations = standard_deviations
        self._integers = struct.Struct(f"<{len(standard_deviations)}Q")
        self._evaluation_counts: dict[bytes, int] = {}

    def draw_samples(self, points: np.ndarray) -> list[list[float]]:
        """Return one sample per objective for each row of `points`, and count each row as evaluated."""
        return [self._draw_sample(point.tobytes()) for point in points + 0.0]  # adding 0.0 maps -0.0 to 0.0

    def _draw_sample(self, point_bytes: bytes) -> list[float]:
        point_hash = self._seed_hash.copy()
        point_hash.update(point_bytes)
        point_key = point_hash.digest(16)  # bounds the memory per point, whatever the dimension
        count = self._evaluation_counts.get(point_key, 0)
        self._evaluation_counts[point_key] = count + 1
        point_hash.update(count.to_bytes(8))
        integers = self._integers.unpack(point_hash.digest(self._integers.size))
        # The midpoint of one of 2**52 intervals is exactly representable, and is never 0 or 1.
        return [
            deviation * _compute_normal_quantile(((integer >> 12) + 0.5) / 2**52)
            for deviation, integer in zip(self._standard_deviations, integers, strict=True)
        ]
