"""(μ+λ) and (μ,λ) strategies and independent sampling, and the generations that they divide a search into."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..errors import UsageError

MAX_GENERATION_SIZE = 1_000


@dataclass(frozen=True)
class Strategy:
    parents: int  # μ; 0 for independent sampling
    offspring: int  # λ
    elitist: bool

    @classmethod
    def from_string(cls, text: str) -> Strategy:
        if str(text).strip().lower() == "independent":
            return cls(0, 0, elitist=True)
        match = re.fullmatch(
            r"\(?(\d{1,9})([+,])(\d{1,9})\)?(-es)?", re.sub(r"\s*([+,()])\s*", r"\1", str(text).lower())
        )
        if not match:
            raise UsageError(
                f"strategy must be M+N (elitist, as in 4+16), M,N (as in 8,16) or independent, not {text!r}."
            )
        parents, offspring, elitist = int(match[1]), int(match[3]), match[2] == "+"
        if not (1 <= parents <= MAX_GENERATION_SIZE and 1 <= offspring <= MAX_GENERATION_SIZE):
            raise UsageError(f"strategy must have 1 to {MAX_GENERATION_SIZE:,} parents and offspring, not {text!r}.")
        if not elitist and offspring < parents:
            raise UsageError(f"The strategy {text} cannot choose {parents} parents from {offspring} offspring.")
        return cls(parents, offspring, elitist)

    def __str__(self) -> str:
        return f"{self.parents}{'+' if self.elitist else ','}{self.offspring}" if self.parents else "independent"

    def split_generations(self, candidate_count: int, initial_count: int = 0) -> list[range]:
        """Return the range of candidate numbers of each generation, with `candidate_count` rounded up to a full
        generation.

        The first generation has at least `initial_count` candidates.
        """
        if not self.parents:
            return [range(max(candidate_count, initial_count))]
        first_size = max(self.parents, initial_count)
        starts = range(first_size, candidate_count, self.offspring)
        return [range(first_size), *(range(start, start + self.offspring) for start in starts)]
