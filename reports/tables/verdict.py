"""The verdict: at most four sentences, each rendered from a comparison result."""

from __future__ import annotations

from math import isfinite
from typing import Any

from reports.statistics.analysis import Analysis
from reports.statistics.measures import get_measure_attribute
from reports.statistics.paired import EQUAL, NEEDS_REFERENCE, TOO_FEW_RUNS, Outcome, PairedResult
from reports.statistics.pairs import compute_speedup
from reports.statistics.ranking import SUSPECT_FLAGS
from reports.statistics.recommendation import CheckOutcome
from reports.tables.differences import describe_difference, describe_evidence, describe_problems
from reports.tables.formatting import (
    format_count,
    format_duration,
    format_fixed,
    format_list,
    format_ordinal,
    format_speedup,
)

MAX_SENTENCES = 4
_MAX_NAMES = 4
_CHECK_LABELS = {
    CheckOutcome.CONFIRMED: "confirmed on secret instances",
    CheckOutcome.NOT_CONFIRMED: "not confirmed on secret instances",
    CheckOutcome.NO_SECRET_INSTANCES: "unchecked: the task has no secret instances",
    CheckOutcome.UNCHECKED: "unchecked on secret instances",
}


def render_verdict(analysis: Analysis) -> list[str]:
    """Return the headline of `analysis` and its supporting sentences, in descending importance."""
    search_sentences = [_describe_search(analysis)] if analysis.has_searches else []
    run_sentences = _describe_runs(analysis) if analysis.has_runs else []
    return [*run_sentences[: MAX_SENTENCES - len(search_sentences)], *search_sentences]


def _describe_runs(analysis: Analysis) -> list[str]:
    runs, recommendation = analysis.runs, analysis.recommendation
    if runs["failed"].all():
        return ["Every run failed, so there is nothing to recommend."]
    if (runs["failed"] | runs["poor"]).all():
        return ["No run found a feasible point, so nothing can be ranked."]
    if (runs["value"] == get_measure_attribute(runs, "worst_value")).all():
        return ["Every hypervolume is 0: no run got past the reference point, so nothing can be ranked."]
    flag_sentences, leader = _describe_flags(analysis), recommendation.leader
    if len(analysis.algorithms) == 1:
        name, problems = analysis.algorithms[0], format_count(len(analysis.counted_problems), "problem")
        headline = f"{name} ran on {problems}, with nothing to compare it with."
        return [headline, *flag_sentences, *_describe_cost(analysis, name)]
    if analysis.ranking["rank"].count() == 1:
        return ["No two algorithms ran the same problem with the same settings, so none can be compared."]
    if leader is None:
        return ["Every ranked algorithm is flagged, so there is nothing to recommend.", *flag_sentences]
    if len(recommendation.eligible) == 1:
        headline = f"{leader} is the only ranked algorithm that is not flagged."
        return [headline, *flag_sentences, *_describe_cost(analysis, leader)]
    runner_up = next(name for name in recommendation.eligible if name != leader)
    return [
        _describe_leader(analysis, leader),
        *_describe_pair(analysis, leader, runner_up),
        *flag_sentences,
        *_describe_candidate(analysis),
        *(_describe_faster_choice(analysis, leader) or _describe_cost(analysis, leader)),
    ]


def _compare_with_eligible_algorithms(analysis: Analysis, name: str) -> dict[str, PairedResult]:
    opponents = (other for other in analysis.recommendation.eligible if other != name)
    return {opponent: analysis.head_to_head.compare_quality(name, opponent) for opponent in opponents}


def _describe_leader(analysis: Analysis, leader: str) -> str:
    recommendation, results = analysis.recommendation, _compare_with_eligible_algorithms(analysis, leader)
    row = recommendation.eligible[leader]
    if row.failed:
        return f"{leader} ranks first, but {row.failed} of its {row.runs} runs failed, so it is not recommended."
    if undecided := [name for name, result in results.items() if result.note == NEEDS_REFERENCE]:
        names = format_list(sorted([leader, *undecided]), _MAX_NAMES)
        return f"Which of {names} is best depends on the reference point: set `reference` in the suite file."
    outcomes = _describe_outcomes(analysis, leader, results)
    if all(result.outcome == Outcome.BETTER for result in results.values()) and recommendation.is_recommendable(leader):
        return f"Use {leader}: it {outcomes}."
    if "deterministic" in row.flags.split() and not analysis.problems["paired"].all():
        return f"{leader} leads, but is flagged deterministic and is not recommended; it {outcomes}."
    if leader != next(iter(recommendation.eligible)):
        return f"{leader} leads, although it ranks {format_ordinal(row.rank)} by {analysis.score_name}: it {outcomes}."
    if row.score == list(recommendation.eligible.values())[1].score:
        return f"{leader} shares first place: it {outcomes}."
    return f"{leader} ranks first{' of those not flagged' if row.rank > 1 else ''}: it {outcomes}."


def _describe_outcomes(analysis: Analysis, name: str, results: dict[str, PairedResult]) -> str:
    """Summarise the pairwise `results` of `name`, such as "beats random, and loses to nsga2"."""
    beaten: dict[str, list[str]] = {}
    others: dict[str, list[str]] = {}
    for opponent, result in results.items():
        if result.outcome == Outcome.BETTER:
            beaten.setdefault(_format_check_label(analysis, name, opponent), []).append(opponent)
        else:
            others.setdefault(_choose_phrase(analysis, name, opponent, result), []).append(opponent)
    phrases = [phrase.replace("{}", format_list(names, _MAX_NAMES), 1) for phrase, names in others.items()]
    if beaten:
        labels = list(beaten)
        labels[1:] = [label.replace(" on secret instances", " there", 1) for label in labels[1:]]
        groups = [format_list(names, _MAX_NAMES) + label for names, label in zip(beaten.values(), labels, strict=True)]
        phrases.insert(0, f"beats {', and '.join(groups)}")
    return phrases[0] if len(phrases) == 1 else f"{', '.join(phrases[:-1])}, and {phrases[-1]}"


