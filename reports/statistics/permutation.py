"""The permutation distribution of a sum over problems of the difference between two algorithms' means."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Terms are rounded to this many steps per standard deviation of the sum, so that the distribution is a convolution.
# Rounding ignores which side a value is on, which keeps the test exact.
_STEPS_PER_SD = 128
# Above either limit, the normal approximation is used.
_MAX_EXACT_PAIRS = 1_000
_MAX_EXACT_CELLS = 800  # the smaller side's size times both sides' size, on one problem


class Stratum(NamedTuple):
    """One problem's finite values. If `is_paired`, only values with the same index are exchangeable."""

    first: np.ndarray
    second: np.ndarray
    is_paired: bool

    @property
    def min_tail(self) -> float:
        """The smallest one-sided p that samples of these sizes can give."""
        if self.is_paired:
            return 0.5 ** len(self.first)
        sizes = len(self.first), len(self.second)
        return 1 / math.comb(sum(sizes), min(*sizes, 30))


def compute_tails(strata: Sequence[Stratum]) -> tuple[float, float]:
    """Return the upper and lower tail probabilities of the observed sum over `strata` under random labels."""
    differences = [(first - second) / len(first) for first, second, is_paired in strata if is_paired]
    pair_terms = np.concatenate([np.empty(0), *differences])
    pools = [
        (np.concatenate([first, second]) * (1 / len(first) + 1 / len(second)), len(first))
        for first, second, is_paired in strata
        if not is_paired
    ]
    pools = [(terms - terms.min(), size) for terms, size in pools if terms.min() < terms.max()]
    pool_variance = sum(terms.var(ddof=1) * size * (1 - size / len(terms)) for terms, size in pools)
    standard_deviation = math.sqrt(pair_terms @ pair_terms + pool_variance)
    if not standard_deviation:
        return 1.0, 1.0
    cell_count = max((min(size, len(terms) - size) * len(terms) for terms, size in pools), default=0)
    if cell_count > _MAX_EXACT_CELLS or np.count_nonzero(pair_terms) > _MAX_EXACT_PAIRS:
        total = pair_terms.sum() + sum(terms[:size].sum() - size * terms.mean() for terms, size in pools)
        # Tied scores make the distribution a lattice, which needs a continuity correction of half a step.
        gaps = [np.diff(np.unique(terms)).min() for terms, _ in pools]
        correction = max([*gaps, 2 * min(np.abs(pair_terms[pair_terms != 0]), default=0)]) / 2
        upper, lower = (
            math.erfc((sign * total - correction) / standard_deviation / math.sqrt(2)) / 2 for sign in (1, -1)
        )
        return upper, lower

    step = standard_deviation / _STEPS_PER_SD
    pair_steps = _round_to_steps(2 * np.abs(pair_terms), step)
    mass, observed = compute_pair_mass(pair_steps), int(pair_steps[pair_terms > 0].sum())
    for terms, size in pools:
        steps = _round_to_steps(terms, step)
        mass = np.convolve(mass, compute_subset_mass(steps, size))
        observed += int(steps[:size].sum() - np.sort(steps)[:size].sum())
    return min(float(mass[observed:].sum()), 1.0), min(float(mass[: observed + 1].sum()), 1.0)


def _round_to_steps(values: np.ndarray, step: float) -> np.ndarray:
    return np.ceil(np.round(values / step, 6)).astype(int)


def compute_pair_mass(steps: np.ndarray) -> np.ndarray:
    """Return the distribution of the sum of `steps`, each included with probability one half."""
    mass = np.zeros(steps.sum() + 1)
    mass[0] = 1.0
    for step in steps[steps > 0].tolist():
        mass[step:] += mass[:-step]
        mass /= 2
    return mass


def compute_subset_mass(steps: np.ndarray, size: int) -> np.ndarray:
    """Return the distribution of the sum of `size` random elements of `steps`, from its smallest possible value."""
    if 2 * size > len(steps):
        return compute_subset_mass(steps, len(steps) - size)[::-1]
    ordered = np.sort(steps)
    width = int(ordered[-size:].sum()) + 1
    counts = np.zeros((size + 1, width))
    counts[0, 0] = 1.0
    for step in steps.tolist():
        counts[1:, step:] += counts[:-1, : width - step]
    return counts[size, ordered[:size].sum() :] / counts[size].sum()
