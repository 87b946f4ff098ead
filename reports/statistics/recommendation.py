"""Selection of the algorithm to recommend, and of the secret-instance checks that the recommendation requires."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from enum import StrEnum
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from reports.statistics.head_to_head import DRIFT_FACTOR, HeadToHead
from reports.statistics.labels import convert_to_text
from reports.statistics.paired import Outcome
from reports.statistics.pairs import compute_speedup

INFLATION_TEST, LEAD_TEST = "inflation", "lead"
_MIN_SPEEDUP, _MIN_SCORE_FRACTION = 2, 2 / 3  # thresholds for `faster_choice`, relative to the leader
_MAX_USER_RIVALS, _MAX_USER_CHOICES, _MAX_CHECKED_RANKS = 2, 3, 10  # bound the cost with many algorithms
_TEXT_COLUMNS = ("algorithm", "rival", "test", "outcome", "evidence", "scope")
_NUMBER_COLUMNS = ("public_lead", "secret_lead", "p", "slowdown", "runs", "budget")


class CheckOutcome(StrEnum):
    MEMORISED = "memorised"
    NOT_SHOWN = "no inflation shown"
    CONFIRMED = "confirmed"
    NOT_CONFIRMED = "not confirmed"
    NO_SECRET_INSTANCES = "no secret instances"
    UNCHECKED = "unchecked"
    EXEMPT = ""  # a built-in, an imported result, or runs that were on secret or private problems


class MissingCheck(NamedTuple):
    """A check that has yet to run. `rival` is empty for an optimiser's inflation test, which is a self-comparison."""

    test: str
    algorithm: str
    rival: str
    scope: str


def add_missing_check_columns(checks: pd.DataFrame) -> pd.DataFrame:
    """Return `checks` (`Results.secret`) with every column. Format-2 rows have no `test` and confirm nothing."""
    table = checks.reindex(columns=list(dict.fromkeys([*checks, *_TEXT_COLUMNS, *_NUMBER_COLUMNS, "memorised"])))
    table = convert_to_text(table, _TEXT_COLUMNS).assign(memorised=table["memorised"].isin([True]))
    return table.assign(outcome=table["outcome"].mask(table["memorised"], str(CheckOutcome.MEMORISED)))


