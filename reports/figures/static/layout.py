"""The Matplotlib layout of a chart's panels and legend. Lengths are in points unless stated otherwise.

The margins are computed from the texts' widths, because Matplotlib's layout engines draw each figure several times.
"""

from __future__ import annotations

import io
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reports.figures.chart import Chart, Panel, Series, list_legend_entries
from reports.figures.static import panels as drawing
from reports.figures.static.settings import FONT_PARAMS, resolve_rc_params
from reports.figures.static.text import get_font, measure_text, truncate_text
from reports.figures.static.ticks import count_ticks
from reports.figures.styles import Style

DEFAULT_WIDTH = 504.0  # Seven inches, the text width of a two-column paper.
_PADDING, _LINE_SPACING = 3.0, 1.3


class ChartFigure(Figure):
    """A figure that embeds TrueType fonts, and that a notebook displays without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with rc_context(FONT_PARAMS):
            super().savefig(*args, **kwargs)

    def draw(self, renderer: Any) -> None:
        with rc_context(FONT_PARAMS):  # The layout measured the texts with these fonts.
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=144)
        return buffer.getvalue()


def draw_chart(chart: Chart, width_inches: float | None = None) -> Figure:
    """Return the chart's figure. Without `width_inches`, it is 7 inches wide, or wider if its labels need that."""
    measure_text.cache_clear()  # The rcParams may map a generic family, such as "serif", to another font.
    with rc_context(resolve_rc_params()):
        if width_inches is None:
            return _draw_figure(chart, max(DEFAULT_WIDTH, max(map(_measure_labels, chart.panels)) + 190))
        width = 72 * width_inches
        return _draw_figure(replace(chart, panels=[_fit_labels(panel, 0.5 * width) for panel in chart.panels]), width)


def _draw_figure(chart: Chart, width: float) -> Figure:
    panels, first = chart.panels, chart.panels[0]
    scale = rcParams["font.size"] / drawing.BASE_FONT_SIZE
    column_count = _count_columns(chart, width / scale)
    row_count = ceil(len(panels) / column_count)
    height = min(width / column_count * (1 if first.z else 0.58), 200)
    if first.rows:
        height = first.rows * 1.75 * drawing.get_label_font().get_size_in_points()
    label_font, shared_font = get_font("axes.labelsize", rcParams["axes.labelweight"]), get_font("figure.labelsize")
    # An axis label that several panels share is drawn once.
    shared_x, shared_y = (
        len(panels) > 1 and not first.z and len({getattr(panel, name).label for panel in panels}) == 1 for name in "xy"
    )
    if not (shared_y or first.rows or first.z):
        height = max(height, min(measure_text(first.y.label, label_font), 200))
    left, right, bottom, top = np.max([_measure_margins(panel, height, shared_x, shared_y) for panel in panels], axis=0)
    shared_height = _PADDING + _measure_line_height("figure.labelsize")
    x_origin, y_origin = (shared_height if shared else 0 for shared in (shared_y, shared_x))
    axes_width = max((width - x_origin) / column_count - left - right, 10)
    grid_top = y_origin + row_count * (bottom + height + top)

    figure = ChartFigure((width / 72, grid_top / 72), layout="none")  # type: ignore[arg-type]
    total_height = grid_top + _add_legend(figure, list_legend_entries(panels), width)
    figure.set_figheight(total_height / 72)
    grid = figure.add_gridspec(
        row_count,
        column_count,
        left=(x_origin + left) / width,
        right=1 - right / width,
        bottom=(y_origin + bottom) / total_height,
        top=(grid_top - top) / total_height,
        wspace=(left + right) / axes_width,
        hspace=(bottom + top) / height,
    )
    title_font = get_font("axes.titlesize", rcParams["axes.titleweight"])
    max_text_width = axes_width + 2 * min(left, right) - 2 * _PADDING
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(grid[index])
        drawing.draw_panel(axes, panel)
        axes.set_title(truncate_text(panel.title, max_text_width, title_font))
        if not shared_x:
            # A label wider than the axes starts at their left edge, and extends under the label table.
            is_wide = measure_text(panel.x.label, label_font) > max_text_width and right > left
            max_width = axes_width + right - _PADDING if is_wide else max_text_width
            axes.set_xlabel(truncate_text(panel.x.label, max_width, label_font), loc="left" if is_wide else None)
        if not shared_y:
            axes.set_ylabel(truncate_text(panel.y.label, height + 2 * min(top, bottom), label_font))
    if shared_x:
        figure.supxlabel(
            truncate_text(first.x.label, width - x_origin - left, shared_font),
            x=(x_origin + left + width - right) / 2 / width,
            y=_PADDING / total_height,
        )
    if shared_y:
        figure.supylabel(
            truncate_text(first.y.label, grid_top - 2 * _PADDING, shared_font),
            x=_PADDING / width,
            y=(y_origin + grid_top) / 2 / total_height,
        )
    return figure


