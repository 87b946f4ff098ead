"""Text measurement without a renderer, so that a figure needs no layout pass. Lengths are in points."""

from __future__ import annotations

from functools import lru_cache

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from reports.text import to_single_line


def get_font(size_param: str, weight: str | None = None) -> FontProperties:
    """Return the current font, at the size that the rcParam `size_param` sets."""
    return FontProperties(size=rcParams[size_param], weight=weight)  # type: ignore[index]


@lru_cache(4096)
def measure_text(text: str, font: FontProperties) -> float:
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def truncate_text(text: str, max_width: float, font: FontProperties) -> str:
    length = len(text)
    while length > 3 and (width := measure_text(to_single_line(text, length), font)) > max_width:
        length = max(3, min(length - 1, int(length * max_width / width) + 1))
    return to_single_line(text, length)
