"""26 circles in the unit square: a five-by-five grid, and one small circle in a gap."""

import numpy as np

# Touching circles would overlap by a rounding error, which an exact checker rejects.
CLEARANCE = 1e-12


def run_packing() -> tuple[np.ndarray, np.ndarray, float]:
    ticks = np.linspace(0.1, 0.9, 5)
    centres = np.array([*((x, y) for x in ticks for y in ticks), (0.2, 0.2)])
    radii = np.append(np.full(25, 0.1), 0.1 * (np.sqrt(2) - 1)) - CLEARANCE
    return centres, radii, float(radii.sum())