def _count_columns(chart: Chart, width: float) -> int:
    """Return the number of panels in a row. `width` is scaled to the default font size."""
    count = len(chart.panels)
    preferred_count = chart.columns or (count if count < 4 else 2 if count == 4 else 3 if count <= 15 else 4)
    return max(1, min(preferred_count, int(width / (120 if chart.panels[0].z else 100))))


def _measure_line_height(size_param: str) -> float:
    return _LINE_SPACING * get_font(size_param).get_size_in_points()


def _measure_labels(panel: Panel) -> float:
    return sum(sum(drawing.measure_label_columns(panel, side)) for side in ("left", "right"))


def _fit_labels(panel: Panel, max_width: float) -> Panel:
    """Reduce label tables that are wider than `max_width` to their names, truncated if necessary."""
    if _measure_labels(panel) <= max_width:
        return panel
    side_count = len({label.side for label in panel.labels})
    name_width = 1.2 * max_width / side_count - drawing.MARKER_COLUMN_WIDTH - drawing.COLUMN_GAP
    labels = [
        replace(label, texts=[truncate_text(label.texts[0], name_width, drawing.get_label_font(label.bold))])
        for label in panel.labels
    ]
    return replace(panel, labels=labels)


def _measure_margins(panel: Panel, height: float, shared_x: bool, shared_y: bool) -> tuple[float, ...]:
    """Return the panel's left, right, bottom and top margins."""
    top = 2 * _PADDING
    if panel.title:
        top = _PADDING + rcParams["axes.titlepad"] + _measure_line_height("axes.titlesize")
    if panel.z:
        return 0, 0, 0, top
    x_font, y_font = get_font("xtick.labelsize"), get_font("ytick.labelsize")
    y_ticks = panel.y.choose_ticks(count_ticks(height, y_font.get_size_in_points(), "y"))
    overhang = max((measure_text(text, x_font) for text in panel.x.choose_ticks(8).values()), default=0) / 2
    left = max((measure_text(text, y_font) for text in y_ticks.values()), default=0)
    left += rcParams["ytick.major.size"] + rcParams["ytick.major.pad"]
    bottom = _measure_line_height("xtick.labelsize") + rcParams["xtick.major.size"] + rcParams["xtick.major.pad"]
    label_height = rcParams["axes.labelpad"] + _measure_line_height("axes.labelsize")
    if panel.y.label and not shared_y:
        left += label_height
    if not shared_x:
        bottom += label_height
    left_table, right_table = (sum(drawing.measure_label_columns(panel, side)) for side in ("left", "right"))
    return max(left_table, max(left, overhang) + _PADDING), max(right_table, overhang + _PADDING), bottom + 1, top


def _add_legend(figure: Figure, entries: list[Series], width: float) -> float:
    """Add the legend at the top of `figure`, with as few rows as fit in `width`. Return its height."""
    if not entries:
        return 0
    if faint := [entry for entry in entries if entry.style.faint]:
        summary = replace(faint[0], style=Style(f"{len(faint)} more"), markers=0)
        entries = [*(entry for entry in entries if not entry.style.faint), summary]
    font = get_font("legend.fontsize")
    font_size, spacing = font.get_size_in_points(), rcParams["legend.columnspacing"]
    handle_width = font_size * (rcParams["legend.handlelength"] + rcParams["legend.handletextpad"] + spacing)
    max_width = width + font_size * (spacing - 2 * rcParams["legend.borderpad"]) - 2 * _PADDING
    labels = [truncate_text(entry.style.label, max_width - handle_width, font) for entry in entries]
    widths = np.array([measure_text(label, font) + handle_width for label in labels])
    for row_count in range(1, len(entries) + 1):
        column_count = ceil(len(entries) / row_count)
        if sum(column.max() for column in np.array_split(widths, column_count)) <= max_width:
            break
    # The labels are set afterwards, because Matplotlib 3.9 omits those that start with an underscore.
    legend = figure.legend(
        list(map(_create_legend_handle, entries)),
        ["-"] * len(labels),
        loc="upper center",
        ncols=column_count,
        borderaxespad=0.2,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return font_size * (row_count * (1.1 + rcParams["legend.labelspacing"]) + 2 * rcParams["legend.borderpad"])


def _create_legend_handle(entry: Series) -> Line2D:
    no_points = np.empty((0, 2))
    if entry.kind in ("area", "boxes"):
        return drawing.create_line(no_points, entry.style._replace(marker="square"), 0, 7)
    if entry.kind == "points":
        return drawing.create_line(no_points, entry.style, 0, min(5, 2 * entry.size))
    return drawing.create_line(no_points, entry.style, 1.3, 4.5 if entry.markers else 0)
