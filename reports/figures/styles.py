"""The style of each algorithm, which is the same in every figure."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple
from zlib import crc32

from reports.statistics.analysis import Analysis
from reports.text import to_single_line

FOREGROUND_COLOUR, GREY = "#222222", "#A8A8A8"
# A user's algorithms take bright colours and built-ins muted ones. Most are Paul Tol's, made for colour-blind readers.
BRIGHT_COLOURS = (
    "#E8590C",
    "#0077BB",
    "#EE3377",
    "#009988",
    "#7048E8",
    "#CC3311",
    "#33BBEE",
    "#E69F00",
    "#2F9E44",
    "#BE4BDB",
)
MARKERS = (
    *("circle", "square", "diamond", "triangle-up", "triangle-down", "pentagon"),
    *("star", "triangle-left", "triangle-right", "hexagon", "cross"),
)
_INDIGO, _ROSE, _GREEN, _PURPLE, _SAND = "#332288", "#CC6677", "#117733", "#AA4499", "#C2A83E"
_WINE, _CYAN, _OLIVE, _TEAL, _BROWN = "#882255", "#6FB3D9", "#8A8A2E", "#44AA99", "#8C5A2B"
# Built-ins that usually run together differ in colour, and those that share a colour differ in marker.
BUILTIN_STYLES = {
    "random": (FOREGROUND_COLOUR, "cross"),
    "nsga2": (_CYAN, "triangle-up"),
    "nsga3": (_TEAL, "triangle-down"),
    "sms-emoa": (_ROSE, "triangle-right"),
    "moead": (_OLIVE, "pentagon"),
    "samo-cobra": (_SAND, "diamond"),
    "qparego": (_WINE, "square"),
    "qparego-fast": (_PURPLE, "square"),
    "qlognehvi": (_GREEN, "pentagon"),
    "moead-ei": (_ROSE, "hexagon"),
    "scalarized-ei": (_OLIVE, "triangle-left"),
    "rf-lcb-pbi": (_BROWN, "triangle-right"),
    "rf-parego": (_GREEN, "triangle-left"),
    "gp-hvi": (_INDIGO, "star"),
    "gp-ei": (_PURPLE, "diamond"),
    "gp-ucb": (_TEAL, "square"),
    "gp-hybrid": (_WINE, "triangle-right"),
    "cma-es": (_CYAN, "pentagon"),
    "lq-cma-es": (_GREEN, "triangle-up"),
    "de": (_BROWN, "triangle-down"),
    "cobyqa": (_SAND, "star"),
    "tpe": (_ROSE, "triangle-left"),
    "optuna-gp": (_INDIGO, "hexagon"),
    "llm-multi-agent": (_WINE, "pentagon"),
    "llm-single-agent": (_OLIVE, "hexagon"),
    "first-fit": (_CYAN, "square"),
    "best-fit": (_INDIGO, "diamond"),
    "nearest-neighbour": (_PURPLE, "triangle-up"),
    "grid-packing": (_SAND, "square"),
    "slsqp-packing": (_TEAL, "diamond"),
}
MAX_NAME_LENGTH = 34


class Style(NamedTuple):
    """A series' appearance. It is in the legend only if it has a `label`, and grey until highlighted if `faint`."""

    label: str = ""
    colour: str = GREY
    marker: str = "circle"
    dash: str = "solid"
    hollow: bool = False
    faint: bool = False


def choose_styles(analysis: Analysis) -> dict[str, Style]:
    """Return styles by algorithm: the user's algorithms, then the dashed baselines, each group in rank order.

    A style depends on the name and not on the rank, so that it is stable across reports.
    """
    user_algorithms = [name for name in analysis.algorithms if name not in analysis.baselines]
    custom_algorithms = [name for name in user_algorithms if name not in BUILTIN_STYLES]
    faint = custom_algorithms[len(BRIGHT_COLOURS) :]
    style_indices = {
        name: style_index
        for style_index, name in enumerate([*sorted(custom_algorithms[: len(BRIGHT_COLOURS)]), *faint])
    }
    label_counts = Counter(map(shorten_name, analysis.algorithms))
    styles = {}
    for number, name in enumerate([*user_algorithms, *analysis.baselines], start=1):
        style_index = style_indices.get(name, crc32(name.encode(errors="replace")))
        colour, marker = BUILTIN_STYLES.get(
            name, (BRIGHT_COLOURS[style_index % len(BRIGHT_COLOURS)], MARKERS[style_index % len(MARKERS)])
        )
        # Distinct long names may be equal after truncation.
        label = shorten_name(name) + (f" #{number}" if label_counts[shorten_name(name)] > 1 else "")
        styles[name] = Style(label, colour, marker, "solid" if name in user_algorithms else "dash", faint=name in faint)
    return styles


def shorten_name(name: object) -> str:
    return to_single_line(name, MAX_NAME_LENGTH)
