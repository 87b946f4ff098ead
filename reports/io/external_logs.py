"""Post-processing of external logs: wall times, failure statuses, and inference of unstated budgets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from reports.errors import ReportError
from reports.results import CELL_KEY, RUN_KEY, SCORE_COLUMNS, ImportRecord, Results, find_runs, get_objective_columns

# Batch methods stop a few evaluations before or after their budget.
_MIN_BUDGET_RATIO = 0.9
_MAX_OVERSHOOT_RATIO = 1.5


def attach_times(parts: dict[Path, Results], path: Path, times: pd.DataFrame) -> list[ImportRecord]:
    """Add `times` to the matching untimed runs in `parts`, preferring files in the same directory as `path`."""
    if (is_repeated := times.duplicated(RUN_KEY)).any():
        algorithm, problem, repeat = times.loc[is_repeated, RUN_KEY].iloc[0]
        raise ReportError(f"{path} has conflicting wall times for repeat {repeat} of {algorithm} on {problem}.")
    seconds = times.set_index(RUN_KEY)["wall_s"]
    matches = {}
    for part_path, part in parts.items():
        existing_times = part.runs.reindex(columns=["wall_s"])["wall_s"]
        new_times = part.runs[RUN_KEY].join(seconds, on=RUN_KEY)["wall_s"].where(existing_times.isna())
        if new_times.notna().any():
            matches[part_path] = existing_times.fillna(new_times), part.runs.loc[new_times.notna(), RUN_KEY]
    matches = {part_path: match for part_path, match in matches.items() if part_path.parent == path.parent} or matches
    if not matches:
        raise ReportError(f"{path} has wall times but no hv column, and matches no untimed run in another input file.")
    if pd.concat([runs for _, runs in matches.values()]).duplicated().any():
        names = " and ".join(map(str, matches))
        raise ReportError(
            f"The times in {path} match both {names}. Put each log and its times in a separate directory."
        )
    for part_path, (wall_times, _) in matches.items():
        parts[part_path] = replace(parts[part_path], runs=parts[part_path].runs.assign(wall_s=wall_times))
    if unused_count := len(times) - sum(len(runs) for _, runs in matches.values()):
        return [ImportRecord(str(path), "skipped", unused_count, "row", "no time, or no matching run that lacks one")]
    return []


def attach_statuses(parts: dict[Path, Results], path: Path, log: pd.DataFrame) -> list[ImportRecord]:
    """Add the statuses in `log` to the runs in `parts`, preferring files in the same directory as `path`.

    A run that failed before its first evaluation appears only in `log`.
    """
    if not (target_paths := [part_path for part_path in parts if part_path.parent == path.parent] or list(parts)):
        raise ReportError(f"{path} has statuses but no hv column. Pass it together with the log of those runs.")
    if (is_repeated := log.duplicated(RUN_KEY)).any():
        algorithm, problem, repeat = log.loc[is_repeated.idxmax(), RUN_KEY]
        raise ReportError(f"{path} has more than one status for repeat {repeat} of {algorithm} on {problem}.")
    unmatched_rows = log = log.reindex(columns=[*RUN_KEY, "status", "error"], fill_value="")
    for part_path in target_paths:
        runs = parts[part_path].runs
        statuses = runs[RUN_KEY].join(log.set_index(RUN_KEY), on=RUN_KEY)[["status", "error"]]
        statuses = statuses.mask(runs.filter(SCORE_COLUMNS).isna().all(axis=1) & (statuses["status"] == "ok"), axis=0)
        statuses = statuses.combine_first(runs.reindex(columns=["status", "error"]).astype(object)).fillna("")
        parts[part_path] = replace(parts[part_path], runs=runs.assign(**statuses))
        unmatched_rows = unmatched_rows[find_runs(unmatched_rows, runs) < 0]
    records = []
    if len(failed_runs := unmatched_rows[unmatched_rows["status"] != "ok"]):
        last_part = parts[target_paths[-1]]
        parts[target_paths[-1]] = replace(last_part, runs=pd.concat([last_part.runs, failed_runs], ignore_index=True))
        records.append(ImportRecord(str(path), "read", len(failed_runs), "run", "failed, and only in a status log"))
    if unscored_count := len(unmatched_rows) - len(failed_runs):
        records.append(ImportRecord(str(path), "skipped", unscored_count, "row", "status ok, but no matching run"))
    return records


def resolve_budgets(parts: dict[Path, Results], other_runs: Sequence[pd.DataFrame]) -> dict[Path, Results]:
    """Assign budgets to the evaluation logs in `parts`, and apply them. `other_runs` may state budgets to match."""
    logs = {path: part for path, part in parts.items() if not part.curves.empty}
    estimates = {path: _estimate_budgets(part.runs) for path, part in logs.items() if "budget" not in part.runs}
    runs_with_budgets = [runs for runs in [*other_runs, *(part.runs for part in parts.values())] if "budget" in runs]
    stated_budgets = [runs[["problem", "budget"]].dropna().drop_duplicates() for runs in runs_with_budgets]
    known_budgets: dict[str, list[float]] = {}
    for frame in [
        *stated_budgets,
        *(estimate[estimate["is_certain"]].sort_values("budget") for estimate in estimates.values()),
    ]:
        for problem, budget in zip(frame["problem"], frame["budget"], strict=True):
            known_budgets.setdefault(problem, []).append(budget)

    def choose_budget(problem: str, estimate: float, is_certain: bool) -> float:
        """Return a known budget near `estimate`, or else a larger one unless `is_certain`, or else `estimate`."""
        budgets = known_budgets.get(problem, [])
        near_budgets = [
            budget for budget in budgets if _MIN_BUDGET_RATIO * max(budget, estimate) <= min(budget, estimate)
        ]
        larger_budgets = sorted(budget for budget in budgets if not is_certain and not budget < estimate)
        return [*near_budgets, *larger_budgets, estimate][0]

    for path, part in logs.items():
        if path in estimates:
            budgets = {row[0]: choose_budget(*row) for row in estimates[path].itertuples(index=False, name=None)}
            part = replace(part, runs=part.runs.assign(budget=part.runs["problem"].map(budgets)))
        logs[path] = _apply_budgets(path, part)
    return parts | logs


def _estimate_budgets(runs: pd.DataFrame) -> pd.DataFrame:
    """Estimate each problem's budget as the modal length of its longest `runs`.

    The column `is_certain` is True if all the runs of one algorithm have the same length, of at least that budget.
    """
    failed = ~runs.reindex(columns=["status"], fill_value="")["status"].isin(["ok", ""])
    cells = runs.assign(failed=failed).groupby(CELL_KEY, sort=False)
    cells = cells.agg(shortest=("evaluations", "min"), longest=("evaluations", "max"), failed=("failed", "all"))
    rows = []
    for problem, lengths in cells.groupby("problem", sort=False):
        finished = lengths if lengths["failed"].all() else lengths[~lengths["failed"]]
        max_length = finished["longest"].max()
        typical_lengths = finished.loc[finished["longest"] >= _MIN_BUDGET_RATIO * max_length, "longest"]
        constant_lengths = finished.loc[(finished["shortest"] == finished["longest"]) & ~finished["failed"], "longest"]
        # If one algorithm runs slightly longer than several others of equal length, it has exceeded the budget.
        shared_lengths = finished["longest"][lambda run_lengths: run_lengths.duplicated(keep=False)]
        shared_lengths = shared_lengths[shared_lengths * _MAX_OVERSHOOT_RATIO >= max_length]
        budget = (shared_lengths if len(typical_lengths) == 1 and len(shared_lengths) else typical_lengths).mode().min()
        rows.append((problem, budget, bool((constant_lengths >= budget).any())))
    return pd.DataFrame(rows, columns=["problem", "budget", "is_certain"])


def _apply_budgets(path: Path, log: Results) -> Results:
    """Return `log` with its budgets applied: evaluations past the budget are not scored, as in harness's runs.

    A run that ends early and has no status is marked as failed.
    """
    runs, curves = log.runs, log.curves
    run_indices = find_runs(curves, runs)
    is_within_budget = ~(curves["evaluation"].to_numpy() > runs["budget"].to_numpy(float)[run_indices])
    final_values = curves["value"][is_within_budget].groupby(run_indices[is_within_budget]).last().reindex(runs.index)
    scores = {name: final_values.where(runs[name].notna()) for name in SCORE_COLUMNS if name in runs}

    text_columns = runs.reindex(columns=["status", "error", "flags"]).astype(object).fillna("")
    is_truncated = (text_columns["status"] == "") & (runs["evaluations"] < _MIN_BUDGET_RATIO * runs["budget"])
    status = text_columns["status"].mask(text_columns["status"] == "", is_truncated.map({True: "error", False: "ok"}))
    reasons = [
        f"Its log ends after {length:.0f} of {budget:.0f} evaluations. If that was its budget, add a Budget column."
        for length, budget in zip(runs["evaluations"], runs["budget"], strict=True)
    ]
    excess = (runs["evaluations"] - runs["budget"]).clip(-1, 1).where(status == "ok")
    flags = text_columns["flags"] + excess.map({-1: " under_budget", 1: " over_budget"}).astype(object).fillna("")
    flags = flags.map(lambda flag_text: " ".join(dict.fromkeys(flag_text.split())))
    runs = runs.assign(**scores, status=status, error=text_columns["error"].mask(is_truncated, reasons), flags=flags)
    is_finished = (status == "ok").to_numpy()[run_indices]
    imports = list(log.imports)
    if excess_count := int((runs["evaluations"] - runs["budget"]).clip(lower=0).sum()):
        imports.append(ImportRecord(str(path), "skipped", excess_count, "evaluation", "past the budget"))
    curves = curves[is_within_budget & is_finished].reset_index(drop=True)
    return replace(log, runs=runs, curves=curves, fronts=_select_fronts(log.fronts, runs), imports=imports)


def _select_fronts(archives: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Return the non-dominated points in `archives` of each of `runs` whose `evaluation` is within budget."""
    if archives.empty:
        return archives
    import moocore

    run_indices = find_runs(archives, runs)
    is_within_budget = archives["evaluation"].to_numpy() <= runs["budget"].to_numpy(float)[run_indices]
    archives = archives[is_within_budget].drop(columns="evaluation")
    is_on_front = np.zeros(len(archives), dtype=bool)
    for rows in archives.groupby(run_indices[is_within_budget]).indices.values():
        points = archives.iloc[rows]
        is_on_front[rows] = moocore.is_nondominated(points[get_objective_columns(points)].to_numpy(float))
    return archives[is_on_front].reset_index(drop=True)
