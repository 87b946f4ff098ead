"""Digests by which two runs' evaluated points are compared."""

from __future__ import annotations

import hashlib

import numpy as np


def hash_sequence(buffer: bytes | memoryview) -> str:
    return hashlib.sha256(buffer).hexdigest()[:32]


def hash_multiset(points: np.ndarray) -> str:
    """Return a digest of the rows of `points` that counts repeated rows and ignores their order."""
    rows = np.ascontiguousarray(points + 0.0, dtype="<f8")  # adding 0.0 maps -0.0 to 0.0
    return hash_sequence(np.sort(rows.view(f"V{8 * points.shape[1]}").ravel()).tobytes())
