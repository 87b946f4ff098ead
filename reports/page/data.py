"""Data for the page's scripts: the charts for the first render, and a compressed block of deferred data."""

from __future__ import annotations

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import ceil, isfinite, log10
from typing import Any

import numpy as np

from reports.figures import cube
from reports.figures.chart import Chart, Label, Panel, Series, list_legend_entries
from reports.figures.styles import FOREGROUND_COLOUR, GREY
from reports.page.paths import PathShortener
from reports.page.selection import Selection
from reports.statistics.analysis import Analysis
from reports.tables import formatting as fmt
from reports.tables.table import MAX_ROWS, OUTCOMES
from reports.text import escape_text, to_single_line


def encode_data(charts: Sequence[Chart], selection: Selection) -> dict[str, Any]:
    return {
        "algorithms": [
            {"name": to_single_line(name), "own": name not in selection.baselines, **style._asdict()}
            for name, style in selection.styles.items()
        ],
        "problems": list(map(to_single_line, selection.problems)),
        "charts": {chart.name: _encode_chart(chart, selection) for chart in charts},
        "ink": FOREGROUND_COLOUR,
        "grey": GREY,
        "view": {"azimuth": cube.AZIMUTH, "elevation": cube.ELEVATION},
        "cubeScale": cube.SCALE,
    }


def encode_deferred_data(
    analysis: Analysis, charts: Sequence[Chart], selection: Selection, files: Mapping[str, bytes], paths: PathShortener
) -> str:
    """Return the tooltips, the pairwise results and the downloadable `files` as gzipped JSON in Base64."""
    extras = {
        "tips": {
            chart.name: [
                [[to_single_line(text) for text in series.texts] for series in panel.series] for panel in chart.panels
            ]
            for chart in charts
        },
        "pairs": _list_pairs(analysis, selection) if analysis.has_runs and analysis.pairs else {},
        "files": {name: content.decode() for name, content in files.items()},
    }
    return b64encode(gzip.compress(json.dumps(paths.shorten_value(extras)).encode(), compresslevel=4, mtime=0)).decode()


def _list_pairs(analysis: Analysis, selection: Selection) -> dict[str, list[list]]:
    """Return a row per problem for each pair in `analysis`: problem index, whether the pair differs, and cells."""
    indices = selection.algorithms
    pairs: dict[str, list[list]] = {f"{indices[a]} {indices[b]}": [] for a, b in analysis.pairs[:MAX_ROWS]}
    for row in analysis.welch.itertuples():
        if (key := f"{indices[row.algorithm]} {indices[row.opponent]}") in pairs:
            outcome = OUTCOMES.get(row.outcome, row.outcome) + (f" ({row.note})" if row.note else "")
            cells = [
                escape_text(outcome),
                fmt.format_number(row.mean),
                fmt.format_number(row.opponent_mean),
                fmt.format_p_value(row.p_holm),
            ]
            pairs[key].append([selection.problems[row.problem], row.outcome in ("better", "worse"), *cells])
    return pairs


def _encode_chart(chart: Chart, selection: Selection) -> dict[str, Any]:
    keys = [
        {"kind": key.kind, "markers": key.markers, **_encode_style(key, selection)}
        for key in list_legend_entries(chart.panels)
    ]
    panels = [_encode_panel(panel, selection) for panel in chart.panels]
    return {
        "name": chart.name,
        "title": to_single_line(chart.title),
        "columns": chart.columns,
        "keys": keys,
        "panels": panels,
    }


def _encode_panel(panel: Panel, selection: Selection) -> dict[str, Any]:
    axes = [axis for axis in (panel.x, panel.y, panel.z) if axis]
    # Keep five significant digits of the axis range, regardless of its offset from zero.
    digits = [
        5 if axis.log else 5 + max(0, ceil(log10(max(abs(axis.start), abs(axis.end)) / abs(axis.end - axis.start))))
        for axis in axes
    ]
    encoded_series = []
    for series in panel.series:
        fields = {name: getattr(series, name) for name in ("kind", "size", "opacity", "markers")}
        # A box has two corners, so its coordinates cycle through the axes twice.
        fields["coordinates"] = [
            _round_values(values, digits[n % len(axes)]) for n, values in enumerate(series.points.T)
        ]
        if series.band is not None:
            fields["band"] = [_round_values(edge, digits[1] - 1) for edge in series.band.T]
        if series.kind == "text":
            fields["texts"] = list(series.texts)
        encoded_series.append(fields | _encode_style(series, selection))
    return {
        "title": panel.title,
        "rows": panel.rows,
        "problem": selection.problems.get(panel.problem),
        "algorithm": selection.algorithms.get(panel.algorithm),
        "axes": list(map(asdict, axes)),
        "series": encoded_series,
        "labels": [asdict(label) | _encode_style(label, selection) for label in panel.labels],
    }


def _encode_style(part: Series | Label, selection: Selection) -> dict[str, Any]:
    return {"style": part.style._asdict(), "algorithm": selection.algorithms.get(part.algorithm)}


def _round_values(values: np.ndarray, digits: int) -> list[float | None]:
    return [float(f"{value:.{digits}g}") if isfinite(value) else None for value in values.tolist()]
