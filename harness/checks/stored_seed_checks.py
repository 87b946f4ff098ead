"""The results of the seed and blindness checks, reconstructed from the experiments in a store."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..storage.runs import Purpose, Run
from ..storage.store import Store
from .seeds import SeedCheck, compute_multiset_digests, has_same_behaviour


class _Outcome(NamedTuple):
    problem: str  # the digest of the problem's definition
    budget: int
    has_same_points: bool
    is_legacy: bool


class StoredSeedChecks:
    def __init__(self, store: Store, all_runs: Sequence[Run]) -> None:
        self._store = store
        self._outcomes: dict[tuple[str, Purpose], list[_Outcome]] = defaultdict(list)
        runs_by_key = {run.spec.key: run for run in all_runs}
        for experiment in all_runs:
            if original := runs_by_key.get(experiment.spec.follows or ""):
                outcome = _evaluate_experiment(original, experiment)
                self._outcomes[original.spec.identity.algorithm, experiment.spec.purpose].append(outcome)

    def get_check(self, runs: Sequence[Run]) -> SeedCheck:
        """Return the check for `runs`, which share an algorithm and a budget. A missing experiment raises no flag."""
        algorithm, budget = runs[0].spec.identity.algorithm, runs[0].spec.budget
        reseeds = self._select_outcomes(algorithm, Purpose.RESEED, budget)
        varies = not reseeds or not all(outcome.has_same_points for outcome in reseeds)
        replays = all(outcome.has_same_points for outcome in self._select_outcomes(algorithm, Purpose.REPLAY, budget))
        digests = {} if varies else compute_multiset_digests(self._store, runs)
        return SeedCheck("", varies, replays, self._is_blind(algorithm, budget), multiset_digests=digests)

    def _select_outcomes(self, algorithm: str, purpose: Purpose, budget: int) -> list[_Outcome]:
        """Return the outcomes of the experiments with `purpose` on `algorithm` at `budget`.

        Legacy experiments, which depend on the order of calls, are used only if there are no others.
        """
        outcomes = [outcome for outcome in self._outcomes[algorithm, purpose] if outcome.budget == budget]
        return [outcome for outcome in outcomes if not outcome.is_legacy] or outcomes

    def _is_blind(self, algorithm: str, budget: int) -> bool:
        outcomes = self._select_outcomes(algorithm, Purpose.MISLEAD, budget)
        if not outcomes or not all(outcome.has_same_points for outcome in outcomes):
            return False
        # Another problem of the suite may refute blindness at its own budget. A larger budget on the same problem, as
        # in a sweep, does not refute it at this budget.
        blind_problems = {outcome.problem for outcome in outcomes}
        all_outcomes = self._outcomes[algorithm, Purpose.MISLEAD]
        return all(outcome.has_same_points or outcome.problem in blind_problems for outcome in all_outcomes)


def _evaluate_experiment(original: Run, experiment: Run) -> _Outcome:
    is_legacy = experiment.record.has_legacy_digest
    if is_legacy and experiment.spec.purpose != Purpose.MISLEAD:
        original_digest = original.record.sequence_digest or original.record.points_digest
        has_same_points = experiment.record.points_digest == original_digest
    else:
        has_same_points = has_same_behaviour(original.record, experiment.record)
    return _Outcome(original.spec.identity.problem, original.spec.budget, has_same_points, is_legacy)
