"""Evaluation counts to reach targets, as defined by COCO: their ECDF and the expected running time (ERT)."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from reports.statistics.measures import get_measure_attribute
from reports.statistics.trajectories import Trajectories

# COCO's 51 targets for regret. Hypervolume has 51 targets for its relative shortfall from the best run.
REGRET_TARGETS = 10.0 ** (np.arange(10, -41, -1) / 5)
SHORTFALL_TARGETS = 10.0 ** (np.arange(0, -51, -1) / 10)
ERT_TARGETS = (10, 1, 0.1, 0.01, 1e-3, 1e-5, 1e-8)
GRID_POINT_COUNT = 80


class RunLengths:
    """First hitting times. `hitting_times` has, per run and target, the first evaluation to reach it, or inf."""

    def __init__(self, trajectories: Trajectories) -> None:
        runs, curves = trajectories.runs, trajectories.curves
        relative = get_measure_attribute(runs, "is_normalised")
        best = runs.groupby("problem")["value"].transform("max")
        is_usable = trajectories.has_curve & (get_measure_attribute(runs, "logarithmic") | (relative & (best > 0)))
        self.runs = runs.assign(relative=relative, horizon=trajectories.horizons)[is_usable].reset_index(drop=True)
        self.hitting_times = np.full((len(self.runs), len(REGRET_TARGETS)), np.inf)
        if self.runs.empty:
            return
        run_indices, values = trajectories.run_indices, curves["value"].to_numpy(float)
        shortfall = np.divide(values, best.to_numpy()[run_indices], out=np.zeros(len(values)), where=values > 0)
        is_relative = relative.to_numpy()[run_indices]
        reached_counts = np.where(
            is_relative,
            (-SHORTFALL_TARGETS).searchsorted((shortfall - 1).round(12), side="right") * (values > 0),
            (-REGRET_TARGETS).searchsorted(-values, side="right"),
        )
        evaluations = curves["evaluation"].to_numpy(float)
        rows = (
            is_usable.to_numpy()[run_indices]
            & (reached_counts > 0)
            & (evaluations <= trajectories.horizons.to_numpy()[run_indices])
        )
        np.minimum.at(
            self.hitting_times,
            ((is_usable.cumsum().to_numpy() - 1)[run_indices[rows]], reached_counts[rows] - 1),
            evaluations[rows],
        )
        self.hitting_times = np.minimum.accumulate(self.hitting_times[:, ::-1], axis=1)[:, ::-1]

    def compute_ert(self) -> pd.DataFrame:
        """Return the ERT per algorithm, problem and target: all runs' evaluations divided by the success count.

        A failed run reaches no target and costs its full budget.
        """
        runs = self.runs
        if runs.empty:
            return pd.DataFrame()
        evaluation_counts = runs["evaluations"].mask(runs["failed"]).fillna(runs["horizon"]).clip(upper=runs["horizon"])
        columns = {"runs": np.ones(len(runs), dtype=int), "failed": runs["failed"].to_numpy(int)}
        for target in ERT_TARGETS:
            target_indices = (
                np.isclose(targets, target, atol=0).argmax() for targets in (SHORTFALL_TARGETS, REGRET_TARGETS)
            )
            hitting_time = self.hitting_times[np.arange(len(runs)), np.where(runs["relative"], *target_indices)]
            applies = ~runs["relative"] | (1e-3 <= target < 1)
            columns[f"ert_{target:g}"] = np.where(
                applies, np.where(hitting_time < np.inf, hitting_time, evaluation_counts), np.nan
            )
            columns[f"successes_{target:g}"] = np.where(applies, hitting_time < np.inf, np.nan)
        table = pd.DataFrame(columns).groupby([runs["problem"], runs["algorithm"]], sort=False).sum(min_count=1)
        for target in ERT_TARGETS:
            table[f"ert_{target:g}"] /= table[f"successes_{target:g}"]
        table = table.dropna(axis=1, how="all").reset_index()
        return table.iloc[pd.factorize(table["problem"])[0].argsort(kind="stable")].reset_index(drop=True)

    def compute_ecdf(self, algorithms: Collection[str], problems: Collection[str]) -> pd.DataFrame:
        """Return the fraction of (run, target) pairs reached per evaluation count, for `algorithms` on `problems`.

        Problems have equal weight. As in COCO, regret is never pooled across dimensions. An algorithm must have curves
        on all of a panel's problems.
        """
        runs = self.runs[self.runs["algorithm"].isin(algorithms) & self.runs["problem"].isin(problems)]
        dims = runs.groupby("problem")["dim"].transform("max")
        panels = dims.map(lambda dim: f"Regret, {dim:.0f} variables" if dim > 0 else "Regret")
        frames = []
        for panel, group in runs.groupby(panels.mask(runs["relative"], "Hypervolume"), sort=False):
            grid = _sample_evaluations(group["horizon"].max())
            fractions = self._compute_reached_fractions(group, grid).groupby("algorithm", sort=False)
            means = fractions.mean()[fractions.size() == group["problem"].nunique()]
            frames.append(_convert_to_long_format(means).assign(panel=panel))
        return (
            pd.concat(frames, ignore_index=True)[["panel", "algorithm", "evaluations", "share"]]
            if frames
            else pd.DataFrame()
        )

    def compute_ecdf_by_problem(self, algorithms: Collection[str]) -> pd.DataFrame:
        """Return the ECDF of `algorithms` separately for each problem."""
        runs = self.runs[self.runs["algorithm"].isin(algorithms)]
        groups = runs.groupby("horizon", sort=False)
        frames = [
            _convert_to_long_format(self._compute_reached_fractions(group, _sample_evaluations(group["horizon"].max())))
            for _, group in groups
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def _compute_reached_fractions(self, runs: pd.DataFrame, grid: np.ndarray) -> pd.DataFrame:
        """Return the fraction of targets that `runs` reach, with (problem, algorithm) rows and `grid` as columns."""
        steps = grid.searchsorted(self.hitting_times[runs.index]) + (len(grid) + 1) * np.arange(len(runs))[:, None]
        counts = np.bincount(steps.ravel(), minlength=len(runs) * (len(grid) + 1)).reshape(len(runs), -1)
        fractions = pd.DataFrame(counts[:, :-1].cumsum(axis=1) / steps.shape[1], index=runs.index, columns=grid)
        return fractions.groupby([runs["problem"], runs["algorithm"]], sort=False).mean()


def _sample_evaluations(budget: float) -> np.ndarray:
    return np.unique(np.geomspace(1, max(budget, 1), GRID_POINT_COUNT).round().astype(int))


def _convert_to_long_format(wide: pd.DataFrame) -> pd.DataFrame:
    names = wide.index.repeat(wide.shape[1]).to_frame(index=False)
    return names.assign(evaluations=np.tile(wide.columns, len(wide)), share=wide.to_numpy().ravel())
