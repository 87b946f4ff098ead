"""The renderer-independent chart description, from which the PDF, the PNG and the HTML page are rendered."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from reports.figures.axes import Axis
from reports.figures.styles import Style


@dataclass(frozen=True)
class Series:
    """Data drawn in one style.

    points: a row for each point, with two or three coordinates. A row of NaN breaks a line, or ends an area's polygon.
        A row of `boxes` has two opposite corners.
    algorithm: the algorithm that the data belongs to, by which the HTML page filters the series.
    size: a line's width, or a marker's or a text's height, in points.
    texts: the string drawn at each point of a `text` series. For other kinds, each point's tooltip.
    band: a low and a high value for each point of a line.
    markers: the number of evenly spaced markers on a line.
    """

    kind: Literal["line", "steps", "points", "area", "boxes", "text"]
    points: np.ndarray
    style: Style
    algorithm: str = ""
    size: float = 1.0
    opacity: float = 1.0
    texts: Sequence[str] = ()
    band: np.ndarray | None = None
    markers: int = 0


@dataclass(frozen=True)
class Label:
    """A row of `texts` beside a panel, at the height `y`. A narrow screen shows only the first, which is the name."""

    y: float
    texts: Sequence[str]
    style: Style
    algorithm: str = ""
    bold: bool = False
    side: Literal["left", "right"] = "right"


@dataclass(frozen=True)
class Panel:
    """Series with their axes. The first series is drawn on top.

    rows: the height in lines of text, if the labels determine the height.
    problem, algorithm: the panel is shown only while this problem and this algorithm are selected.
    """

    series: Sequence[Series]
    x: Axis
    y: Axis
    z: Axis | None = None
    title: str = ""
    labels: Sequence[Label] = ()
    rows: int = 0
    problem: str = ""
    algorithm: str = ""


@dataclass(frozen=True)
class Chart:
    """A captioned grid of panels.

    name: the stem of the chart's file names.
    columns: the number of panels in a row, or 0 for automatic.
    against: the reference algorithm with which all others are compared, if any.
    on_request: if true, no files are written, and the HTML page shows the chart only for a subset of the problems.
    """

    name: str
    title: str
    caption: str
    panels: Sequence[Panel]
    columns: int = 0
    against: str = ""
    on_request: bool = False


def list_legend_entries(panels: Sequence[Panel]) -> list[Series]:
    """Return one series of `panels` for each legend entry, except for algorithms that already have a label."""
    labelled_algorithms = {label.algorithm for panel in panels for label in panel.labels} - {""}
    entries: dict[str, Series] = {}
    for series in (series for panel in panels for series in panel.series):
        if series.style.label and series.algorithm not in labelled_algorithms:
            entries.setdefault(series.style.label, series)
    return sorted(entries.values(), key=lambda series: not series.algorithm)


def stack_coordinates(*coordinates: ArrayLike) -> np.ndarray:
    """Return an array with one column for each of `coordinates`. Scalars are broadcast."""
    return np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, coordinates))).astype(float)


def join_paths(paths: ArrayLike) -> np.ndarray:
    """Concatenate `paths`, of shape (paths, points, coordinates), into one line with a NaN row after each path."""
    array = np.asarray(paths, float)
    return np.pad(array, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, array.shape[-1])


def sample_indices(length: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced indices below `length`, including the first and the last."""
    return np.linspace(0, length - 1, min(length, max_count)).round().astype(int)
