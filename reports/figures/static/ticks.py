"""Ticks whose labels need neither mathtext nor an offset. Matplotlib's log formatter needs mathtext, which is slow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matplotlib.ticker import Formatter, Locator, NullLocator

from reports.figures.axes import Axis, format_ticks
from reports.figures.static.text import get_font, measure_text


class _TickLocator(Locator):
    """A tick locator that adapts to the limits and the size of the axes, which a user may change."""

    axis: Any

    def __init__(self, description: Axis, name: str) -> None:
        self.description, self.name, self.font = description, name, get_font(f"{name}tick.labelsize")

    def __call__(self) -> list[float]:
        start, end = self.axis.get_view_interval()
        view = replace(self.description, start=start, end=end)
        length = self.axis.axes.bbox.size["xy".index(self.name)] * 72 / self.axis.figure.dpi
        font_size = self.font.get_size_in_points()
        values, previous_end = [], -float("inf")
        for value, text in view.choose_ticks(count_ticks(length, font_size, self.name)).items():
            extent = measure_text(text, self.font) if self.name == "x" else font_size / 2
            centre = length * abs(float(view.to_fractions(value) - view.to_fractions(min(start, end))))
            if centre - extent / 2 > previous_end + 3:
                values.append(value)
                previous_end = centre + extent / 2
        return values


class _TickFormatter(Formatter):
    def __init__(self, aligned: bool) -> None:
        self.aligned = aligned

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return format_ticks(list(values), self.aligned)


def count_ticks(length: float, font_size: float, name: str) -> int:
    """Return the maximum tick count of the axis `name`, "x" or "y", which is `length` points long."""
    return max(4, round(length / font_size / (4.8 if name == "x" else 3.3)))


def set_ticks(axis: Any, description: Axis) -> None:
    axis.set(
        major_locator=_TickLocator(description, axis.axis_name),
        major_formatter=_TickFormatter(aligned=not description.log),
        minor_locator=NullLocator(),
    )
    # Ticks are created lazily, as copies of the first. It must be created under the current rcParams.
    axis.get_major_ticks(1)
