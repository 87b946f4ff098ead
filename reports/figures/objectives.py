"""The per-problem data that charts in objective space need."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reports.figures.axes import Axis, fit_axis
from reports.results import get_objective_columns
from reports.statistics.analysis import Analysis
from reports.statistics.labels import parse_objective_names, parse_objective_signs
from reports.text import to_single_line


@dataclass(frozen=True)
class Objectives:
    """A problem's objective space.

    `fronts`, `reference` and `true_front` are minimised. Multiplying by `signs` restores the user's directions.
    """

    name: str
    fronts: pd.DataFrame
    columns: list[str]
    labels: list[str]
    signs: np.ndarray
    reference: np.ndarray
    true_front: np.ndarray | None

    def choose_rows(
        self, values: np.ndarray, rows: Mapping[str, np.ndarray], baselines: Collection[str]
    ) -> dict[str, np.ndarray]:
        """Return each algorithm's `rows` of `values` within the reference point, since outliers distort the axes.

        An algorithm with no such row keeps all its rows if it is not in `baselines`, or if no algorithm has such a row.
        """
        inside_mask = np.asarray((values <= self.reference).all(axis=1))
        return {
            name: indices[inside_mask[indices]] if inside_mask[indices].any() else indices
            for name, indices in rows.items()
            if inside_mask[indices].any() or name not in baselines or not inside_mask.any()
        }

    def fit_axes(self, points: np.ndarray) -> list[Axis]:
        return [fit_axis(label, values) for label, values in zip(self.labels, points.T, strict=True)]


def read_objectives(analysis: Analysis) -> Iterator[Objectives]:
    """Yield the `Objectives` of each problem in `analysis` that has fronts with two or three objectives."""
    results = analysis.results
    fronts = dict(iter(results.fronts.groupby("problem")))
    true_fronts = {} if results.true_fronts.empty else dict(iter(results.true_fronts.groupby("problem")))
    # max() selects a non-empty value if some runs have an empty one.
    metadata = analysis.runs.groupby("problem")[["reference", "objective_names", "objective_signs"]].max()
    for name in (name for name, measure in analysis.curve_measures.items() if measure == "hv" and name in fronts):
        columns = get_objective_columns(fronts[name])
        if len(columns) not in (2, 3):
            continue
        reference, names, _ = metadata.loc[name]
        signs = parse_objective_signs(metadata.loc[name], len(columns))
        labels = [
            {"f1": "f₁", "f2": "f₂", "f3": "f₃"}.get(label, to_single_line(label, 20)) + (" (max)" if sign < 0 else "")
            for label, sign in zip(parse_objective_names(names, len(columns)), signs, strict=True)
        ]
        has_true_front = name in true_fronts and get_objective_columns(true_fronts[name]) == columns
        true_front = true_fronts[name][columns].to_numpy(float) if has_true_front else None
        reference_point = pd.to_numeric(np.array(reference.split(), object), errors="coerce")
        reference_point = (
            signs * reference_point if len(reference_point) == len(columns) else np.full(len(columns), np.inf)
        )
        yield Objectives(name, fronts[name], columns, labels, signs, reference_point, true_front)