def _choose_phrase(analysis: Analysis, name: str, opponent: str, result: PairedResult) -> str:
    if result.outcome == Outcome.WORSE:
        return "loses to {}" + _format_check_label(analysis, opponent, name)
    if result.note == EQUAL:
        return "equals {}"
    if result.outcome == Outcome.UNCLEAR:
        return "shows no clear difference from {}"
    if result.note == TOO_FEW_RUNS:
        return "is not shown to differ from {} (too few runs for a test)"
    return "has no verdict against {}"


def _format_check_label(analysis: Analysis, winner: str, loser: str) -> str:
    outcome, evidence = analysis.recommendation.get_check(winner, loser)
    if outcome == CheckOutcome.EXEMPT:
        return ""
    if outcome == CheckOutcome.NOT_CONFIRMED:
        return f" ({_CHECK_LABELS[outcome]}: {evidence})"
    return f" ({_CHECK_LABELS[outcome]})"


def _describe_pair(analysis: Analysis, name: str, opponent: str) -> list[str]:
    result = analysis.head_to_head.compare_quality(name, opponent)
    if result.note == NEEDS_REFERENCE:
        return []
    if not result.samples:
        return [f"There is no verdict against {opponent}: {result.note}."]
    return [f"Against {opponent}, on {_describe_scope(analysis, result)}: {describe_evidence(result)}."]


def _describe_scope(analysis: Analysis, result: PairedResult) -> str:
    problems, text = analysis.problems, describe_problems(result)
    budgets = problems.loc[problems["problem"].isin(result.problems), "budget"].unique()
    is_sweep = problems.groupby("family")["budget"].nunique().max() > 1
    if is_sweep and len(budgets) == 1 and "budget" not in text:
        return f"{text} at budget {budgets[0]:,.0f}"
    return text


def _describe_flags(analysis: Analysis) -> list[str]:
    if not (suspects := analysis.flagged_algorithms):
        return []
    if len(suspects) > 1:
        names = (f"{name} ({format_list(flags)})" for name, flags in suspects.items())
        return [f"Flagged, and not recommended: {format_list(names, _MAX_NAMES)}."]
    [(name, flags)] = suspects.items()
    checks = analysis.secret
    evidence = checks.loc[checks["memorised"] & (checks["algorithm"] == name), "evidence"].tolist()
    evidence_suffix = f": {evidence[-1]}" if evidence and evidence[-1] else ""
    return [f"{name} is flagged {format_list(flags)}, and is not recommended{evidence_suffix}."]


def _describe_candidate(analysis: Analysis) -> list[str]:
    """Describe the rank of the user's best algorithm in `analysis`, unless it is the leader."""
    recommendation = analysis.recommendation
    name = recommendation.best_candidate
    if name is None or name == recommendation.leader:
        return []
    row = recommendation.eligible[name]
    if recommendation.leader and analysis.head_to_head.compare_quality(recommendation.leader, name).note == EQUAL:
        return []  # the headline already reports the tie
    position = f"{name} ranks {format_ordinal(row.rank)} of {analysis.ranking['rank'].count()}"
    if row.failed:
        return [f"{position}, and {row.failed} of its {row.runs} runs failed."]
    return [f"{position}: it {_describe_outcomes(analysis, name, _compare_with_eligible_algorithms(analysis, name))}."]


def _describe_faster_choice(analysis: Analysis, leader: str) -> list[str]:
    if (name := analysis.recommendation.faster_choice) is None:
        return []
    speedup, _, _ = compute_speedup(analysis.head_to_head.compare_time(name, leader))
    difference = describe_difference(analysis.head_to_head.compare_quality(name, leader))
    return [f"If time matters, {name} is {format_speedup(speedup)} than {leader}, with {difference}."]


def _describe_cost(analysis: Analysis, name: str) -> list[str]:
    row: Any = next(analysis.ranking[analysis.ranking["algorithm"] == name].itertuples())
    if not isfinite(row.wall_s):
        return []
    text = f"{name} takes {format_duration(row.wall_s)} a run"
    if row.compile_s > 0:
        text += f", of which {format_duration(row.compile_s)} is compilation"
    if row.model_wait_s > 0:
        text += f", plus {format_duration(row.model_wait_s)} waiting for its model"
    if row.tokens > 0:
        text += f", and uses {row.tokens:,.0f} tokens"
    if "overloaded" in row.timing:
        text += " (timed on an overloaded machine)"
    return [f"{text}."]


def _describe_search(analysis: Analysis) -> str:
    searches = analysis.searches
    best: Any = next(searches.itertuples())
    total = format_count(searches["candidates"].sum(), "candidate")
    if not isfinite(best.fitness):
        return f"The search found no working algorithm in {total}."
    text = f"In the search, the fittest of {total} was {best.name}, with fitness {format_fixed(best.fitness)}"
    if flags := [flag for flag in SUSPECT_FLAGS if flag in str(best.flags).split()]:
        return f"{text}; it is flagged {format_list(flags)}, and is not recommended."
    return f"{text}; the highest of many tries is biased upwards, so go by fresh runs."
