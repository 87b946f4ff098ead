"""Language model usage of agents."""

from __future__ import annotations

import pandas as pd

from reports.results import CELL_KEY, RUN_KEY, Results


def summarise_model_use(results: Results) -> pd.DataFrame:
    """Return per-run means for each algorithm in `results` that used a model, on each problem.

    A "retries" note counts the retries of one step, so a run's notes are summed.
    """
    runs, notes = results.runs, results.notes
    runs = runs[(runs[["model_wait_s", "tokens"]] > 0).any(axis=1).groupby(runs["algorithm"]).transform("any")]
    runs = runs.assign(retries=float("nan"))
    if not notes.empty and len(retries := notes[notes["name"] == "retries"]):
        retry_counts = runs[RUN_KEY].join(retries.groupby(RUN_KEY)["value"].sum(), on=RUN_KEY)["value"]
        runs["retries"] = retry_counts.fillna(0.0).where(runs["algorithm"].isin(notes["algorithm"].unique()))
    return runs.groupby(CELL_KEY, sort=False, as_index=False)[["wall_s", "model_wait_s", "tokens", "retries"]].mean()
