"""Survivor and parent selection, each decided as soon as no outstanding score can change it.

With k candidates of a generation unscored, the best μ − k of the others are certain to survive. So survivors are
selected one at a time, and their offspring can be written while the generation is still being evaluated. Parents are
drawn uniformly by index into that list, which is equivalent to drawing them from the complete list.
"""

from __future__ import annotations

import heapq
import random
from collections.abc import Iterable, Sequence

from ...config.strategy import Strategy
from ...digests import derive_seed
from .candidate import Candidate


def rank_candidates(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=_get_sort_key)


def _get_sort_key(candidate: Candidate) -> tuple[float, ...]:
    """Return the sort key of `candidate`; the lowest key is best.

    The lower number breaks ties. Among failed candidates, the latest with code is best, so that fixes accumulate.
    """
    score = candidate.score
    if not candidate.is_valid:
        return 2, not score.source, -candidate.number
    # Fitness is compared only between candidates that had the same runs.
    return bool(score.dropped_after), -(score.dropped_after or 0), -score.fitness, candidate.number


class Population:
    def __init__(self, strategy: Strategy, generations: Sequence[range], crossover: float, seed: int) -> None:
        self._strategy = strategy
        self.members: list[Candidate] = []
        self._survivors: list[list[Candidate]] = [[]]  # of each generation
        self._selection_heap: list[tuple[object, Candidate]] = []
        self._unscored_count = len(generations[0])
        # For each candidate, its parents' generation, and their indices among that generation's survivors.
        self._draws: list[tuple[int, list[int]]] = [(0, [])] * len(generations[0])
        for parent_generation, numbers in enumerate(generations[1:]):
            rng = random.Random(derive_seed(seed, "parents", parent_generation))
            draws = [_draw_parent_indices(rng, strategy.parents, crossover) for _ in numbers]
            self._draws += [(parent_generation, indices) for indices in sorted(draws, key=max)]

    @property
    def generation(self) -> int:
        """The generation of the next candidate to be added."""
        return len(self._survivors) - 1

    def get_parents(self, number: int) -> list[Candidate] | None:
        """Return the parents of candidate `number`, best first, or None if they depend on an outstanding score."""
        parent_generation, indices = self._draws[number]
        if parent_generation > self.generation or any(
            index >= len(self._survivors[parent_generation]) for index in indices
        ):
            return None
        return rank_candidates(self._survivors[parent_generation][index] for index in indices)

    def add_candidate(self, candidate: Candidate) -> None:
        """Add `candidate` to the population. Calls must be in order of `candidate.number`."""
        self.members.append(candidate)
        self._update_survivors(candidate)
        if not self._unscored_count:
            elites = self._survivors[-1] if self._strategy.elitist else []
            self._survivors.append([])
            self._selection_heap, self._unscored_count = [], len(elites) + self._strategy.offspring
            for parent in elites:
                self._update_survivors(parent)

    def _update_survivors(self, candidate: Candidate) -> None:
        heapq.heappush(self._selection_heap, (_get_sort_key(candidate), candidate))
        self._unscored_count -= 1
        if self._unscored_count < self._strategy.parents:
            self._survivors[-1].append(heapq.heappop(self._selection_heap)[1])


def _draw_parent_indices(rng: random.Random, survivor_count: int, crossover: float) -> list[int]:
    # Only `random()` is guaranteed to give the same sequence in every Python version.
    first_index = int(rng.random() * survivor_count)
    if survivor_count == 1 or rng.random() >= crossover:
        return [first_index]
    return [first_index, (first_index + 1 + int(rng.random() * (survivor_count - 1))) % survivor_count]
