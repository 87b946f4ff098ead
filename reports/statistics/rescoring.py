"""Recomputation of hypervolumes from runs' fronts, for problems with an automatic reference point."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import moocore
import numpy as np

from reports.statistics.reference_point import estimate_box, remove_outliers
from reports.statistics.samples import Sample

_MAX_EXACT_OBJECTIVES = 5
_DIRECTION_COUNT, _PAIR_DIRECTION_COUNT = 2**15, 2**11  # pairs need three hypervolumes for each run and opponent
_NEAR_MARGIN, _FAR_FACTOR = 0.1, 3


def compute_volumes(
    fronts: Sequence[np.ndarray], ideal: np.ndarray, reference: np.ndarray, direction_count: int = _DIRECTION_COUNT
) -> np.ndarray:
    """Return the hypervolume of each of the minimised `fronts`, as a fraction of the `ideal`–`reference` box."""
    volumes, origin = np.zeros(len(fronts)), np.zeros(len(reference))
    for index, front in enumerate(fronts):
        points = (front[(front < reference).all(axis=1)] - reference) / (reference - ideal)
        if len(points) and len(reference) <= _MAX_EXACT_OBJECTIVES:
            volumes[index] = moocore.hypervolume(points, ref=origin)
        elif len(points):
            volumes[index] = moocore.hv_approx(points, ref=origin, nsamples=direction_count)
    return volumes


def rescore_pair(sample: Sample, fronts: Sequence[np.ndarray], opponent_fronts: Sequence[np.ndarray]) -> Sample:
    """Return `sample` rescored with a reference point derived only from `fronts` and `opponent_fronts`.

    Its `alternatives` hold the scores for a nearer and a farther reference point.
    """
    all_fronts = [*fronts, *opponent_fronts]
    if not any(map(len, all_fronts)):
        return sample
    points = np.vstack(all_fronts)
    ideal, reference = estimate_box(points)
    nadir = moocore.filter_dominated(remove_outliers(points)).max(axis=0)
    references = [reference, nadir + _NEAR_MARGIN * (reference - ideal), ideal + _FAR_FACTOR * (reference - ideal)]
    volumes = [compute_volumes(all_fronts, ideal, point, _PAIR_DIRECTION_COUNT) for point in references]
    (scores, opponent_scores), *alternatives = ((row[: len(fronts)], row[len(fronts) :]) for row in volumes)
    return replace(sample, scores=scores, opponent_scores=opponent_scores, alternatives=tuple(alternatives))
