"""Caveats about a report's statistics, and notes on the parts omitted for lack of data."""

from __future__ import annotations

from math import isfinite
from typing import Any

from reports.statistics.analysis import Analysis
from reports.statistics.head_to_head import DRIFT_FACTOR
from reports.statistics.labels import is_score_only, parse_objective_names
from reports.statistics.measures import get_measure_attribute
from reports.statistics.paired import TOO_FEW_RUNS
from reports.statistics.ranking import get_timing_conditions
from reports.tables.formatting import format_count, format_duration, format_fixed, format_list

FLAG_DESCRIPTIONS = {
    "blind": "proposes the same points whatever the problem returns, so it is a fixed design and is never recommended",
    "deterministic": "evaluates the same points under every seed, so its repeats count as one",
    "memorised": "scores higher on the public problems than on equivalent secret ones, as a known optimum or an "
    "unscrambled initial design can make it, and is never recommended",
    "old_numpy": "uses names that NumPy 2 has removed, so it would crash outside the sandbox",
    "penalised": "called func(x) on infeasible or failed points, and saw a penalty for them; scores never include it",
    "over_budget": "asked for more evaluations than its budget; only those within it were scored",
    "out_of_bounds": "proposed points outside the bounds, which were clipped",
    "unrepeatable": "evaluates other points under the same seed, so its runs cannot be made again",
    "under_budget": "stopped before its budget was spent",
}


def describe_score(analysis: Analysis) -> str:
    descriptions = {
        True: "Normalised hypervolume is the mean on a problem over the best mean there.",
        False: "Win rate is the share of the other algorithms' runs on a problem that a run beats"
        + (", instance by instance on a task." if analysis.problems["paired"].any() else "."),
    }
    sentences = dict.fromkeys(descriptions[measure.is_normalised] for measure in analysis.measures.values())
    return " ".join(
        [*sentences, "It is shown as mean ± sd across problems, and is relative to this set of algorithms."]
    )


def list_caveats(analysis: Analysis) -> list[str]:
    if not analysis.has_runs:
        return _describe_equal_tokens(analysis)
    unread = [f"Not read: {entry['unread']}" for entry in analysis.results.provenance if "unread" in entry]
    return [
        *unread[:5],
        *(f"Warning on {entry['warning']}" for entry in analysis.results.provenance if "warning" in entry),
        *_describe_pooling(analysis),
        *_describe_coverage(analysis),
        *_describe_budget_leaders(analysis),
        *_describe_references(analysis),
        *_describe_timing(analysis),
        *_describe_flags(analysis),
        *_describe_equal_tokens(analysis),
    ]


def _describe_pooling(analysis: Analysis) -> list[str]:
    runs, notes = analysis.all_runs, []
    for column, difference in (("problem", "settings"), ("algorithm", "code, parameters or model")):
        names = analysis.original_results.runs[column].astype(str).to_numpy()
        labels = runs[column].str.replace(r" \(budget \d+\)$", "", regex=True).to_numpy()  # Sweeps need no caveat.
        if len(split_names := dict.fromkeys(names[(names != labels) & (names != runs[column].to_numpy())])):
            notes.append(f"Runs named {format_list(split_names)} differ in {difference}, and are kept apart.")
    if len(analysis.counted_problems) < len(analysis.measures):
        variants = analysis.problems[analysis.problems["family"].duplicated(keep=False)].query("priority == 0")
        notes.append(
            f"A problem counts once in the ranking, which uses {format_list(variants['problem'], 3)}. "
            "A pair is tested at the largest budget that both ran."
        )
    unstated = runs[["budget", "dim"]].isna().any(axis=1) | (
        (runs["reference"] == "") & get_measure_attribute(runs, "is_normalised")
    )
    unstated &= ~is_score_only(runs)
    if unstated.any():
        subject = "The runs" if unstated.all() else f"Runs of {format_list(runs.loc[unstated, 'algorithm'].unique())}"
        notes.append(
            f"{subject} do not state all of budget, dimension and reference point; "
            "those are taken to be the same throughout each problem."
        )
    return notes


