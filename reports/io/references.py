"""Rescoring of merged results whose automatic reference points for the same problem differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reports.results import RUN_KEY, Results, find_runs
from reports.statistics.labels import add_missing_run_columns, parse_objective_signs


def unify_references(parts: Sequence[Results]) -> list[Results]:
    """Rescore the runs in `parts` from their fronts, with each problem's farthest automatic reference point.

    A curve cannot be rescored from a front, so those runs lose theirs. A part without its fronts is left as it is.
    """
    if (
        sum("automatic_reference" in part.runs and part.runs["automatic_reference"].eq(True).any() for part in parts)
        < 2
    ):
        return list(parts)
    automatic_runs = [_select_automatic_runs(part) for part in parts]
    references: dict[str, np.ndarray] = {}
    for runs in automatic_runs:
        for _, run in runs.drop_duplicates(["definition", "reference"]).iterrows():
            reference = _read_reference(run)
            references[run["definition"]] = np.maximum(reference, references.get(run["definition"], reference))
    return [_rescore_part(part, runs, references) for part, runs in zip(parts, automatic_runs, strict=True)]


def _select_automatic_runs(part: Results) -> pd.DataFrame:
    runs = add_missing_run_columns(part.runs)
    has_fronts = runs["problem"].isin(part.fronts.get("problem", ()))
    scored_problems = runs.loc[runs["hv"] > 0, "problem"]
    is_rescorable = has_fronts | ~runs["problem"].isin(scored_problems)
    return runs[runs["automatic_reference"] & (runs["definition"] != "") & (runs["reference"] != "") & is_rescorable]


def _read_reference(run: pd.Series) -> np.ndarray:
    """Return the reference point of `run` with every objective minimised."""
    reference = np.array(run["reference"].split(), dtype=float)
    return reference * parse_objective_signs(run, len(reference))


def _rescore_part(part: Results, automatic_runs: pd.DataFrame, references: dict[str, np.ndarray]) -> Results:
    from reports.statistics.rescoring import compute_volumes

    runs, changed_rows = part.runs.reset_index(drop=True), []
    front_rows = {} if part.fronts.empty else part.fronts.groupby(find_runs(part.fronts, runs)).indices
    for row, run in automatic_runs.iterrows():
        reference = references[run["definition"]]
        if np.array_equal(reference, _read_reference(run)):
            continue
        changed_rows.append(row)
        runs.at[row, "reference"] = " ".join(
            map(repr, (reference * parse_objective_signs(run, len(reference))).tolist())
        )
        if row in front_rows:
            columns = [f"f{number + 1}" for number in range(len(reference))]
            front = part.fronts[columns].to_numpy(float)[front_rows[row]]
            ideal = np.where(front.min(axis=0) < reference, front.min(axis=0), reference - 1)
            runs.at[row, "hv"] = compute_volumes([front], ideal, reference)[0] * np.prod(reference - ideal)
    curves = part.curves
    if changed_rows and not curves.empty:
        curves = curves[~np.isin(find_runs(curves.filter([*RUN_KEY, "budget"]), runs), changed_rows)]
    return replace(part, runs=runs, curves=curves)
