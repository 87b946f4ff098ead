"""Summary statistics per cell, which is one (algorithm, problem) combination."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reports.results import CELL_KEY
from reports.statistics.labels import convert_to_text, identify_instances, is_score_only
from reports.statistics.measures import SOLVED, get_measure_attribute
from reports.statistics.samples import merge_ties

_PROBLEM_TEXT_COLUMNS = ("reference", "objective_names", "measure_name", "unit")


def compute_signed_scores(runs: pd.DataFrame) -> pd.Series:
    """Return a higher-is-better sort key for `runs`. Failed runs sort last, just below runs with no feasible point."""
    values = (
        runs["value"]
        .mask(get_measure_attribute(runs, "logarithmic"), runs["value"].clip(lower=SOLVED))
        .to_numpy(copy=True)
    )
    tolerances = get_measure_attribute(runs, "tolerance").to_numpy()
    for rows in runs.groupby("problem").indices.values():
        values[rows] = merge_ties(values[rows], tolerances[rows[0]])
    return (values * get_measure_attribute(runs, "sign")).fillna(np.finfo(float).min).mask(runs["failed"], -np.inf)


def _group_comparable_runs(runs: pd.DataFrame) -> pd.Series:
    """Return a group key for `runs`: the instance if `paired` or if instances are unbalanced, and otherwise ""."""
    instances = identify_instances(runs)
    counts = runs.groupby(["problem", instances, "algorithm"])["repeat"].transform("size")
    totals = runs.groupby(["problem", instances])["repeat"].transform("size")
    is_unbalanced = totals != counts * runs.groupby("problem")["algorithm"].transform("nunique")
    is_named = (instances != "").groupby(runs["problem"]).transform("all")
    return instances.where(runs["paired"] | (is_named & is_unbalanced.groupby(runs["problem"]).transform("any")), "")


def _count_wins(runs: pd.DataFrame) -> pd.DataFrame:
    """Return, for each of `runs`, the number of comparable runs of other algorithms and the number that it beats."""
    group_keys = [runs["problem"], _group_comparable_runs(runs)]
    scores = compute_signed_scores(runs)
    all_scores, algorithm_scores = (scores.groupby(keys) for keys in (group_keys, [*group_keys, runs["algorithm"]]))
    return pd.DataFrame(
        {
            "wins": all_scores.rank() - algorithm_scores.rank(),
            "rivals": all_scores.transform("size") - algorithm_scores.transform("size"),
        }
    )


def summarise_cells(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a summary row per algorithm and problem of `runs`, with problems in order of first appearance."""
    # A power of two near each cell's largest value, so that the square of a diverged run cannot overflow.
    scale = 2.0 ** (np.frexp(runs["value"].abs().groupby([runs[name] for name in CELL_KEY]).transform("max"))[1] - 1)
    extended = runs.assign(
        deterministic=runs["flags"].str.contains("deterministic", regex=False) & ~runs["paired"],
        wall_s=runs["wall_s"].mask(runs["failed"]),
        best=runs["best"].mask(runs["failed"]),
        scale=scale,
        scaled_value=runs["value"] / scale,
        **_count_wins(runs),
    )
    cells = extended.groupby(CELL_KEY, sort=False, as_index=False).agg(
        measure=("measure", "first"),
        unit=("unit", "first"),
        direction=("direction", "first"),
        paired=("paired", "first"),
        runs=("failed", "size"),
        failed=("failed", "sum"),
        poor=("poor", "sum"),
        deterministic=("deterministic", "any"),
        scale=("scale", "first"),
        mean=("scaled_value", "mean"),
        sd=("scaled_value", "std"),
        median=("value", "median"),
        min=("value", "min"),
        max=("value", "max"),
        best_mean=("best", "mean"),
        best_sd=("best", "std"),
        wall_s=("wall_s", "mean"),
        wins=("wins", "sum"),
        rivals=("rivals", "sum"),
    )
    cells[["mean", "sd"]] = cells[["mean", "sd"]].mul(cells.pop("scale"), axis=0)
    # Rounding leaves equal values with an sd near 1e-16 and a mean an ulp off, which tests would find significant.
    is_constant = cells["max"] - cells["min"] <= get_measure_attribute(cells, "tolerance") * cells["min"].abs()
    cells["mean"] = cells["mean"].mask(is_constant, cells["min"])
    cells["sd"] = cells["sd"].mask(is_constant & cells["sd"].notna(), 0.0)
    cells.loc[cells["deterministic"], ["sd", "best_sd"]] = np.nan

    wins, rival_counts = cells.pop("wins"), cells.pop("rivals")
    win_rate = (wins / rival_counts).where(rival_counts > 0, 1 - (cells["failed"] + cells["poor"]) / cells["runs"])
    fraction_of_best = cells["mean"] / cells.groupby("problem")["mean"].transform("max")
    fraction_of_best = fraction_of_best.mask(fraction_of_best >= 1 - get_measure_attribute(cells, "tolerance"), 1.0)
    cells["score"] = fraction_of_best.where(get_measure_attribute(cells, "is_normalised"), win_rate)
    if cells["best_mean"].isna().all():
        cells = cells.drop(columns=["best_mean", "best_sd"])
    return cells.iloc[np.argsort(pd.factorize(cells["problem"])[0], kind="stable")].reset_index(drop=True)


