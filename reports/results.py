"""The input tables of a report."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

RUN_KEY = ["algorithm", "problem", "repeat"]
CELL_KEY = ["algorithm", "problem"]
RUN_DETAILS = ("curves", "fronts", "notes", "evaluation_failures")
SCORE_COLUMNS = ["hv", "best", "regret"]


class ImportRecord(NamedTuple):
    """The action taken on a part of the input. Runs read, minus those merged and skipped, are the result's runs."""

    source: str  # a path, or "" if the record concerns several
    action: Literal["read", "merged", "skipped", "renumbered", "warning"]
    amount: int
    unit: Literal["run", "row", "evaluation", "column", "file", "directory"]
    reason: str


@dataclass(frozen=True)
class Results:
    """Runs and their associated data. Only `runs` is required; the other frames may be empty.

    runs: a row per run. Always algorithm, problem, repeat, and hv (or best, with one objective). `measure` selects
        the column to rank by; `measure_name`, `unit` and `direction` describe that column.
    curves: algorithm, problem, repeat, evaluation, value. A step function: there is a row where the hypervolume
        (or the best value) changed, and evaluations count from 1.
    fronts: algorithm, problem, repeat, f1, f2, ... The non-dominated points of each run.
    true_fronts: problem, f1, f2, ... A sample of the true front, where it is known.
    notes: algorithm, problem, repeat, evaluation, name, value. Values that an agent recorded during its run.
    provenance: one dictionary for each command that contributed runs.
    searches: a row per candidate of an evolutionary search: search, strategy, candidate (from 0), name, generation,
        operator, parents (candidate numbers, separated by spaces), status, flags, fitness, fitness_sd, wall_s,
        tokens, description. With searches, `runs` may be empty.
    designs: for each problem, its best feasible designs: algorithm, repeat, evaluation, then variables, objectives
        and constraints by name, in the user's units and signs. `attrs["objectives"]` lists the objectives' columns.
    evaluation_failures: algorithm, problem, repeat, evaluation, reason, point.
    secret: algorithm, rival, test, outcome, p, evidence, public_lead, secret_lead, runs, memorised, budget, scope.
        A lead is a mean relative gain, and `scope` is a hash of the problems for which the check holds.
    published: problem, name, value. Published values to show beside the measured scores.
    sources: the algorithms' code, by relative file name.
    imports: what was read, merged and skipped to obtain these results. It is not saved.

    Where a problem was run at several budgets, a `budget` column identifies the run of each row in the other frames.
    """

    runs: pd.DataFrame
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    fronts: pd.DataFrame = field(default_factory=pd.DataFrame)
    true_fronts: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: pd.DataFrame = field(default_factory=pd.DataFrame)
    provenance: list[dict[str, Any]] = field(default_factory=list)
    searches: pd.DataFrame = field(default_factory=pd.DataFrame)
    designs: dict[str, pd.DataFrame] = field(default_factory=dict)
    evaluation_failures: pd.DataFrame = field(default_factory=pd.DataFrame)
    secret: pd.DataFrame = field(default_factory=pd.DataFrame)
    published: pd.DataFrame = field(default_factory=pd.DataFrame)
    sources: dict[str, str] = field(default_factory=dict)
    imports: list[ImportRecord] = field(default_factory=list)


def get_objective_columns(points: pd.DataFrame) -> list[str]:
    """Return the non-empty columns f1, f2, ... of `points`. A frame of several problems is padded to the widest."""
    names = (f"f{number}" for number in range(1, points.shape[1] + 1))
    return [name for name in names if name in points and points[name].notna().any()]


def replace_runs(results: Results, runs: pd.DataFrame, *, add_budget: bool = False) -> Results:
    """Return `results` with only `runs`: rows of `results.runs`, indexed by position and possibly relabelled.

    Curves, fronts, designs and the other per-run frames are filtered and relabelled to match.
    """
    original_runs = results.runs.reset_index(drop=True)
    if runs.empty:
        return Results(runs, provenance=results.provenance, searches=results.searches)
    columns = [*RUN_KEY, "budget"] if add_budget else RUN_KEY

    def relabel_rows(rows: pd.DataFrame, identities: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        run_indices = runs.index.get_indexer(pd.Index(find_runs(identities, original_runs)))
        rows = rows[run_indices >= 0].reset_index(drop=True)
        return rows, runs.reindex(columns=columns).iloc[run_indices[run_indices >= 0]].reset_index(drop=True)

    details: dict[str, Any] = {}
    for name in RUN_DETAILS:
        if not (frame := getattr(results, name)).empty:
            rows, labels = relabel_rows(frame, frame)
            details[name] = rows.assign(**labels)
    designs = {}
    for problem, frame in results.designs.items():
        rows, labels = relabel_rows(frame, identify_designs(frame, problem, original_runs))
        for label, run_labels in labels.groupby("problem", sort=False):
            new_labels = run_labels.drop(
                columns=["problem", "budget"] if "budget" in rows else ["problem"], errors="ignore"
            )
            designs[str(label)] = rows.loc[run_labels.index].assign(**new_labels).reset_index(drop=True)
            designs[str(label)].attrs = frame.attrs
    for name in ("true_fronts", "published"):
        if not (frame := getattr(results, name)).empty:
            keys = ["problem", "definition"] if "definition" in frame and "definition" in original_runs else ["problem"]
            names = original_runs.loc[runs.index, keys].assign(label=runs["problem"]).drop_duplicates()
            joined = frame.merge(names, on=keys)
            details[name] = joined.assign(problem=joined.pop("label"))
    return replace(results, runs=runs.reset_index(drop=True), designs=designs, **details)


def find_runs(rows: pd.DataFrame, runs: pd.DataFrame) -> np.ndarray:
    """Return the index in `runs` of the run that each of `rows` belongs to, or -1."""
    budget = {"budget": float} if "budget" in rows and "budget" in runs else {}
    keys = [*RUN_KEY, *budget]
    positions = runs[keys].astype(budget).assign(position=np.arange(len(runs))).drop_duplicates(keys)
    return rows[keys].astype(budget).merge(positions, how="left", on=keys)["position"].fillna(-1).to_numpy(int)


def identify_designs(designs: pd.DataFrame, problem: str, runs: pd.DataFrame) -> pd.DataFrame:
    """Return the run key of each row of `designs`. A column named budget may instead be a user's variable."""
    has_budget_key = "budget" in designs and "budget" in runs and designs["budget"].isin(runs["budget"].unique()).all()
    return designs[["algorithm", "repeat", "budget"] if has_budget_key else ["algorithm", "repeat"]].assign(
        problem=problem
    )
