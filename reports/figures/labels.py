"""Point labels in a table beside the panel, where they cannot overlap."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reports.figures.chart import Label, Panel, Series, stack_coordinates
from reports.figures.styles import Style

MAX_LABELS = 40
# The fraction of a panel's width over which a leader line slopes from its point's y to its label's y.
_SLOPE_WIDTH = 0.08


def label_points(panel: Panel, points: Sequence[tuple[float, Label]], min_rows: int = 18) -> Panel:
    """Return `panel` with spaced labels and leader lines. Each of `points` is an x and a label with the point's y."""
    rows = max(min_rows, len(points) + 1)
    if not points:
        return replace(panel, rows=rows)
    # Of points at one height, the first is uppermost.
    ordered = sorted(points, key=lambda point: -float(panel.y.to_fractions(point[1].y)))[::-1]
    spacing = np.arange(len(ordered)) / rows
    target_heights = panel.y.to_fractions([label.y for _, label in ordered]) - spacing
    # After subtracting the spacing, heights must be non-decreasing: average the upper and lower monotone envelopes.
    monotone_heights = (np.maximum.accumulate(target_heights) + np.minimum.accumulate(target_heights[::-1])[::-1]) / 2
    heights = panel.y.from_fractions(monotone_heights.clip(0.5 / rows, 1 - 0.5 / rows - spacing[-1]) + spacing)
    slope_start, edge = panel.x.end, float(panel.x.from_fractions(1 + _SLOPE_WIDTH))
    leader_lines = [
        Series(
            "line",
            stack_coordinates([x, slope_start, edge], [label.y, label.y, y]),
            Style(dash="dot"),
            label.algorithm,
            size=0.6,
        )
        for (x, label), y in zip(ordered, heights, strict=True)
    ]
    labels = [replace(label, y=float(y)) for (_, label), y in zip(ordered, heights, strict=True)]
    return replace(panel, series=[*panel.series, *leader_lines], x=replace(panel.x, end=edge), labels=labels, rows=rows)
