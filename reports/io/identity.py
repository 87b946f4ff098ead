"""Run identity, and detection of duplicate runs."""

from __future__ import annotations

import hashlib
from pathlib import Path

import pandas as pd

from reports.results import CELL_KEY, SCORE_COLUMNS
from reports.statistics.labels import add_missing_run_columns, convert_to_text, get_problem_settings

IMPORT_ID = "import_id"
# The prefixes of an import ID. A CSV file states each run's repeat number; an IOHprofiler log does not.
CSV_PREFIX, IOH_PREFIX = "csv-", "ioh-"
_HARNESS_KEY = "[0-9a-f]{32}"


def compute_import_id(prefix: str, origin: Path | str, description: str) -> str:
    """Return the ID of the run that `description` identifies within `origin`: a file's path, or a hash of its data."""
    content = f"{origin}\n{description}".encode(errors="backslashreplace")
    return prefix + hashlib.sha256(content).hexdigest()[:16]


def has_harness_key(runs: pd.DataFrame) -> pd.Series:
    """Return a mask of the `runs` that harness executed. A user-defined column named `key` is not a run key."""
    return convert_to_text(runs.reindex(columns=["key"]), ["key"])["key"].str.fullmatch(_HARNESS_KEY).astype(bool)


def find_duplicates(runs: pd.DataFrame) -> pd.Series:
    """Return, for each row of `runs`, the reason why it duplicates another row, or "" if it is kept.

    A finished run is preferred to a failed one (a rerun with a longer timeout), then one of an algorithm that was
    not dropped from its race, and then the later to the earlier.
    """
    completed_runs = add_missing_run_columns(runs)
    optional = convert_to_text(
        completed_runs.reindex(columns=["seed", "original_repeat", IMPORT_ID]), ["seed", IMPORT_ID]
    )
    is_keyed = has_harness_key(completed_runs)
    is_reproducible = is_keyed & (optional["seed"] != "") & (completed_runs["source"] != "")
    cell = get_problem_settings(completed_runs).join(
        completed_runs[[*CELL_KEY, "source", "params", "model", "disguise"]]
    )
    identity = cell.assign(
        seed=optional["seed"],
        repeat=optional["original_repeat"].fillna(completed_runs["repeat"]),
        instance_name=completed_runs["instance"].mask(is_keyed, ""),
    )
    identity = identity.join(completed_runs[SCORE_COLUMNS].mask(is_reproducible, axis=0))
    # If one repeat number has several scores, the cell's files were numbered independently, and it identifies no run.
    has_conflict = identity.duplicated(identity.columns.drop(SCORE_COLUMNS)) & ~identity.duplicated()
    is_numbered_per_file = has_conflict.groupby([cell[name] for name in cell]).transform("any")
    is_unnumbered = optional[IMPORT_ID].str.startswith(IOH_PREFIX)
    identity[IMPORT_ID] = optional[IMPORT_ID].where(~is_keyed & (is_numbered_per_file | is_unnumbered), "")
    identity["repeat"] = identity["repeat"].mask(is_unnumbered)

    order = (
        (2 * (completed_runs["status"] == "ok") + completed_runs["dropped_after"].isna())
        .sort_values(kind="stable")
        .index
    )
    has_same_identity = identity.loc[order].duplicated(keep="last").sort_index()
    has_same_key = completed_runs.loc[order, [*CELL_KEY, "key"]].duplicated(keep="last").sort_index() & is_keyed
    reasons = pd.Series("", index=completed_runs.index)
    reasons[has_same_identity] = "the same algorithm, problem, settings, repeat and score as another run"
    reasons[has_same_identity & (identity[IMPORT_ID] != "")] = "imported twice from one file, or from its copy"
    reasons[has_same_identity & is_reproducible] = "the same code, problem and seed as another run"
    reasons[has_same_key] = "the same key as another run"
    return reasons.set_axis(runs.index)
