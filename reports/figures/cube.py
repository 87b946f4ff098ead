"""The grid and the initial camera angle of a 3-D panel."""

from __future__ import annotations

import numpy as np

from reports.figures.axes import Axis
from reports.figures.chart import Series, join_paths
from reports.figures.styles import FOREGROUND_COLOUR, Style

# In degrees. The camera is at the corner where all objectives are worst, so the grid planes are behind the front.
AZIMUTH, ELEVATION = 45, 24
# The cube's edge length, as a fraction of the side of the panel.
SCALE = 0.54
# For each axis, the offset of its tick labels and the position of its title, in unit-cube coordinates.
_TICK_OFFSETS = np.array([[0, 1.13, -0.03], [1.13, 0, -0.03], [1.1, -0.1, 0]])
_TITLE_POSITIONS = np.array([[0.5, 1.42, -0.07], [1.42, 0.5, -0.07], [1.06, -0.06, 1.13]])


def plot_cube_grid(axes: list[Axis]) -> list[Series]:
    """Return the series for the tick labels and titles of `axes`, and for the three grid planes."""
    grid_lines, tick_positions, texts = [], [], []
    for axis_index, axis in enumerate(axes):
        ticks = {float(axis.to_fractions(value)): text for value, text in axis.choose_ticks(5).items()}
        direction = np.eye(3)[axis_index]
        for fraction in (0, 1, *ticks):
            grid_lines += [
                [fraction * direction, fraction * direction + other]
                for other in np.delete(np.eye(3), axis_index, axis=0)
            ]
        # Tick labels at the ends of two axes would overlap in the corner.
        inner_fractions = [fraction for fraction in ticks if 0.08 < fraction < 0.92]
        for fraction in inner_fractions[:: 2 if len(inner_fractions) > 3 else 1]:
            tick_positions.append(_TICK_OFFSETS[axis_index] + fraction * direction)
            texts.append(ticks[fraction])

    def convert_to_data(unit_points: np.ndarray) -> np.ndarray:
        return np.column_stack([axis.from_fractions(column) for axis, column in zip(axes, unit_points.T, strict=True)])

    return [
        Series(
            "text",
            convert_to_data(np.reshape(tick_positions, (-1, 3))),
            Style(colour=FOREGROUND_COLOUR),
            size=6,
            opacity=0.8,
            texts=texts,
        ),
        Series(
            "text",
            convert_to_data(_TITLE_POSITIONS),
            Style(colour=FOREGROUND_COLOUR),
            size=7.5,
            texts=[axis.label for axis in axes],
        ),
        Series("line", convert_to_data(join_paths(grid_lines)), Style(), size=0.5, opacity=0.5),
    ]


def project_points(unit_points: np.ndarray) -> np.ndarray:
    """Project `unit_points` from the unit cube onto the unit square."""
    azimuth, elevation = np.radians([AZIMUTH, ELEVATION])
    right = [-np.sin(azimuth), np.cos(azimuth), 0]
    up = [-np.sin(elevation) * np.cos(azimuth), -np.sin(elevation) * np.sin(azimuth), np.cos(elevation)]
    return 0.5 + SCALE * (unit_points - 0.5) @ np.transpose([right, up])
