"""Summaries of evolutionary searches."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reports.errors import ReportError
from reports.statistics.labels import convert_to_text
from reports.statistics.ranking import find_efficient_points

_TEXT_COLUMNS = ("search", "strategy", "name", "operator", "parents", "status", "flags", "description")
_NUMBER_COLUMNS = ("candidate", "generation", "fitness", "fitness_sd", "wall_s", "tokens", "dropped_after")


def tabulate_candidates(searches: pd.DataFrame) -> pd.DataFrame:
    """Return the sorted candidates of `searches`, adding failed, best_so_far, tokens_spent and efficient.

    `efficient` is computed across all searches.
    """
    if missing := [name for name in ("search", "candidate", "fitness") if name not in searches]:
        raise ReportError(f"The searches have no {' or '.join(missing)} column.")
    table = searches.reindex(columns=[*_TEXT_COLUMNS, *_NUMBER_COLUMNS]).astype(dict.fromkeys(_NUMBER_COLUMNS, float))
    table = (
        convert_to_text(table, _TEXT_COLUMNS)
        .astype({"candidate": int})
        .sort_values(["search", "candidate"], ignore_index=True)
    )
    dropped = table["dropped_after"].notna()
    table["failed"] = ~table["status"].isin(["ok", ""]) | ~(np.isfinite(table["fitness"]) | dropped)
    valid = table["fitness"].mask(table["failed"] | dropped)
    table["tokens_spent"] = table["tokens"].fillna(0).groupby(table["search"]).cumsum()
    table["best_so_far"] = valid.groupby(table["search"]).cummax().groupby(table["search"]).ffill()
    table["efficient"] = find_efficient_points(table["wall_s"].where(table["wall_s"] > 0), valid)
    return table


def summarise_searches(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row per search, best first, from the `table` that `tabulate_candidates` returns.

    Searches with different token totals are compared by `fitness_at_equal_tokens`: the best fitness of each within
    `equal_tokens`, which is the smallest total.
    """
    summary = table.groupby("search").agg(
        strategy=("strategy", "first"),
        candidates=("candidate", "size"),
        failed=("failed", "sum"),
        dropped=("dropped_after", "count"),
        tokens=("tokens", "sum"),
    )
    valid = table[~table["failed"] & table["dropped_after"].isna()]
    token_totals = summary.loc[summary["tokens"] > 0, "tokens"]
    min_tokens = token_totals.min() if len(token_totals) > 1 else np.nan
    within_limit = valid[(valid["tokens_spent"] <= min_tokens) & valid["search"].isin(token_totals.index)]
    summary = summary.assign(
        equal_tokens=min_tokens, fitness_at_equal_tokens=within_limit.groupby("search")["fitness"].max()
    )
    best_candidates = valid.loc[valid.groupby("search")["fitness"].idxmax()].set_index("search")
    summary = summary.join(
        best_candidates[["name", "candidate", "generation", "fitness", "fitness_sd", "wall_s", "flags"]]
    )
    summary["tokens_to_best"] = best_candidates["tokens_spent"]
    return summary.reset_index().sort_values("fitness", ascending=False, kind="stable", ignore_index=True)
