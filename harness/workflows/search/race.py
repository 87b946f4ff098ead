"""Racing: a candidate gets more runs, and finally tuning, if it ranks well among the earlier candidates.

This is asynchronous successive halving (Li et al., 2020) applied in order of candidate number, so no decision
depends on the order in which runs finish.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...config.strategy import Strategy

FIRST_RUNG_RUN_COUNT, REDUCTION_FACTOR = 3, 3
MIN_PROMOTED_COUNT = 3  # the top ranks that every rung promotes, so that a search has enough finalists
MIN_COUNT_TO_TUNE_SECOND_BEST = 10


def plan_rungs(run_count: int) -> list[int]:
    """Return the cumulative run count at each rung. The last is `run_count`, the full suite."""
    rungs = [FIRST_RUNG_RUN_COUNT]
    while rungs[-1] * 1.5 <= run_count:
        rungs.append(rungs[-1] * REDUCTION_FACTOR)
    return [*rungs[:-1], run_count]


class Race:
    """The untuned fitness, at each rung that it reached, of every earlier candidate."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy
        self._entries: list[tuple[int, Sequence[float]]] = []

    def record_rungs(self, generation: int, rungs: Sequence[float]) -> None:
        self._entries.append((generation, rungs))

    def should_promote_candidate(self, generation: int, rung: int, fitness: float) -> bool:
        """Return True if `fitness` is in the best third at `rung`, or could qualify as a parent in `generation`.

        Ties are promoted.
        """
        # Without elitism, parents are selected from one generation, so earlier generations do not count.
        other_fitnesses = [
            rungs[rung]
            for entry_generation, rungs in self._entries
            if len(rungs) > rung and (self._strategy.elitist or entry_generation == generation)
        ]
        return sum(other_fitness > fitness for other_fitness in other_fitnesses) < max(
            self._strategy.parents, MIN_PROMOTED_COUNT, len(other_fitnesses) / REDUCTION_FACTOR
        )

    def should_tune_candidate(self, rungs: Sequence[float]) -> bool:
        """Return True if the full-suite fitness in `rungs` is the best so far, or the second best of many candidates.

        A tuning costs as much as a dozen candidates' races. The earlier candidate wins a tie.
        """
        final_fitnesses = (other_rungs[-1] for _, other_rungs in self._entries if len(other_rungs) == len(rungs))
        valid_count = sum(bool(other_rungs) for _, other_rungs in self._entries)
        return sum(fitness >= rungs[-1] for fitness in final_fitnesses) < (
            2 if valid_count >= MIN_COUNT_TO_TUNE_SECOND_BEST else 1
        )
