"""An algorithm's runs on secret instances, and the result of a check on those runs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from reports.statistics.recommendation import CheckOutcome
from suites.disguise import MIRROR_PREFIX

from ..digests import derive_seed
from ..engine.passes import run_pass
from ..engine.session import Session
from ..results.ranking import AlgorithmRuns
from ..results.samples import group_runs_by_problem
from ..storage.runs import Purpose, Run, RunSpec


@dataclass(frozen=True)
class SecretCheck:
    """The result of a check.

    `run_count` counts the algorithm's runs on secret instances. A lead is a mean relative gain over the opponent.
    """

    outcome: CheckOutcome
    evidence: str
    p: float = math.nan
    run_count: int = 0
    public_lead: float = math.nan
    secret_lead: float = math.nan
    slowdown: float = math.nan  # run time on secret instances divided by run time on public instances


class SecretRuns:
    """A source of runs that correspond to the public runs in `algorithm_runs`. `key` selects the secret instances."""

    def __init__(self, session: Session, algorithm_runs: AlgorithmRuns, key: str) -> None:
        self._session, self._key, self._label = session, key, algorithm_runs.algorithm.label
        self.public = group_runs_by_problem(run for run in algorithm_runs.runs if run.spec.is_on_public_instance)
        self._secret_keys: set[str] = set()

    @property
    def run_count(self) -> int:
        return len(self._secret_keys)

    def get_public_runs(self, problems: Iterable[str]) -> list[Run]:
        return [run for name in problems for run in self.public[name]]

    def run_disguised_instances(self, problems: Iterable[str], count: int) -> list[Run]:
        """Execute `count` disguised runs on each of `problems`, which for a task are new instances.

        The first runs reuse the public seeds, so that only the instance differs.
        """
        specs = []
        for name in problems:
            for index in range(count):
                spec = self._get_template(name, index)
                seed = spec.seed if index < len(self.public[name]) else derive_seed(spec.seed, "secret", index)
                specs.append(replace(spec, disguise=self._key, repeat=index, seed=seed))
        return self._run_specs(specs)

    def run_mirrored_instances(self, problems: Iterable[str], count: int, stream: str) -> list[Run]:
        """Execute `count` runs on each of `problems`, each with a distinct mirror and seed that depend on `stream`."""
        specs = self._make_reseeded_specs(problems, count, f"mirrored-{stream}")
        return self._run_specs([replace(spec, disguise=f"{MIRROR_PREFIX}{self._key}-{spec.seed}") for spec in specs])

    def run_public_instances(self, problems: Iterable[str], count: int, stream: str) -> list[Run]:
        """Execute `count` runs on the public instances of each of `problems`, with seeds that depend on `stream`."""
        return self._run_specs(self._make_reseeded_specs(problems, count, f"public-{stream}"))

    def _make_reseeded_specs(self, problems: Iterable[str], count: int, stream: str) -> list[RunSpec]:
        return [
            replace(self._get_template(name, index), seed=derive_seed(self._key, name, stream, index))
            for name in problems
            for index in range(count)
        ]

    def _get_template(self, problem: str, index: int) -> RunSpec:
        runs = self.public[problem]
        return replace(runs[index % len(runs)].spec, purpose=Purpose.SECRET, keeps_log=False)

    def _run_specs(self, specs: Sequence[RunSpec]) -> list[Run]:
        done_counter = iter(range(1, len(specs) + 1))

        def show_progress(run: Run) -> None:
            self._session.progress.report_progress(
                f"{self._label} on secret instances", next(done_counter, len(specs)), len(specs), None
            )

        self._secret_keys |= {spec.key for spec in specs if spec.disguise}
        return run_pass(self._session.engine, specs, show_progress)


def compute_per_problem_counts(totals: Sequence[int], problem_count: int) -> list[int]:
    """Return the distinct per-problem run counts at which `problem_count` problems have each of `totals` runs."""
    return sorted({math.ceil(total / problem_count) for total in totals})
