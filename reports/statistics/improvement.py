"""The probability of improvement, with a stratified bootstrap interval (Agarwal et al., NeurIPS 2021)."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import pandas as pd

from reports.statistics.pairs import PairTables, compute_net_wins
from reports.statistics.samples import Sample
from reports.statistics.significance import ALPHA

RESAMPLES = 2_000
MAX_DRAWS = 2_000_000  # per sample; a sample of thousands of runs needs fewer than RESAMPLES resamples


def estimate_improvement(tables: PairTables) -> pd.DataFrame:
    """Return, per pair in `tables`, the probability that an algorithm's run beats its opponent's on a random problem.

    Ties count half. The interval resamples runs within each problem, so it applies only to these problems.
    """
    rows = []
    for pair, (a, b) in enumerate(tables.pairs):
        samples = [tables.samples[pair, problem] for problem in np.flatnonzero(tables.tiers[pair] == 0).tolist()]
        if not (samples := [sample for sample in samples if len(sample.scores)]):
            continue
        wins = list(map(compute_net_wins, samples))
        low = high = np.nan
        if any(min(map(len, sample.get_signed_scores())) > 1 for sample in samples):
            resampled = np.zeros(RESAMPLES)
            for stratum, (sample, net_wins) in enumerate(zip(samples, wins, strict=True)):
                resampled += net_wins if abs(net_wins) == 1 else _resample_wins(sample, stratum)
            low, high = (1 + np.quantile(resampled / len(samples), [ALPHA / 2, 1 - ALPHA / 2])) / 2
        failure_counts = (
            tables.head_to_head.count_failures(name, [sample.problem for sample in samples]) for name in (a, b)
        )
        rows.append((a, b, len(samples), (1 + np.mean(wins)) / 2, low, high, *failure_counts))
    columns = ["algorithm", "opponent", "problems", "probability", "low", "high", "failed", "opponent_failed"]
    return pd.DataFrame(rows, columns=columns)


def _resample_wins(sample: Sample, stratum: int) -> np.ndarray:
    first, second = sample.get_signed_scores()
    weights, _ = _draw_weights(len(first), stratum, 0)
    if sample.is_paired:
        return np.resize(weights @ ((first > second).astype(float) - (first < second)), RESAMPLES)
    first, second = np.sort(first), np.sort(second)
    _, cumulative_weights = _draw_weights(len(second), stratum, 1)
    count = min(len(weights), len(cumulative_weights))
    net_wins = (
        cumulative_weights[:count, second.searchsorted(first, "left")]
        + cumulative_weights[:count, second.searchsorted(first, "right")]
        - 1
    )
    return np.resize(np.einsum("ij,ij->i", weights[:count], net_wins), RESAMPLES)


@lru_cache(maxsize=64)
def _draw_weights(size: int, stratum: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the bootstrap weights of `size` runs in each resample, and their exclusive cumulative sums.

    The generator is seeded by `size`, `stratum` and `side`, so that reports are reproducible.
    """
    count = min(RESAMPLES, max(MAX_DRAWS // size, 200))
    draws = np.random.default_rng([size, stratum, side]).integers(size, size=(count, size))
    draws += size * np.arange(count)[:, None]
    weights = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float32) / size
    return weights, np.pad(weights.cumsum(axis=1), ((0, 0), (1, 0)))
