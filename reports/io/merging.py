"""Merging of results from several sources, with deduplication and renumbering of runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from reports.io.identity import find_duplicates
from reports.io.references import unify_references
from reports.results import (
    CELL_KEY,
    RUN_DETAILS,
    RUN_KEY,
    ImportRecord,
    Results,
    find_runs,
    identify_designs,
    replace_runs,
)
from reports.statistics.labels import add_missing_run_columns, parse_objective_signs


def merge_results(parts: Sequence[Results]) -> Results:
    """Merge `parts`. A duplicate run is kept once; distinct runs with the same repeat number are renumbered."""
    provenance: list[dict] = []
    for entry in (entry for part in parts for entry in part.provenance):
        if entry not in provenance:
            provenance.append(entry)
    searches = _merge_searches([part.searches for part in parts if not part.searches.empty])
    sources = _merge_sources(parts)
    secret = _concat_frames([part.secret for part in parts]).drop_duplicates(ignore_index=True)
    imports = [record for part in parts for record in part.imports]
    parts = [part for part in parts if not part.runs.empty]
    if not parts:
        return Results(pd.DataFrame(), provenance=provenance, searches=searches, sources=sources, imports=imports)

    parts = unify_references(parts)
    # The object dtype keeps 64-bit seeds exact when they are concatenated with frames that have no seeds.
    frames = [
        part.runs.astype({"seed": object}) if "seed" in part.runs and len(parts) > 1 else part.runs for part in parts
    ]
    runs = pd.concat([frame.reset_index(drop=True) for frame in frames], keys=range(len(parts)), names=["part", None])
    duplicate_reasons = find_duplicates(runs)
    imports += _record_merges(parts, duplicate_reasons)
    runs = runs[duplicate_reasons == ""]
    budgets = runs.reindex(columns=["budget"])["budget"].astype(float)
    is_swept = budgets.groupby(runs["problem"]).transform("nunique") > 1
    repeats = _renumber_repeats(runs[RUN_KEY].assign(budget=budgets.where(is_swept).fillna(0)))
    if (is_renumbered := repeats != runs["repeat"]).any():
        original_repeats = runs.reindex(columns=["original_repeat"])["original_repeat"]
        runs = runs.assign(original_repeat=original_repeats.fillna(runs["repeat"].where(is_renumbered)))
        reason = "another run has the same repeat number; original_repeat keeps it"
        imports.append(ImportRecord("", "renumbered", int(is_renumbered.sum()), "run", reason))
    runs = runs.assign(repeat=repeats)
    retained_parts = [
        replace_runs(
            part, runs[runs.index.get_level_values("part") == part_index].droplevel("part"), add_budget=is_swept.any()
        )
        for part_index, part in enumerate(parts)
    ]
    details: dict[str, Any] = {
        name: _concat_frames([getattr(part, name) for part in retained_parts]) for name in RUN_DETAILS
    }
    details["published"] = _concat_frames([part.published for part in parts]).drop_duplicates(ignore_index=True)
    runs = runs.reset_index(drop=True)
    details |= {"true_fronts": _merge_true_fronts(parts), "designs": _merge_designs(retained_parts, runs)}
    return Results(
        runs, provenance=provenance, searches=searches, sources=sources, secret=secret, imports=imports, **details
    )


def _record_merges(parts: Sequence[Results], reasons: pd.Series) -> list[ImportRecord]:
    """Return a record for each part and each non-empty reason. `reasons` is indexed by part and row."""
    records = []
    for part_index, part_reasons in reasons[reasons != ""].groupby("part"):
        sources = {record.source for record in parts[cast(int, part_index)].imports if record.unit == "run"}
        source = sources.pop() if len(sources) == 1 else ""
        for reason, run_count in part_reasons.value_counts().items():
            records.append(ImportRecord(source, "merged", run_count, "run", str(reason)))
    return records


def _renumber_repeats(runs: pd.DataFrame) -> pd.Series:
    is_duplicate, cell = runs.duplicated(), [runs[name] for name in (*CELL_KEY, "budget")]
    return runs["repeat"].mask(
        is_duplicate, runs["repeat"].groupby(cell).transform("max") + is_duplicate.groupby(cell).cumsum()
    )


def _merge_designs(parts: Sequence[Results], runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Concatenate the designs of `parts`. With several objectives, drop those dominated by another part's design."""
    merged = {}
    for problem in dict.fromkeys(name for part in parts for name in part.designs):
        frames = [part.designs[problem] for part in parts if problem in part.designs]
        designs, objectives = _concat_frames(frames), frames[0].attrs.get("objectives", [])
        if len(frames) > 1 and len(objectives) > 1 and all(frame.attrs == frames[0].attrs for frame in frames):
            import moocore

            design_runs = add_missing_run_columns(runs.iloc[find_runs(identify_designs(designs, problem, runs), runs)])
            is_nondominated = np.ones(len(designs), dtype=bool)
            for rows in design_runs.groupby(["budget", "definition"], dropna=False).indices.values():
                signs = parse_objective_signs(design_runs.iloc[rows[0]], len(objectives))
                is_nondominated[rows] = moocore.is_nondominated(
                    designs[objectives].to_numpy(float)[rows] * signs, keep_weakly=True
                )
            designs = designs[is_nondominated].reset_index(drop=True)
        designs.attrs = frames[0].attrs
        merged[problem] = designs
    return merged


def _merge_sources(parts: Sequence[Results]) -> dict[str, str]:
    """Merge the source files of `parts`. On a name conflict, all of a part's files go into a numbered directory."""
    sources: dict[str, str] = {}
    for part in parts:
        prefix, number = "", 1
        while any(sources.get(prefix + name, text) != text for name, text in part.sources.items()):
            number += 1
            prefix = f"{number}/"
        sources |= {prefix + name: text for name, text in part.sources.items()}
    return sources


def _merge_true_fronts(parts: Sequence[Results]) -> pd.DataFrame:
    """Return one true front for each problem definition in `parts`."""
    if len(parts) == 1:
        return parts[0].true_fronts
    fronts: dict[tuple, pd.DataFrame] = {}
    for part in parts:
        if not (front := part.true_fronts).empty:
            if "definition" not in front:
                front = front.merge(
                    add_missing_run_columns(part.runs)[["problem", "definition"]].drop_duplicates(), on="problem"
                )
            fronts |= dict(iter(front.groupby(["problem", "definition"], sort=False)))
    return _concat_frames(list(fronts.values()))


def _merge_searches(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Merge the searches in `frames`. A resumed search replaces its prefix; others of the same name are numbered."""
    searches: dict[str, pd.DataFrame] = {}
    for label, rows in (group for frame in frames for group in frame.groupby("search", sort=False)):
        name, number = label, 1
        while name in searches and not _is_same_search(searches[name], rows):
            number += 1
            name = f"{label} ({number})"
        searches[name] = max(rows.assign(search=name), searches.get(name, rows[:0]), key=len)
    return _concat_frames(list(searches.values()))


def _is_same_search(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    length, columns = min(len(first), len(second)), ["candidate", "name", "parents", "fitness"]
    a, b = (rows.reindex(columns=columns).head(length).reset_index(drop=True) for rows in (first, second))
    return bool(a.equals(b))


def _concat_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    frames = [frame for frame in frames if not frame.empty]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