def pivot_cells(cells: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return `column` of `cells` as an algorithms × problems frame, with NaN where an algorithm did not run."""
    (rows, algorithms), (columns, problems) = (pd.factorize(cells[name]) for name in CELL_KEY)
    matrix = np.full((len(algorithms), len(problems)), np.nan)
    matrix[rows, columns] = cells[column].to_numpy(float)
    return pd.DataFrame(matrix, index=algorithms, columns=problems)


def describe_problems(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row per problem of `runs`. The ranking uses the problem with the lowest `priority` in each family.

    `priority` prefers the most algorithms, then the largest budget, then the undisguised variant.
    """
    settings: tuple[str, ...] = (
        "family",
        "measure",
        "direction",
        "paired",
        "dim",
        "objectives",
        "constraints",
        "budget",
    )
    settings += ("noisy", "automatic_reference")
    text_aggregations = {name: (name, "first") for name in (*_PROBLEM_TEXT_COLUMNS, "disguise")}
    masked_runs = runs.assign(**{name: runs[name].where(runs[name] != "") for name in text_aggregations})
    table = masked_runs.groupby("problem", sort=False, as_index=False).agg(
        algorithms=("algorithm", "nunique"), **{name: (name, "first") for name in settings}, **text_aggregations
    )
    table["budget"] = table["budget"].mask(is_score_only(table))
    table["disguised"] = table.pop("disguise").notna()
    order = table.sort_values(["algorithms", "budget", "disguised"], ascending=[False, False, True], kind="stable")
    table["priority"] = order.groupby("family").cumcount()
    return convert_to_text(table, _PROBLEM_TEXT_COLUMNS)


def find_complete_block(cells: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Return the algorithms and problems to rank: a complete block of `cells`.

    A complete block ensures that skipping a hard problem cannot improve a rank. It has the problems that all algorithms
    ran, if they are at least half of all problems; otherwise it is the largest block found.
    """
    has_runs = pivot_cells(cells, "runs").notna()
    matrix = has_runs.to_numpy()
    problem_mask = matrix.all(axis=0)
    if 2 * problem_mask.sum() < len(problem_mask):

        def get_block_size(problems: np.ndarray) -> tuple[bool, int]:
            algorithms = int(matrix[:, problems].all(axis=1).sum())
            return algorithms > 1 and bool(problems.any()), algorithms * int(problems.sum())

        problem_mask = max([problem_mask, *np.unique(matrix, axis=0)], key=get_block_size)
    return list(has_runs.index[matrix[:, problem_mask].all(axis=1)]), list(has_runs.columns[problem_mask])


def join_published_values(published: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Return the `published` values and the means of `cells` on the same problems, sorted best first per problem."""
    if published.empty:
        return pd.DataFrame()
    measured_rows = cells[cells["problem"].isin(published["problem"])].rename(columns={"mean": "value"})
    table = pd.concat(
        [published.assign(source="published"), measured_rows.assign(name=measured_rows["algorithm"], source="run here")]
    )
    table = table.reset_index(drop=True).assign(
        measure=lambda rows: rows.groupby("problem")["measure"].transform("first")
    )
    table = table.iloc[
        np.lexsort((-table["value"] * get_measure_attribute(table, "sign"), pd.factorize(table["problem"])[0]))
    ]
    return table[["problem", "name", "source", "value", "sd", "runs", "failed", "algorithm"]].reset_index(drop=True)
