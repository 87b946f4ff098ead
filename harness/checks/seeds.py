"""Three experiments on a candidate's runs: repeatability, dependence on the seed, and dependence on func's values.

Each experiment replays a run's log and ends at the first point that is not in the log, so none evaluates the problem.
The experiments compare multisets of points, since threads change the order of calls.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

import numpy as np

from sandbox.protocol.job import Status
from suites.instances import has_instance_per_repeat

from ..digests import derive_seed
from ..engine.divergence import Divergence, find_divergence
from ..engine.engine import Engine
from ..engine.point_digests import hash_multiset
from ..storage.revisions import mark_revision_unrepeatable
from ..storage.runs import DIVERGED, Flag, Purpose, Record, Run
from ..storage.store import Store

# With fewer distinct return values, permuting them may not change the points of a non-blind algorithm.
_MIN_DISTINCT_VALUES = 10


@dataclass(frozen=True)
class SeedCheck:
    problem: str  # on which `varies` and `replays` were tested
    varies: bool
    replays: bool
    blind: bool = False
    blind_problems: tuple[str, ...] = ()  # if `blind`, every problem on which the experiment was possible
    multiset_digests: Mapping[str, str] = field(default_factory=dict)  # by key, for runs with legacy digests

    def __str__(self) -> str:
        variance = "varies across seeds" if self.varies else "evaluates the same points under different seeds"
        return f"{variance}; {'replays' if self.replays else 'does not replay'} under one seed (on {self.problem})"


def check_seeds(engine: Engine, runs: Sequence[Run]) -> SeedCheck | None:
    """Perform the seed and blindness experiments on `runs`. Return None if no run finished."""
    originals = _select_originals(runs)
    if not originals:
        return None
    first = originals[0]
    problem = first.spec.problem
    if not problem.has_point_log:  # instances are the repeats, and a deterministic heuristic is normal
        return SeedCheck(problem.name, varies=True, replays=_check_heuristic_replay(engine, first))

    logged = _obtain_logged_run(engine, first)
    if not logged.is_ok:
        return SeedCheck(problem.name, varies=True, replays=False)
    reseed = _submit_experiment(engine, logged, Purpose.RESEED)
    replays = _check_replay(engine, first, logged)
    blind_problems = _find_blind_problems(engine, [logged, *originals[1:]])
    varies = not has_same_behaviour(logged.record, reseed.result())
    digests = {} if varies else compute_multiset_digests(engine.store, runs)
    return SeedCheck(problem.name, varies, replays, bool(blind_problems), blind_problems, digests)


def has_same_behaviour(original: Record, experiment: Record) -> bool:
    """Return True if `experiment`, which followed the log of `original`, evaluated the same multiset of points."""
    finished = experiment.status == Status.OK and not experiment.trace.metadata.get(DIVERGED, False)
    return finished and experiment.evaluations == original.evaluations


def compute_multiset_digests(store: Store, runs: Sequence[Run]) -> dict[str, str]:
    """Return, by key, an order-independent digest for each of `runs` that has a legacy digest and a log."""
    return {
        run.spec.key: hash_multiset(log.points)
        for run in runs
        if run.is_ok
        and run.record.has_legacy_digest
        and run.spec.problem.has_point_log
        and (log := store.read_log(run.spec.key))
    }


def add_seed_flags(runs: Sequence[Run], check: SeedCheck | None) -> list[Run]:
    """Return `runs` with the flags from `check`, and with `deterministic` where repeats are not independent."""
    recomputed_digests = check.multiset_digests if check else {}
    seeds_by_digest = defaultdict(set)  # a store may hold one seed twice, under other limits
    multiset_digests = defaultdict(set)
    for run in runs:
        if not run.is_ok or not run.spec.problem.has_point_log:
            continue
        instance, record = _get_instance_key(run), run.record
        # Equal sequences imply equal multisets, but different sequences imply nothing.
        seeds_by_digest[instance, "sequence", record.sequence_digest or record.points_digest].add(run.spec.seed)
        digest = recomputed_digests.get(run.spec.key) if record.has_legacy_digest else record.points_digest
        if digest:
            seeds_by_digest[instance, "multiset", digest].add(run.spec.seed)
            multiset_digests[instance].add(digest)
    repeated_instances = {instance for (instance, *_), seeds in seeds_by_digest.items() if len(seeds) > 1}

    experiment_flags = []
    if check and not check.replays:
        experiment_flags.append(Flag.UNREPEATABLE)
    if check and check.blind:
        experiment_flags.append(Flag.BLIND)
    flagged_runs = []
    for run in runs:
        instance = _get_instance_key(run)
        # If an instance was run under only one seed, the check on another instance is the only evidence.
        if instance in repeated_instances or (check and not check.varies and len(multiset_digests[instance]) < 2):
            flagged_runs.append(run.with_flags(Flag.DETERMINISTIC, *experiment_flags))
        else:
            flagged_runs.append(run.with_flags(*experiment_flags))
    return flagged_runs


def _select_originals(runs: Sequence[Run]) -> list[Run]:
    """Return the first finished repeat in `runs` on each problem, in an order independent of the input order.

    The problem with most evaluations per variable comes first: its budget is the most likely to exceed an initial
    design.
    """
    originals: dict[tuple[str, int], Run] = {}
    for run in sorted((run for run in runs if run.is_ok), key=_get_sort_key):
        originals.setdefault((run.spec.problem.name, run.spec.budget), run)
    return list(originals.values())


def _get_sort_key(run: Run) -> tuple[float, int, int, str, int]:
    spec = run.spec
    return (
        spec.problem.column_counts[0] / spec.budget,
        -spec.budget,
        spec.problem.objectives,
        spec.problem.name,
        spec.repeat,
    )


def _obtain_logged_run(engine: Engine, run: Run) -> Run:
    """Return `run` if the store has its log, and otherwise a rerun that stores a log."""
    if engine.store.has_log(run.spec.key):
        return run
    spec = replace(run.spec, purpose=Purpose.LOGGED, keeps_log=True)
    return Run(spec, engine.submit_run(spec).result())


def _submit_experiment(engine: Engine, logged: Run, purpose: Purpose) -> Future[Record]:
    spec = logged.spec
    seed = derive_seed(spec.seed, "another") if purpose == Purpose.RESEED else spec.seed
    return engine.submit_run(replace(spec, purpose=purpose, seed=seed, follows=spec.key, keeps_log=False))


def _check_heuristic_replay(engine: Engine, original: Run) -> bool:
    spec = original.spec
    replay = engine.submit_run(replace(spec, purpose=Purpose.REPLAY, keeps_log=False)).result()
    if replay.points_digest == original.record.points_digest:
        return True
    if not spec.problem.is_user_defined or find_divergence(engine, spec) != Divergence.SCORER:
        return False
    mark_revision_unrepeatable(engine.store, spec.problem)
    return True


def _check_replay(engine: Engine, original: Run, logged: Run) -> bool:
    if logged is not original:  # `logged` is itself a replay
        if not original.record.has_legacy_digest:
            return logged.record.points_digest == original.record.points_digest
        if logged.record.sequence_digest == original.record.points_digest:
            return True
        # The legacy digest may differ by the order of calls alone, so `logged` is replayed in place of `original`.
    return has_same_behaviour(logged.record, _submit_experiment(engine, logged, Purpose.REPLAY).result())


def _find_blind_problems(engine: Engine, originals: Sequence[Run]) -> tuple[str, ...]:
    """Return the names of the problems of `originals` on which the algorithm ignores objective values.

    The result is empty unless the algorithm ignores them on every problem that can be tested.
    """
    problem_names = set()
    for original in originals:
        logged = _obtain_logged_run(engine, original)
        log = engine.store.read_log(logged.spec.key)
        if not logged.is_ok or log is None:
            return ()
        return_values = np.nan_to_num(np.hstack([log.objectives, log.constraints]))
        if len(np.unique(return_values, axis=0)) < _MIN_DISTINCT_VALUES:
            continue
        if not has_same_behaviour(logged.record, _submit_experiment(engine, logged, Purpose.MISLEAD).result()):
            return ()
        problem_names.add(logged.spec.problem.name)
    return tuple(sorted(problem_names))


def _get_instance_key(run: Run) -> tuple[object, ...]:
    spec = run.spec
    repeat = spec.repeat if spec.disguise or has_instance_per_repeat(spec.problem) else None
    return spec.problem.name, spec.identity.problem, spec.budget, spec.disguise, repeat
