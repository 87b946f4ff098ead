"""The effect of tuning, as in Table 3 of the LLaMEA-MOBO paper, with the report's verdict."""

from __future__ import annotations

from collections.abc import Sequence
from math import nan
from statistics import fmean

import pandas as pd

from reports.statistics.paired import Outcome, PairedResult
from reports.statistics.recommendation import CheckOutcome
from reports.tables.differences import describe_evidence

from ...results.ranking import AlgorithmRuns
from ...results.scoring import ScoreCalculator

COLUMNS = ["default", "tuned", "change_percent", "pairs", "p", "verdict", "evidence"]
_VERDICTS = {
    Outcome.BETTER: "tuned is better",
    Outcome.WORSE: "tuned is worse",
    Outcome.UNCLEAR: "no significant difference",
}


def tabulate_effect(
    variants: Sequence[AlgorithmRuns], calculator: ScoreCalculator, result: PairedResult, check_outcome: str
) -> pd.DataFrame:
    """Return the mean fitness of both `variants` (tuned, then default) and `result`, their paired test.

    `check_outcome` is the outcome of testing the tuned variant's lead on secret instances.
    """
    tuned, default = (fmean(map(calculator.compute_fitness, variant.runs)) for variant in variants)
    change_percent = 100 * (tuned / default - 1) if default else nan
    verdict = _VERDICTS.get(result.outcome, f"no verdict: {result.note}")
    if result.outcome == Outcome.BETTER and check_outcome not in (CheckOutcome.EXEMPT, CheckOutcome.CONFIRMED):
        verdict += ", but that is not confirmed on secret instances"
    row = (default, tuned, change_percent, result.observation_count, result.p, verdict, describe_evidence(result))
    return pd.DataFrame([row], columns=COLUMNS)
