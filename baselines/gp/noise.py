"""Noise detection by a repeated evaluation, since a likelihood cannot distinguish noise from fine structure."""

import numpy as np

from ..contract.archive import Archive

_PERTURBATION = 1e-12


def detect_noise(archive: Archive) -> bool:
    """Return True if perturbing a front point of `archive` by 1e-12 changes an objective.

    Also return True if the test is impossible, for example when all variables are discrete.
    """
    row, real_mask = archive.front()[0], np.array(archive.kinds) == "real"
    if not (real_mask.any() and archive.remaining) or archive.failed[row]:
        return True
    median_deviation = np.median(np.abs(archive.F - archive.F[row]), axis=0)
    perturbed_values = archive.evaluate(
        archive.X[row] + np.where(archive.X[row] < 0.5, _PERTURBATION, -_PERTURBATION) * real_mask
    )[0]
    return bool(
        (np.abs(perturbed_values - archive.F[row]) > 1e-8 * median_deviation + 1e-14 * np.abs(perturbed_values)).any()
    )
