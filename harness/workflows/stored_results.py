"""Conversion of all the runs in a store to results."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

import pandas as pd

from reports.results import ImportRecord, Results
from reports.statistics.recommendation import LEAD_TEST

from ..checks import secret_instances
from ..checks.seeds import add_seed_flags
from ..checks.stored_seed_checks import StoredSeedChecks
from ..results.frames import build_results
from ..results.scoring import ScoreCalculator
from ..storage.format_1 import PLACEHOLDER
from ..storage.format_1_versions import assign_versions
from ..storage.runs import Flag, Purpose, Run
from ..storage.schema import LABELS_TOPIC
from ..storage.store import Store
from .search.journal import tabulate_stored_searches


def read_store(store: Store, only: Sequence[str], problem_patterns: Sequence[str]) -> list[Results]:
    """Return the runs in `store` as parts for `reports.merge_results`.

    Within a part, (label, problem, budget, repeat) is unique. Runs that cannot match the algorithm patterns `only` or
    `problem_patterns` are excluded before scoring, which is slow for a large store.
    """
    all_runs, checks = store.read_runs(), _read_checks(store)
    versions = assign_versions(all_runs)
    benchmark_runs = [
        run
        for run in all_runs
        if run.spec.key in versions
        or (run.spec.identity.algorithm != PLACEHOLDER and run.spec.purpose == Purpose.BENCHMARK)
    ]
    runs = _expand_labels(store, benchmark_runs)
    alias_count = len(runs) - len(benchmark_runs)
    if not only:  # omit the partial trials of searches and tuning, which far outnumber the user's runs
        runs = [run for run in runs if store.has_log(run.spec.key) or not run.spec.problem.has_point_log] or runs
    matching_runs = [
        run
        for run in runs
        if _may_match_patterns(only, run.spec.algorithm.label)
        and _may_match_patterns(problem_patterns, run.spec.problem.name)
    ]
    memorised_identities = {check["identities"][0] for check in checks if check["memorised"]}
    runs = _add_flags(store, matching_runs or runs, all_runs, memorised_identities)
    calculator = ScoreCalculator(store, runs)
    parts: dict[object, list[Run]] = defaultdict(list)
    variants_by_name: dict[str, dict[object, int]] = defaultdict(dict)
    occurrence_counts = Counter[object]()
    for run in runs:
        spec, problem = run.spec, run.spec.problem
        variant_indices = variants_by_name[problem.name]
        variant = variant_indices.setdefault((spec.identity.problem, problem.measure.reference), len(variant_indices))
        run_id = variant, spec.algorithm.label, problem.name, spec.budget, spec.repeat
        occurrence_counts[run_id] += 1
        parts[variant, occurrence_counts[run_id]].append(run)

    def get_source_column(run: Run) -> dict[str, Any]:
        return {"source": versions[run.spec.key]} if run.spec.key in versions else {}

    run_results = [build_results(part, calculator, store, get_source_column) for part in parts.values()]
    store_metadata = Results(pd.DataFrame(), provenance=[{"store": str(store.path)}])
    secret_checks = _label_checks(checks, runs)
    imports = [ImportRecord(str(store.path), "read", len(all_runs), "run", "store")]
    if alias_count:
        imports.append(ImportRecord(str(store.path), "read", alias_count, "run", "again, under another name"))
    if skipped_count := len(all_runs) + alias_count - len(runs):
        reason = "made for a check, a search or a tuning, or not selected by --only or --problems"
        imports.append(ImportRecord(str(store.path), "skipped", skipped_count, "run", reason))
    searches = [replace(store_metadata, searches=search) for search in tabulate_stored_searches(store)]
    return [*run_results, replace(store_metadata, secret=secret_checks, imports=imports), *searches]


def _expand_labels(store: Store, runs: Sequence[Run]) -> list[Run]:
    """Return each of `runs` once for every label under which a command used it."""
    other_labels, labelled_runs = store.read_entries(LABELS_TOPIC), []
    for run in runs:
        labelled_runs.append(run)
        for label in other_labels.get(run.spec.key, ()):
            algorithm = replace(run.spec.algorithm, label=label)
            vars(algorithm)["libraries"] = run.spec.algorithm.libraries  # the stored versions, not the installed ones
            labelled_runs.append(replace(run, spec=replace(run.spec, algorithm=algorithm)))
    return labelled_runs


def _read_checks(store: Store) -> list[dict[str, Any]]:
    """Return the secret-instance checks in `store`. Format 2 stored one per algorithm, keyed by its identity."""
    old_checks = [lead | {"identities": [identity, ""]} for identity, lead in store.read_entries("leads").items()]
    return [*old_checks, *store.read_entries(secret_instances.TOPIC).values()]


def _label_checks(checks: Sequence[dict[str, Any]], runs: Sequence[Run]) -> pd.DataFrame:
    """Tabulate `checks` under the labels that their algorithms have in `runs`. Only public instances count."""
    pairs = {(run.spec.identity.algorithm, run.spec.algorithm.label) for run in runs if run.spec.is_on_public_instance}
    version_counts, labels, rows = Counter(label for _, label in pairs), defaultdict(list), []
    for identity, label in sorted(pairs):
        labels[identity].append(label)
    for check in checks:
        algorithms, rivals = (labels[identity] for identity in check["identities"])
        if not rivals and check.get("test") != LEAD_TEST:
            rivals = [check["rival"]]
        row = {name: value for name, value in check.items() if name != "identities"}
        for algorithm, rival in product(algorithms, rivals):
            # The report relabels versions that share a label, so a check could be attributed to the wrong version.
            if version_counts[algorithm] == 1:
                rows.append(row | {"algorithm": algorithm, "rival": rival})
    return pd.DataFrame(rows)


def _may_match_patterns(patterns: Sequence[str], name: str) -> bool:
    """Return True if `name` may match `patterns`. A pattern may be a report label: a name with a unique suffix."""
    name = name.lower()
    return not patterns or any(
        fnmatchcase(name, pattern) or pattern.startswith(name) for pattern in map(str.lower, patterns)
    )


def _add_flags(store: Store, runs: list[Run], all_runs: list[Run], memorised_identities: Container[str]) -> list[Run]:
    """Return `runs` with the flags from the stored seed checks and from `memorised_identities`."""
    seed_checks = StoredSeedChecks(store, all_runs)
    groups = defaultdict(list)
    for run in runs:
        groups[run.spec.algorithm.label, run.spec.identity.algorithm, run.spec.budget].append(run)
    flagged_runs = []
    for (_, algorithm, _), group in groups.items():
        check = seed_checks.get_check(group)
        flags = [Flag.MEMORISED] if algorithm in memorised_identities else []
        flagged_runs += [
            run.with_flags(*flags) if run.spec.is_on_public_instance else run for run in add_seed_flags(group, check)
        ]
    return flagged_runs
