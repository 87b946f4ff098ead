"""Uniform random sampling: the baseline that every other algorithm should outperform."""

import numpy as np

from .contract.archive import Archive
from .contract.base import Algorithm

SPACE: dict[str, object] = {}


class RandomSearch(Algorithm):
    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(rng.random((self.budget, self.dim)))
