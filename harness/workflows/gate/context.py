"""The runs of one candidate, and of its opponents on the same instances. A run that fails a check stops the gate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...candidates import Algorithm, Role, load_algorithm
from ...engine.session import Session
from ...results.scoring import ScoreCalculator
from ...storage.runs import Run, RunSpec
from .policy import Policy
from .run_checks import build_opponent_error, check_run
from .verdicts import Check, StopChecks

# A Gaussian process refitted at every step takes about 1 s per evaluation. The stall limit detects a hang sooner.
_TIMEOUT_S_PER_EVALUATION = 3.0
_MIN_STALL_S, _STALL_S_PER_EVALUATION, _STALLS_IN_TIMEOUT = 10.0, 0.03, 10


class GateContext:
    def __init__(self, session: Session, policy: Policy, candidate: Algorithm) -> None:
        self.session, self.policy, self.candidate = session, policy, candidate
        self.disguise_key = session.plan.get_disguise_key("gate", candidate.identity)
        self.completed_runs: dict[str, Run] = {}  # by label and key; excludes reruns for timing
        self.stage = "contract"  # the current check, which gets the status "error" if an opponent fails

    def build_specs(
        self, algorithm: Algorithm, repeats: Sequence[int], budget: int | None = None, stream: str = ""
    ) -> list[RunSpec]:
        """Return the run specs of `algorithm`, ordered by problem, with the candidate's disguise key."""
        plan, user_timeout_s = self.session.plan, self.session.options.timeout
        specs = plan.build_specs(algorithm, disguise=self.disguise_key, repeats=repeats, budget=budget, stream=stream)
        if specs[0].limits.timeout_s is None:
            return specs
        limits = replace(specs[0].limits, timeout_s=get_timeout(self.session))
        if algorithm is self.candidate and (plan.can_stall or self.policy.stall):
            stall_s = (
                user_timeout_s / _STALLS_IN_TIMEOUT if user_timeout_s else _STALL_S_PER_EVALUATION * plan.suite.budget
            )
            limits = replace(limits, stall_s=self.policy.stall or max(_MIN_STALL_S, stall_s))
        return [replace(spec, limits=limits) for spec in specs]

    def execute_runs(self, specs: Sequence[RunSpec], *, fresh: bool = False) -> list[Run]:
        """Execute `specs` and check the runs in order, so that the reported failure does not depend on timing."""
        if unloadable := next((spec.algorithm for spec in specs if spec.algorithm.load_error), None):
            raise StopChecks(build_opponent_error(self.stage, unloadable, None))
        futures = [self.session.engine.submit_run(spec, fresh=fresh) for spec in specs]
        runs = []
        repeat_count = len({spec.repeat for spec in specs})
        label = (
            f"{self.candidate.label}: the {self.stage} check at {repeat_count} repeat{'s' if repeat_count > 1 else ''}"
        )
        try:
            for spec, future in zip(specs, futures, strict=True):
                runs.append(run := Run(spec, future.result()))
                if not fresh:
                    self.completed_runs[spec.algorithm.label + spec.key] = run
                if check := self._find_failed_check(run):
                    raise StopChecks(check)
                self.session.progress.report_progress(label, len(runs), len(specs), None)
        finally:
            for future in futures:
                future.cancel()
        return runs

    def create_calculator(self) -> ScoreCalculator:
        """Return a `ScoreCalculator` that is normalised over all the completed runs."""
        return ScoreCalculator(self.session.store, self.completed_runs.values())

    def load_random_search(self) -> list[Algorithm]:
        """Return a list with random search, or an empty list if random search does not apply to the suite."""
        return (
            [replace(load_algorithm("random"), role=Role.BASELINE)]
            if self.session.suite.interface.accepts_function("")
            else []
        )

    def _find_failed_check(self, run: Run) -> Check | None:
        if run.spec.algorithm is self.candidate:
            return check_run(run, self.policy.skip, self.session.options)
        return None if run.is_ok else build_opponent_error(self.stage, run.spec.algorithm, run)


def get_timeout(session: Session) -> float:
    options = session.options
    return options.timeout or max(options.default_timeout_s, _TIMEOUT_S_PER_EVALUATION * session.suite.budget)
