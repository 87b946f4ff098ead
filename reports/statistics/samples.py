"""Two algorithms' scores on one problem: the input of a comparison."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reports.statistics.measures import SOLVED, Measure

# Three equal repeats on both sides arise by chance in at most 1 of 32 comparisons, even with a two-valued score.
_MIN_CONSTANT_REPEATS = 3


@dataclass(frozen=True)
class Sample:
    """Two algorithms' scores, in the user's units and sign. NaN is a run without a value, which ranks last.

    is_paired: scores with the same index come from one instance. Otherwise an algorithm's runs are exchangeable.
    is_always_paired: each repeat draws a shared instance, so constant scores show that the draws do not vary.
    alternatives: the same runs' scores under other reasonable reference points.
    """

    problem: str
    measure: Measure
    scores: np.ndarray
    opponent_scores: np.ndarray
    is_paired: bool = False
    is_always_paired: bool = False
    alternatives: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    @property
    def is_constant(self) -> bool:
        """Whether the repeats are necessarily identical, so that they count as one observation."""
        if not self.is_always_paired or len(self.scores) < _MIN_CONSTANT_REPEATS:
            return False
        sides = (merge_ties(side, self.measure.tolerance) for side in (self.scores, self.opponent_scores))
        return all((side == side[0]).all() for side in sides)

    def get_signed_scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Return both algorithms' independent observations. Higher is better, and a missing value is minus infinity."""
        scores = np.concatenate([self.scores, self.opponent_scores]).astype(float)
        if self.measure.logarithmic:
            scores = np.maximum(scores, SOLVED)
        scores = np.where(np.isfinite(scores), self.measure.sign * scores, -np.inf)
        first, second = np.split(merge_ties(scores, self.measure.tolerance), [len(self.scores)])
        return (first[:1], second[:1]) if self.is_constant else (first, second)


def merge_ties(values: np.ndarray, tolerance: float) -> np.ndarray:
    """Return a copy of `values` in which adjacent values within the relative `tolerance` are equal."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    with np.errstate(invalid="ignore", over="ignore"):
        is_tied = np.diff(ordered) <= tolerance * np.minimum(np.abs(ordered[1:]), np.abs(ordered[:-1]))
    group_starts = np.where(np.append(False, is_tied), 0, np.arange(len(values)))
    merged = np.empty_like(ordered)
    merged[order] = ordered[np.maximum.accumulate(group_starts)]
    return merged