def _describe_coverage(analysis: Analysis) -> list[str]:
    cells, notes = analysis.per_problem, []
    algorithms, problems = analysis.complete_block
    if excluded_problems := [name for name in analysis.counted_problems if name not in problems]:
        notes.append(f"The ranking leaves out {format_list(excluded_problems)}, which not every algorithm ran.")
    if unranked := [name for name in analysis.algorithms if name not in algorithms]:
        notes.append(f"Not ranked, for lack of runs on the ranked problems: {format_list(unranked)}.")
    if len(unscored_problems := cells.loc[cells["score"].isna(), "problem"].unique()):
        notes.append(
            f"Every hypervolume is 0 on {format_list(unscored_problems)}, which the normalised mean leaves out."
        )
    if cells["runs"].nunique() > 1:
        notes.append(f"Repeats are unequal, from {cells['runs'].min()} to {cells['runs'].max()} a problem.")
    if single_count := int((cells["runs"] == 1).sum()):
        notes.append(
            f"A single repeat gets no test on its own problem ({format_count(single_count, 'cell')} of {len(cells)})."
        )
    if len(untested_problems := analysis.welch.loc[analysis.welch["note"] == "too few repeats", "problem"].unique()):
        notes.append(f"There are too few repeats for a test on {format_list(untested_problems)} alone.")
    if analysis.pairs and (analysis.comparisons["note"] == TOO_FEW_RUNS).any():
        notes.append(
            "A verdict on one problem needs at least four independent repeats, or six instances of a task that varies."
        )
    if len(failing := analysis.ranking[analysis.ranking["failed"] > 0]):
        names = (f"{row.algorithm} ({row.failed} of {row.runs})" for row in failing.itertuples())
        notes.append(f"Runs failed for {format_list(names)}, and count as the worst result.")
    first, leader = next(iter(analysis.recommendation.eligible), None), analysis.recommendation.leader
    if first != leader:
        notes.append(
            f"{first} ranks above {leader} by {analysis.score_name}, but the verdict goes by the test of each pair."
        )
    if len(dropped := analysis.dropped["algorithm"]):
        notes.append(f"Dropped from the race early: {format_list(dropped)}.")
    if len(noisy := analysis.problems.loc[analysis.problems["noisy"], "family"].unique()):
        notes.append(
            f"Because of noise, a run on {format_list(noisy)} is scored on the points with its best observed means."
        )
    if len(infeasible := cells.loc[cells["poor"] > 0, "algorithm"].unique()):
        notes.append(
            f"Some runs of {format_list(infeasible)} found no feasible point. They rank below all runs that did."
        )
    return notes


def _describe_budget_leaders(analysis: Analysis) -> list[str]:
    leaders: dict[str, list[str]] = {}
    for sweep_slice in analysis.slices:
        table = sweep_slice.analysis.ranking
        table = table[table["rank"].notna() & ~table["algorithm"].isin(analysis.flagged_algorithms)]
        if sweep_slice.by == "budget" and len(table) > 1:
            best = table.loc[table["score"] == table["score"].max(), "algorithm"]
            leaders.setdefault(format_list(best, 3), []).append(sweep_slice.label)
    phrases = [f"{names} at {format_list(budgets, 8)}" for names, budgets in leaders.items()]
    return [f"The first rank goes to {'; '.join(phrases[:8])}."] if sum(map(len, leaders.values())) > 1 else []


def _describe_equal_tokens(analysis: Analysis) -> list[str]:
    if not analysis.has_searches or len(searches := analysis.searches.query("tokens > 0")) < 2:
        return []
    searches = searches.sort_values("fitness_at_equal_tokens", ascending=False, kind="stable")
    phrases = [
        f"{search} reached {format_fixed(fitness) if isfinite(fitness) else 'nothing'}"
        for search, fitness in zip(searches["search"], searches["fitness_at_equal_tokens"], strict=True)
    ]
    return [f"Within {searches['equal_tokens'].max():,.0f} tokens each, {format_list(phrases)}."]


def describe_reference(reference: str, names: str) -> str:
    """Format `reference` with the JSON list of objective `names`, for example "cost 12.5, stiffness 300"."""
    try:
        values = [f"{float(value):.10g}" for value in reference.strip("[]()").replace(", ", " ").split()]
    except ValueError:
        return reference
    return ", ".join(map("{} {}".format, parse_objective_names(names, len(values)), values) if names else values)


def _describe_references(analysis: Analysis) -> list[str]:
    automatic_rows = analysis.problems[
        analysis.problems["automatic_reference"] & (analysis.problems["reference"] != "")
    ]
    automatic_rows = automatic_rows.drop_duplicates(["family", "reference"])
    automatic_rows = automatic_rows.assign(
        problem=automatic_rows["problem"].where(
            automatic_rows["family"].duplicated(keep=False), automatic_rows["family"]
        )
    )
    rows = automatic_rows[["problem", "reference", "objective_names"]].itertuples(index=False, name=None)
    points = [f"{problem} ({describe_reference(*point)})" for problem, *point in rows]
    return [f"The reference point was chosen automatically for {format_list(points)}."] if points else []


