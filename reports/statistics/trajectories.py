"""Metrics derived from curves and fronts: areas under curves, IGD+, and COCO's gap."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reports.results import CELL_KEY, RUN_KEY, Results, find_runs, get_objective_columns
from reports.statistics.labels import apply_curve_measures, is_score_only
from reports.statistics.measures import SOLVED, get_measure_attribute

AOCC_WORST = 1e2
MIN_GAP = 1e-5  # COCO's last positive target for two objectives


def compute_horizons(results: Results) -> pd.Series:
    """Return the evaluation horizon of each problem in `results`: its budget, or else its curves' last evaluation."""
    budgets = results.runs.groupby("problem")["budget"].max()
    if results.curves.empty or budgets.notna().all():
        return budgets
    return budgets.fillna(results.curves.groupby("problem")["evaluation"].max())


class Trajectories:
    """The sorted curves of finished runs, in their problems' measures. `run_indices` has each curve row's run."""

    def __init__(self, results: Results) -> None:
        self.runs = runs = apply_curve_measures(results.runs)
        self.horizons = runs["problem"].map(compute_horizons(results))
        self.curves, self.run_indices = pd.DataFrame(), np.empty(0, dtype=int)
        self.has_curve = pd.Series(False, index=runs.index)  # True if the curve is logged or known to be empty
        if results.curves.empty:
            return
        curves = results.curves
        run_indices = find_runs(curves[RUN_KEY], runs)
        order = np.lexsort((curves["evaluation"], run_indices))
        order = order[(~runs["failed"] & ~is_score_only(runs)).to_numpy()[run_indices[order]]]
        curves, self.run_indices = curves.iloc[order].reset_index(drop=True), run_indices[order]
        # A curve records the best value, whose final distance from the optimum is the run's regret.
        regret = (curves["value"] - curves["value"].groupby(self.run_indices).transform("last")).abs()
        regret = (regret + runs["value"].to_numpy()[self.run_indices]).clip(lower=SOLVED)
        self.curves = curves.assign(
            value=regret.where(get_measure_attribute(runs, "logarithmic").to_numpy()[self.run_indices], curves["value"])
        )
        is_logged = pd.Series(np.bincount(self.run_indices, minlength=len(runs)) > 0)
        has_no_progress = runs["failed"] | runs["poor"] | (runs["value"] == get_measure_attribute(runs, "worst_value"))
        self.has_curve = (is_logged | has_no_progress) & is_logged.groupby(runs["problem"]).transform("any")

    def average_over_budget(self, quality: np.ndarray) -> pd.Series:
        """Return each run's mean over its budget of the step function `quality`, which is 0 before the first row."""
        end = self.horizons.to_numpy()[self.run_indices] + 1
        start = np.minimum(self.curves["evaluation"].to_numpy(float), end)
        step_ends = np.where(np.diff(self.run_indices, append=-1) == 0, np.roll(start, -1), end)
        areas = np.bincount(self.run_indices, quality * (step_ends - start), minlength=len(self.runs))
        return (areas / self.horizons).where(self.has_curve)


def compute_anytime_scores(trajectories: Trajectories) -> pd.DataFrame:
    """Return the area under each hypervolume curve of `trajectories` divided by the budget: the mean hypervolume."""
    if not (is_applicable := trajectories.has_curve & get_measure_attribute(trajectories.runs, "is_normalised")).any():
        return pd.DataFrame()
    table = _summarise_column(
        trajectories.runs.assign(area=trajectories.average_over_budget(trajectories.curves["value"].to_numpy()))[
            is_applicable
        ],
        "area",
    )
    return table.assign(score=table["mean"] / table.groupby("problem")["mean"].transform("max"))


def compute_aocc(trajectories: Trajectories) -> pd.DataFrame:
    """Return the area over the convergence curve of `trajectories`: mean log regret, from 0 at 1e2 to 1 at 1e-8."""
    if not (is_applicable := trajectories.has_curve & get_measure_attribute(trajectories.runs, "logarithmic")).any():
        return pd.DataFrame()
    quality = np.log10(AOCC_WORST / trajectories.curves["value"].clip(SOLVED, AOCC_WORST)) / np.log10(
        AOCC_WORST / SOLVED
    )
    table = _summarise_column(
        trajectories.runs.assign(area=trajectories.average_over_budget(np.asarray(quality)))[is_applicable], "area"
    )
    return table.assign(score=table["mean"])


def compute_coco_gap(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the gap from the hypervolumes of `runs` to COCO's best known. `score` is the gap's mean logarithm."""
    if runs["gap"].isna().all():
        return pd.DataFrame()
    runs = runs[runs["problem"].isin(runs.loc[runs["gap"].notna(), "problem"].unique())]
    runs = runs.assign(gap=runs["gap"].mask(runs["failed"]))
    logs = pd.Series(np.log(runs["gap"].clip(lower=MIN_GAP)), name="score")
    table = _summarise_column(runs, "gap").join(logs.groupby([runs[name] for name in CELL_KEY]).mean(), on=CELL_KEY)
    return table.assign(score=table["score"].mask(table["failed"] > 0))


def compute_igd_plus(results: Results) -> pd.DataFrame:
    """Return IGD+ of the finished runs' fronts in `results`, in objective units, where the true front is known."""
    if results.fronts.empty or results.true_fronts.empty:
        return pd.DataFrame()
    import moocore

    distances = {}
    true_fronts = dict(iter(results.true_fronts.groupby("problem")))
    for problem, fronts in results.fronts.groupby("problem"):
        objectives = get_objective_columns(fronts)
        if problem in true_fronts and objectives == get_objective_columns(true_fronts[problem]):
            true_front, points = (
                true_fronts[problem][objectives].dropna().to_numpy(float),
                fronts[objectives].to_numpy(float),
            )
            for run, rows in fronts.groupby(RUN_KEY).indices.items():
                distances[run] = moocore.igd_plus(points[rows], ref=true_front)
    runs = results.runs
    run_distances = [distances.get(run, np.nan) for run in runs[RUN_KEY].itertuples(index=False, name=None)]
    runs = runs.assign(distance=np.where(runs["failed"], np.nan, run_distances))
    return _summarise_column(runs[runs["distance"].notna().groupby(runs["problem"]).transform("any")], "distance")


def _summarise_column(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    runs = runs.assign(deterministic=runs["flags"].str.contains("deterministic", regex=False))
    table = runs.groupby(CELL_KEY, sort=False, as_index=False).agg(
        runs=(column, "count"),
        failed=("failed", "sum"),
        mean=(column, "mean"),
        sd=(column, "std"),
        poor=("poor", "sum"),
        deterministic=("deterministic", "any"),
    )
    table["sd"] = table["sd"].mask(table.pop("deterministic"))
    return table[table["runs"] + table["failed"] + table["poor"] > 0].reset_index(drop=True)
