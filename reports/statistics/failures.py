"""Summaries of failed, flagged and dropped runs, and of failed or infeasible evaluations."""

from __future__ import annotations

import re
from math import inf

import pandas as pd

from reports.results import CELL_KEY, RUN_KEY
from reports.statistics.labels import convert_to_text


def summarise_failures(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row per algorithm and failure cause in `runs`, with the first affected run.

    Error messages that differ only in their numbers count as one cause.
    """
    first_run_columns = ["error", "line", "traceback", "output", "problem", "repeat", "seed", "debug"]
    failed_runs = runs[runs["failed"]].reindex(columns=["algorithm", "status", *first_run_columns])
    failed_runs["cause"] = _drop_numbers(failed_runs["error"]).where(failed_runs["status"] != "skipped", "")
    keys = ["algorithm", "status", "line", "cause"]
    counts = failed_runs.groupby(keys, sort=False).agg(
        runs=("problem", "size"), problems=("problem", _join_unique_names)
    )
    table = failed_runs.drop_duplicates(keys).reset_index(drop=True).join(counts.reset_index(drop=True))
    table["line"] = [
        _format_location(line, traceback) for line, traceback in zip(table["line"], table["traceback"], strict=True)
    ]
    table["seed"] = ["" if pd.isna(seed) else str(seed).removesuffix(".0") for seed in table["seed"]]
    return table[["algorithm", "status", "runs", "problems", *first_run_columns]]


def _drop_numbers(messages: pd.Series) -> pd.Series:
    return messages.str.replace(r"-?\d[\d.]*(?:e[-+]?\d+)?", "", regex=True)


def summarise_evaluation_failures(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a row per algorithm, problem and failure reason in `rows`, with the first affected point."""
    if rows.empty:
        return pd.DataFrame()
    rows = convert_to_text(rows.reindex(columns=[*RUN_KEY, "evaluation", "reason", "point"]), ["reason", "point"])
    keys = [rows["problem"], rows["algorithm"], _drop_numbers(rows["reason"])]
    table = rows.assign(evaluations=rows.groupby(keys)["reason"].transform("size"))
    table = table[rows.groupby(keys).cumcount() == 0].sort_values("evaluations", ascending=False, kind="stable")
    return table[[*CELL_KEY, "evaluations", "reason", "repeat", "evaluation", "point"]].reset_index(drop=True)


def summarise_feasibility(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row per algorithm and problem of `runs`, for problems with constraints or failed evaluations."""
    can_be_infeasible = (runs[["constraints", "failed_evaluations"]] > 0).any(axis=1) | runs["poor"]
    if not can_be_infeasible.any():
        return pd.DataFrame()
    runs = runs[runs["problem"].isin(runs.loc[can_be_infeasible, "problem"].unique())]
    is_finished = ~runs["failed"]
    runs = runs.assign(
        share=(runs["feasible"] / runs["evaluations"]).where(is_finished),
        # A run without a feasible point sorts after every run that found one.
        first_feasible=runs["first_feasible"].mask(runs["poor"], inf).where(is_finished),
    )
    table = runs.groupby(["problem", "algorithm"], sort=False, as_index=False).agg(
        runs=("failed", "size"),
        failed=("failed", "sum"),
        poor=("poor", "sum"),
        feasible_share=("share", "mean"),
        first_feasible=("first_feasible", "median"),
        failed_evaluations=("failed_evaluations", "sum"),
    )
    return table.iloc[pd.factorize(table["problem"])[0].argsort(kind="stable")].reset_index(drop=True)


def summarise_dropped_algorithms(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row per algorithm in `runs`, which were dropped from a race, by descending `dropped_after`."""
    if runs.empty:
        return pd.DataFrame(columns=["algorithm", "role", "dropped_after", "problems", "failed"])
    table = runs.groupby("algorithm", sort=False, as_index=False).agg(
        role=("role", "first"),
        dropped_after=("dropped_after", "max"),
        problems=("problem", "nunique"),
        failed=("failed", "sum"),
    )
    return table.sort_values("dropped_after", ascending=False, kind="stable", ignore_index=True)


def _format_location(line: str, traceback: str) -> str:
    """Return the line number `line` with the file name and source code that `traceback` gives for it."""
    number = line.removesuffix(".0")
    if not number.isdecimal():
        return line
    frames = re.findall(rf'^ *File "([^"\n]*)", line {number}\b.*(?:\n {{4}}(.*))?', traceback, re.MULTILINE)
    if not frames:
        return f"line {number}"
    file, code = frames[-1]
    return f"{file}, line {number}: {code.strip()}".removesuffix(": ")


def summarise_flags(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row per algorithm and flag of `runs`."""
    flagged = runs.loc[runs["flags"] != "", ["algorithm", "problem", "flags"]]
    flagged = flagged.assign(flag=flagged["flags"].str.split()).explode("flag")
    grouped = flagged.groupby(["algorithm", "flag"], sort=False, as_index=False)
    return grouped.agg(runs=("problem", "size"), problems=("problem", _join_unique_names))


def _join_unique_names(names: pd.Series) -> str:
    return ", ".join(names.unique())
