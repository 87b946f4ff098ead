"""Matplotlib rendering of one panel: its series and its label tables."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from reports.figures.axes import Axis
from reports.figures.chart import Panel, Series, stack_coordinates
from reports.figures.cube import project_points
from reports.figures.static.text import get_font, measure_text
from reports.figures.static.ticks import set_ticks
from reports.figures.styles import FOREGROUND_COLOUR, GREY, Style

# In points.
MARKER_COLUMN_WIDTH, COLUMN_GAP = 14.0, 8.0
# The font and marker sizes to which the sizes of a Series are relative.
BASE_FONT_SIZE, _BASE_MARKER_SIZE = 8, 6
_LINE_STYLES: dict[str, Any] = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
_MARKERS = {
    "circle": "o",
    "square": "s",
    "diamond": "D",
    "pentagon": "p",
    "hexagon": "h",
    "star": "*",
    "triangle-up": "^",
    "triangle-down": "v",
    "triangle-left": "<",
    "triangle-right": ">",
    "cross": "P",
    "x": "X",
}
# Equalises the markers' areas.
_MARKER_SCALES = {"square": 0.9, "diamond": 0.85, "star": 1.5, "pentagon": 1.1, "hexagon": 1.1, "cross": 1.15}


def draw_panel(axes: Axes, panel: Panel) -> None:
    if panel.z:
        axes.set_axis_off()
        axes.set(aspect="equal", autoscale_on=False, xticks=[], yticks=[])
    else:
        axes.set(
            xscale="log" if panel.x.log else "linear",
            yscale="log" if panel.y.log else "linear",
            xlim=(panel.x.start, panel.x.end),
            ylim=(panel.y.start, panel.y.end),
        )
        set_ticks(axes.xaxis, panel.x)
        set_ticks(axes.yaxis, panel.y)
        if panel.y.ticks == ():
            axes.spines[["left", "right", "top"]].set_visible(False)
    # Faint series are drawn first, and the first series last.
    for index, series in sorted(enumerate(panel.series), key=lambda item: (not item[1].style.faint, -item[0])):
        _draw_series(axes, series, panel, index)
    for side in ("left", "right"):
        _draw_labels(axes, panel, side)


def create_line(points: np.ndarray, style: Style, width: float, marker_size: float, **properties: Any) -> Line2D:
    """Return a line in `style`. A `width` of 0 omits the stroke, and a `marker_size` of 0 the markers."""
    marker_scale = _MARKER_SCALES.get(style.marker, 1) * rcParams["lines.markersize"] / _BASE_MARKER_SIZE
    return Line2D(
        points[:, 0],
        points[:, 1],
        color=_get_colour(style),
        linestyle=_LINE_STYLES[style.dash] if width else "none",
        linewidth=(min(width, 0.5) if style.faint else width) * rcParams["lines.linewidth"],
        solid_capstyle="butt",
        marker=_MARKERS[style.marker] if marker_size else "none",
        markersize=marker_size * marker_scale,
        markerfacecolor=rcParams["axes.facecolor"] if style.hollow else _get_colour(style),
        markeredgewidth=rcParams["lines.markeredgewidth"] if style.hollow else 0,
        **properties,
    )


def measure_label_columns(panel: Panel, side: str) -> list[float]:
    """Return the widths of the marker column and of each text column of the labels on `side`."""
    rows = [
        [measure_text(text, get_label_font(label.bold and not column)) for column, text in enumerate(label.texts)]
        for label in panel.labels
        if label.side == side
    ]
    return [MARKER_COLUMN_WIDTH, *(np.max(rows, axis=0) + COLUMN_GAP)] if rows else []


def get_label_font(bold: bool = False) -> FontProperties:
    return get_font("ytick.labelsize", "bold" if bold else None)


def _get_colour(style: Style) -> str:
    if style.faint:
        return GREY
    return rcParams["text.color"] if style.colour == FOREGROUND_COLOUR else style.colour


def _draw_series(axes: Axes, series: Series, panel: Panel, index: int) -> None:
    style, points = series.style, series.points
    if panel.z:
        points = project_points(stack_coordinates(*map(Axis.to_fractions, (panel.x, panel.y, panel.z), points.T)))
    properties: dict[str, Any] = {"alpha": series.opacity, "label": style.label, "clip_on": not panel.z}
    if series.kind == "text":
        font_size = series.size * rcParams["font.size"] / BASE_FONT_SIZE
        for (x, y), text in zip(points, series.texts, strict=True):
            axes.text(x, y, text, size=font_size, ha="center", va="center_baseline")
    elif series.kind == "points":
        if style.faint and not panel.rows:
            properties["alpha"] = 0.35
        axes.add_line(create_line(points, style, 0, series.size, **properties))
    elif series.kind == "boxes":
        _fill_polygons(axes, points[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], style, **properties)
    elif series.kind == "area":
        _fill_polygons(axes, [points], style, **properties)
    else:
        if series.band is not None and not style.faint:
            finite_mask = np.isfinite(series.band).all(axis=1)
            low, high = (stack_coordinates(points[finite_mask, 0], edge) for edge in series.band[finite_mask].T)
            _fill_polygons(axes, [np.vstack([low, high[::-1]])], style, alpha=0.14)
        marker_size = 0.0
        if series.markers and not style.faint:
            # Staggered, so that the markers of coincident curves are all visible.
            fractions = (np.arange(series.markers) + 0.3 + 0.07 * (index % 10)) / series.markers
            marker_size, properties["markevery"] = 3.6 * series.size, (fractions * len(points)).astype(int).tolist()
        properties["drawstyle"] = "steps-post" if series.kind == "steps" else "default"
        axes.add_line(create_line(points, style, series.size, marker_size, **properties))


def _fill_polygons(axes: Axes, polygons: Any, style: Style, **properties: Any) -> None:
    axes.add_collection(
        PolyCollection(polygons, facecolors=_get_colour(style), linewidths=0, zorder=2, **properties), autolim=False
    )


def _draw_labels(axes: Axes, panel: Panel, side: str) -> None:
    def create_edge_transform(offset: float) -> Any:
        return offset_copy(axes.get_yaxis_transform(), axes.figure, offset, units="points")  # type: ignore[arg-type]

    widths = measure_label_columns(panel, side)
    edge, marker_offset, text_offset = (0, -7, 4 - sum(widths)) if side == "left" else (1, 7, MARKER_COLUMN_WIDTH)
    for label in (label for label in panel.labels if label.side == side):
        transform = create_edge_transform(marker_offset)
        axes.add_artist(
            create_line(stack_coordinates(edge, label.y), label.style, 0, 5, transform=transform, clip_on=False)
        )
        for column, text in enumerate(label.texts):
            # The name is left-aligned, and the other columns are right-aligned.
            offset, alignment = (sum(widths[1 : column + 2]) - COLUMN_GAP, "right") if column else (0, "left")
            font, transform = get_label_font(label.bold and not column), create_edge_transform(text_offset + offset)
            axes.text(edge, label.y, text, font=font, ha=alignment, va="center_baseline", transform=transform)