class Recommendation:
    """The recommendation for `ranking` and `runs`. `checks` must come from `add_missing_check_columns`."""

    def __init__(
        self,
        ranking: pd.DataFrame,
        runs: pd.DataFrame,
        head_to_head: HeadToHead,
        checks: pd.DataFrame,
        flagged: Collection[str],
    ) -> None:
        self._runs, self._head_to_head = runs, head_to_head
        # If merged results have two checks of one claim, the unfavourable check sorts last and takes precedence.
        is_unfavourable = ~checks["outcome"].isin([CheckOutcome.CONFIRMED, CheckOutcome.NOT_SHOWN])
        ordered = checks.assign(is_unfavourable=is_unfavourable).sort_values(["is_unfavourable", "evidence"])
        rows: list[Any] = list(ordered.itertuples())
        self._slower_in_secret = set(checks.loc[checks["slowdown"] > DRIFT_FACTOR, "algorithm"])
        self._checks = {(row.test, row.algorithm, row.rival, row.scope): row for row in rows}
        self._inflation_checks = {(row.algorithm, row.scope): row for row in rows if row.test == INFLATION_TEST}
        excluded = {*flagged, *checks.loc[checks["memorised"], "algorithm"]}
        ranked: list[Any] = list(ranking[ranking["rank"].notna()].itertuples())
        self.eligible = {row.algorithm: row for row in ranked if row.algorithm not in excluded}  # best first
        self._user_algorithms = set(runs.loc[runs["public"], "algorithm"])  # user code that ran on public problems
        self._is_paired = bool(runs["paired"].any())
        self._ranked_count = len(ranked)

    @cached_property
    def leader(self) -> str | None:
        """The best-ranked eligible algorithm, replaced repeatedly by the best-ranked algorithm that beats it."""
        leaders = list(self.eligible)[:1]
        for leader in leaders:
            others = (name for name in self.eligible if name not in leaders)
            winners = (
                name for name in others if self._head_to_head.compare_quality(leader, name).outcome == Outcome.WORSE
            )
            leaders += list(islice(winners, 1))
        return leaders[-1] if leaders else None

    @property
    def best_candidate(self) -> str | None:
        names = [self.leader, *self.eligible] if self.leader else []
        return next((name for name in names if self.eligible[name].role == "candidate"), None)

    def get_check(self, algorithm: str, rival: str) -> tuple[CheckOutcome, str]:
        """Return the secret-instance outcome for the lead of `algorithm` over `rival`, and its evidence text."""
        if algorithm not in self._user_algorithms or not (scope := self._get_scope(algorithm, rival)):
            return CheckOutcome.EXEMPT, ""
        if not (inflation := self._inflation_checks.get((algorithm, self._get_scope(algorithm, algorithm)))):
            return CheckOutcome.UNCHECKED, ""
        if inflation.outcome != CheckOutcome.NOT_SHOWN:
            return CheckOutcome(inflation.outcome), inflation.evidence
        lead = self._checks.get((LEAD_TEST, algorithm, rival, scope))
        return (CheckOutcome(lead.outcome), lead.evidence) if lead else (CheckOutcome.UNCHECKED, "")

    def is_recommendable(self, algorithm: str) -> bool:
        """Return True if `algorithm` never failed, depends on its seed, and passed both checks where required."""
        if not self._is_reliable(algorithm):
            return False
        if algorithm not in self._user_algorithms:
            return True
        outcomes = {self.get_check(algorithm, rival)[0] for rival in self._find_rivals(algorithm)}
        return bool(outcomes) and outcomes <= {CheckOutcome.CONFIRMED, CheckOutcome.EXEMPT}

    @cached_property
    def faster_choice(self) -> str | None:
        """The best recommendable algorithm that is significantly faster than the leader and close to it in score."""
        return next(filter(self._is_valid_faster_choice, self._faster_choices), None)

    def find_missing_checks(self) -> list[MissingCheck]:
        """Return the checks to run next. Their outcomes can change the leader, so call again until none remain."""
        if self._ranked_count < 2:
            return []
        names_to_check = [name for name in (self.leader, self.best_candidate) if name and name in self._user_algorithms]
        for name in self._faster_choices:
            if name in self._user_algorithms:
                names_to_check.append(name)
            if self._is_valid_faster_choice(name) or any(self._list_missing_leads(name)):
                break
        names_to_check = [name for name in names_to_check if self._find_rivals(name)]
        return self._list_missing_inflation_tests(names_to_check) or [
            check for name in dict.fromkeys(names_to_check) for check in self._list_missing_leads(name)
        ]

    def _list_missing_inflation_tests(self, names_to_check: list[str]) -> list[MissingCheck]:
        """Return the missing inflation tests of `names_to_check` and of the best-ranked user algorithms.

        A user algorithm that ranks below every trusted algorithm is tested only if it is in `names_to_check`.
        """
        finished = [name for name, row in self.eligible.items() if not row.failed]
        trusted = [name for name in finished if name not in self._user_algorithms]
        suspects = finished[: finished.index(trusted[-1])] if trusted else finished
        missing = []
        for name in dict.fromkeys([*suspects[:_MAX_CHECKED_RANKS], *names_to_check]):
            rival = ""
            if self._is_paired:  # a memorising rival would hide the difference, so take the least likely one
                rival = next((other for other in [*trusted, *reversed(finished)] if other != name), "")
            scope = self._get_scope(name, name)
            if (
                name in self._user_algorithms
                and (name, scope) not in self._inflation_checks
                and (rival or not self._is_paired)
            ):
                missing.append(MissingCheck(INFLATION_TEST, name, rival, scope))
        return missing

    def _list_missing_leads(self, algorithm: str) -> list[MissingCheck]:
        return [
            MissingCheck(LEAD_TEST, algorithm, rival, self._get_scope(algorithm, rival))
            for rival in self._find_rivals(algorithm)
            if self.get_check(algorithm, rival)[0] == CheckOutcome.UNCHECKED
        ]

    def _find_rivals(self, algorithm: str) -> list[str]:
        """Return the best trusted algorithm that `algorithm` beats, and the top few beaten user algorithms above it."""
        rivals: list[str] = []
        for name in self.eligible:
            is_user_algorithm = name in self._user_algorithms
            if name == algorithm or (is_user_algorithm and len(rivals) == _MAX_USER_RIVALS):
                continue
            if self._head_to_head.compare_quality(algorithm, name).outcome == Outcome.BETTER:
                rivals.append(name)
                if not is_user_algorithm:
                    break
        return rivals

    def _is_valid_faster_choice(self, algorithm: str) -> bool:
        """Return True if `algorithm` is recommendable and is not fast only on public problems that it recognises."""
        return algorithm not in self._slower_in_secret and self.is_recommendable(algorithm)

    def _is_reliable(self, algorithm: str) -> bool:
        row = self.eligible[algorithm]
        return not row.failed and (self._is_paired or "deterministic" not in row.flags.split())

    @cached_property
    def _faster_choices(self) -> list[str]:
        if self.leader is None:
            return []
        leader, choices = self.eligible[self.leader], list[str]()
        for name, row in self.eligible.items():
            if not (row.wall_s < leader.wall_s and self._is_reliable(name)) or row.tokens > 0:
                continue
            if name in self._user_algorithms and len(self._user_algorithms.intersection(choices)) == _MAX_USER_CHOICES:
                continue
            # Both the ranking score and the pairwise estimate, which the verdict reports, must be close.
            quality = self._head_to_head.compare_quality(name, self.leader)
            if row.score < _MIN_SCORE_FRACTION * leader.score or quality.estimate.gain < _MIN_SCORE_FRACTION - 1:
                continue
            result = self._head_to_head.compare_time(name, self.leader)
            if result.outcome == Outcome.BETTER and compute_speedup(result)[0] >= _MIN_SPEEDUP:
                choices.append(name)
        return choices

    def _get_scope(self, algorithm: str, rival: str) -> str:
        """Return a hash of the public problems and budgets common to `algorithm` and `rival`: a check's scope."""
        problems = self._head_to_head.find_problems(algorithm, rival)
        settings = sorted(self._public_settings[name] for name in problems if name in self._public_settings)
        return "p" + hashlib.sha256(" ".join(settings).encode()).hexdigest()[:11] if settings else ""

    @cached_property
    def _public_settings(self) -> dict[str, str]:
        runs: list[Any] = list(self._runs[self._runs["public"]].drop_duplicates("problem").itertuples())
        return {run.problem: f"{run.definition}/{run.budget:.0f}" for run in runs}
