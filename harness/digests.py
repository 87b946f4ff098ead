"""Stable hashes of JSON-serialisable data."""

import hashlib
import json
from typing import Any


def compute_digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def derive_seed(*parts: Any) -> int:
    """Return a seed derived from `parts`. It is below 2**31, which every library accepts."""
    return int(compute_digest(*parts)[:8], 16) >> 1