def _describe_timing(analysis: Analysis) -> list[str]:
    ranking, notes = analysis.ranking, []
    if len(overloaded := ranking.loc[ranking["timing"].str.contains("overloaded"), "algorithm"]):
        notes.append(
            f"The machine was overloaded while timing {format_list(overloaded)}: times marked * may be too long, "
            "and code that watches the clock got less work done."
        )
    if len(compiled := ranking[ranking["compile_s"] > 0]):
        rows: list[Any] = list(compiled.itertuples())
        phrases = (
            f"{row.algorithm} ({format_duration(row.compile_s)} of {format_duration(row.wall_s)})" for row in rows
        )
        notes.append(f"Each run compiles again, and its time includes that: {format_list(phrases)}.")
    if analysis.pairs and len(
        non_interleaved := analysis.comparisons.query("time_verdict == 'unclear' and not time_interleaved")
    ):
        notes.append(
            f"Too few runs were interleaved for {format_count(len(non_interleaved), 'pair')}, "
            f"so a time verdict there needs a factor of {DRIFT_FACTOR}. "
            "A finer one needs more repeats, or a fresh --store if some runs were stored."
        )
    conditions = get_timing_conditions(analysis.runs).unique()
    if len(conditions) > 1:
        notes.append(
            f"Times come from unlike conditions ({'; '.join(condition or 'unknown' for condition in conditions[:4])}). "
            "Those not from the commonest are marked †, and no time verdict is given across them."
        )
    return notes


def format_timing_mark(timing: str) -> str:
    return ("*" if "overloaded" in timing else "") + ("†" if "other_machine" in timing else "")


def describe_timing_marks(analysis: Analysis) -> str:
    """Return the legend of the timing marks in `analysis`, for captions that may be read without the page."""
    marks = format_timing_mark(" ".join(analysis.ranking["timing"]))
    descriptions = {
        "*": " * Timed on an overloaded machine.",
        "†": " † Timed on another machine or sandbox than the rest.",
    }
    return "".join(descriptions[mark] for mark in marks)


def _describe_flags(analysis: Analysis) -> list[str]:
    return [
        f"{flag} ({format_list(rows['algorithm'], 4)}): {FLAG_DESCRIPTIONS[flag]}."
        for flag, rows in analysis.flags.groupby("flag")
        if flag in FLAG_DESCRIPTIONS
    ]


def list_omissions(analysis: Analysis) -> list[str]:
    """Return a note for each part of the report that is omitted because `analysis` lacks the data."""
    if not analysis.has_runs or analysis.runs["failed"].all():
        return []
    results, notes = analysis.results, []
    is_multi_objective = "hv" in analysis.curve_measures.values()
    parts = (
        ("times", "is no time–accuracy figure or speed-up", results.runs[results.runs["wall_s"].notna()], True),
        (
            "values along the run",
            "is no convergence figure or anytime performance",
            results.curves,
            not (is_score_only(analysis.problems) | analysis.problems["noisy"]).all(),
        ),
        ("objective values", "are no Pareto fronts or IGD+", results.fronts, is_multi_objective),
    )
    finished = results.runs.loc[~results.runs["failed"] & ~results.runs["poor"], "algorithm"].unique()
    for data, part, frame, is_expected in parts:
        present = set() if frame.empty else set(frame["algorithm"].unique())
        if is_expected and not present:
            notes.append(f"The data has no {data}, so there {part}.")
        elif is_expected and (missing_algorithms := [name for name in finished if name not in present]):
            notes.append(f"The data has no {data} for {format_list(missing_algorithms)}.")
    if is_multi_objective and not results.fronts.empty:
        problems_with_true_front = set() if results.true_fronts.empty else set(results.true_fronts["problem"].unique())
        if unknown := [name for name in results.fronts["problem"].unique() if name not in problems_with_true_front]:
            notes.append(f"The true front of {format_list(unknown)} is not known, so there is no IGD+ there.")
        if "f4" in results.fronts and len(
            many_objective_problems := results.fronts.dropna(subset="f4")["problem"].unique()
        ):
            notes.append(
                f"Fronts with more than three objectives are not drawn: {format_list(many_objective_problems)}."
            )
    return notes
