"""Estimation of a reference point or scale from observed values, equivariant to shift and scale, ignoring penalties."""

from __future__ import annotations

import moocore
import numpy as np

_MARGIN = 0.1
_GAP_FACTOR = 10  # minimum penalty gap, as a multiple of the range of the values below it
_MIN_VALUES_BELOW_GAP = 5
_UPPER_QUANTILE = 0.95
_OUTLIER_FACTOR = 10  # multiple of the distance from the best value to the median
_DOMINANCE_TOLERANCE = 0.02  # fraction of an objective's inlier range


def estimate_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the minimum and the lower quartile of the distinct non-penalty `values` of one minimised objective."""
    # A constant penalty is one distinct value however often it occurs, and graded penalties lie beyond a wide gap.
    distinct = np.unique(values)
    gaps = find_wide_gaps(distinct)
    distinct = distinct[: gaps[-1] + 1] if len(gaps) else distinct
    if len(distinct) == 1:
        return distinct, distinct + (abs(distinct[0]) or 1)
    return distinct[:1], distinct[[max(1, len(distinct) // 4)]]


def estimate_box(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ideal point and the reference point for `values` of several minimised objectives.

    The reference point lies a margin beyond the front, and beyond nearly all points that are within the front's range
    in some objective. The front of a few short runs is often only part of the true front, and the adjacent points
    indicate how far the remainder extends. A point that is worse than the entire front in every objective, such as a
    penalised point, is ignored.
    """
    values = remove_outliers(values)
    front = moocore.filter_dominated(values)
    ideal, nadir = front.min(axis=0), front.max(axis=0)
    adjacent_points = values[(values <= nadir).any(axis=1)]
    upper_bound = np.maximum(nadir, np.quantile(adjacent_points, _UPPER_QUANTILE, axis=0))
    # If the objectives do not conflict, the front is one point, so the dominated points determine the box size.
    medians = np.array([_compute_distinct_median(column) for column in values.T])
    upper_bound = (
        np.where(upper_bound > ideal, upper_bound, medians) if len(front) > 1 else np.maximum(upper_bound, medians)
    )
    side_lengths = np.where(upper_bound > ideal, upper_bound - ideal, 1.0)
    return ideal, ideal + (1 + _MARGIN) * side_lengths


def remove_outliers(values: np.ndarray) -> np.ndarray:
    """Return the distinct rows of `values` that do not appear to be penalised.

    A penalty that grows with the violation leaves no gap. An outlier in any objective is therefore retained only if it
    is non-dominated and clearly better than all inliers in some objective, like the end of a long-tailed front.
    """
    values = np.unique(remove_penalties(values), axis=0)
    lowest, medians = values.min(axis=0), np.array([_compute_distinct_median(column) for column in values.T])
    is_outlier = (values > lowest + _OUTLIER_FACTOR * (medians - lowest)).any(axis=1)
    if is_outlier.all() or not is_outlier.any():
        return values
    inliers = values[~is_outlier]
    relaxed_front = moocore.filter_dominated(inliers) - _DOMINANCE_TOLERANCE * np.ptp(inliers, axis=0)
    outliers = values[is_outlier & moocore.is_nondominated(values)]
    return np.vstack([inliers, *(point for point in outliers if not (relaxed_front <= point).all(axis=1).any())])


def find_wide_gaps(distinct_values: np.ndarray) -> np.ndarray:
    """Return the indices of the sorted `distinct_values` that precede a gap far wider than the range up to them."""
    gaps = np.flatnonzero(np.diff(distinct_values) > _GAP_FACTOR * (distinct_values[:-1] - distinct_values[0]))
    return gaps[gaps + 1 >= _MIN_VALUES_BELOW_GAP]


def remove_penalties(values: np.ndarray) -> np.ndarray:
    """Return the rows of `values` with no objective beyond a gap far wider than the range of its better values."""
    is_retained = np.ones(len(values), dtype=bool)
    for column in values.T:
        distinct = np.unique(column)
        gaps = find_wide_gaps(distinct)
        # Runs that converge leave a tight cluster of the best values, with a gap above it that is not a penalty.
        gaps = gaps[gaps + 1 >= len(distinct) // 10]
        if len(gaps) and _is_penalty(distinct, int(gaps[0])):
            is_retained &= column <= distinct[gaps[0]]
    return values[is_retained] if is_retained.any() else values


def _compute_distinct_median(column: np.ndarray) -> float:
    """Return the median of the distinct values of `column`, so that a repeated bound or penalty cannot dominate."""
    distinct = np.unique(column)
    return float(distinct[len(distinct) // 2])


def _is_penalty(distinct_values: np.ndarray, gap_index: int) -> bool:
    """Return True if the gap after `gap_index` in `distinct_values` indicates a penalty.

    A disconnected front also has wide gaps, but rarely a thousand times as wide as one of its segments.
    """
    return gap_index >= len(distinct_values) - 4 or distinct_values[gap_index + 1] - distinct_values[
        gap_index
    ] > _GAP_FACTOR**3 * (distinct_values[gap_index] - distinct_values[0])
