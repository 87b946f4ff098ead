"""Separation of the versions of a file in a format-1 store, which recorded neither source nor seed nor purpose.

A command ran each problem and repeat once, so a second run of a problem and repeat under one label starts another
version. The exception is the command's seed check, which ran its fastest run again directly after the others.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence

from baselines.contract.registry import BUILTINS
from suites.instances import has_instance_per_repeat

from .format_1 import PLACEHOLDER
from .runs import Purpose, Run


def assign_versions(runs: Sequence[Run]) -> dict[str, str]:
    """Return the `source` column, by key, of each format-1 run that is a result. `runs` must be in stored order."""
    histories, sources = defaultdict(list), dict[str, str]()
    for run in runs:
        if run.spec.identity.algorithm == PLACEHOLDER:
            histories[run.spec.algorithm.label, json.dumps(run.spec.params, sort_keys=True)].append(run)
    for (label, _), history in histories.items():
        versions = _split_versions(history)
        for number, version in enumerate(versions, 1):
            source = PLACEHOLDER if len(versions) == 1 or label in BUILTINS else f"v{number}"
            sources |= {run.spec.key: source for run in version}
    return sources


def _split_versions(history: Sequence[Run]) -> list[list[Run]]:
    versions: list[dict[object, Run]] = [{}]
    unchecked_runs: list[Run] = []
    index = 0
    while index < len(history):
        run = history[index]
        if _get_slot(run) in versions[-1]:
            if check_count := _count_seed_checks(unchecked_runs, history[index : index + 2]):
                unchecked_runs = []
                index += check_count
                continue
            if run.spec.purpose == Purpose.REPLAY:  # it has the same points as an earlier run
                index += 1
                continue
            versions.append({})
            unchecked_runs = []
        versions[-1][_get_slot(run)] = run
        unchecked_runs.append(run)
        index += 1
    return [list(version.values()) for version in versions]


def _count_seed_checks(command_runs: Sequence[Run], next_runs: Sequence[Run]) -> int:
    """Return how many of `next_runs` are the replay and the reseeded run that followed `command_runs`."""
    finished_runs = [run for run in command_runs if run.is_ok]
    if not finished_runs:
        return 0
    fastest = min(finished_runs, key=lambda run: run.record.wall_s or 0)
    problem = fastest.spec.problem
    # Another repeat on the same instance served as the reseeded run.
    has_one_instance = not (fastest.spec.disguise or has_instance_per_repeat(problem))
    is_repeated = has_one_instance and sum(run.spec.problem == problem for run in finished_runs) > 1
    expected_slots = [_get_slot(fastest)] if is_repeated else [_get_slot(fastest), _get_slot(fastest)]
    if [_get_slot(run) for run in next_runs[: len(expected_slots)]] == expected_slots:
        return len(expected_slots)
    return 0


def _get_slot(run: Run) -> object:
    spec = run.spec
    return spec.identity.problem, spec.budget, spec.repeat, spec.disguise
