"""The `gate` workflow: loads the policy and the candidates, and returns a verdict for each candidate."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...candidates import Algorithm, Role, apply_params, load_algorithm
from ...candidates.loading import AlgorithmName
from ...config.commands import GateOptions
from ...config.progress import show_progress
from ...config.values import read_names, read_text
from ...engine.session import Session
from ...errors import UsageError
from ...results.comparison import prepare_output_directory
from ...storage.location import locate_store
from .base_commit import BaseCommit, open_base_commit, select_tracked_candidates
from .checks import check_candidate
from .comparisons import plan_repeat_counts
from .context import GateContext, get_timeout
from .log_text import LogProgress
from .output_paths import archive_result, list_input_paths
from .policy import Policy, load_policy, reject_nested_policy
from .saving import save_runs
from .selection import load_candidates
from .verdicts import GateResult


def gate(
    algorithms: AlgorithmName | Iterable[AlgorithmName],
    *,
    against: AlgorithmName | None = None,
    baselines: str | Sequence[AlgorithmName] | None = None,
    policy: str | os.PathLike[str] | None = None,
    base: str | None = None,
    skip_untracked: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **options: Any,
) -> GateResult:
    """Pass or fail each of `algorithms`. Arguments override the policy, which overrides the defaults.

    With `base`, a git revision, only files that differ from it are checked, each against its version in `base`, and
    the working directory is a copy of that commit until the call returns. Invalid input raises `UsageError`, and an
    internal or system error raises `HarnessFault`.
    """
    overrides = {name: value for name, value in options.items() if value is not None}
    overrides["store"], working_directory = locate_store(overrides.get("store")), Path.cwd()
    output_directory = None if out is None else prepare_output_directory(out).absolute()
    names = list(algorithms) if isinstance(algorithms, Iterable) and not isinstance(algorithms, str) else [algorithms]
    inputs = list_input_paths([*names, against, policy, overrides.get("suite")])
    with ExitStack() as stack:
        try:
            if isinstance(baselines, str):
                baselines = read_names("baselines", baselines)
            inputs += list_input_paths(baselines or ())
            commit = None if base is None else stack.enter_context(open_base_commit(read_text("base", base)))
            if commit:
                _check_store(commit, overrides["store"])
                policy, against = _resolve_name_in_commit(commit, policy), _resolve_name_in_commit(commit, against)
                overrides |= (
                    {"suite": _resolve_name_in_commit(commit, overrides["suite"])} if "suite" in overrides else {}
                )
                baselines = None if baselines is None else [_resolve_name_in_commit(commit, name) for name in baselines]
                # Problem code may open files by relative paths, and workers inherit the working directory.
                (base_directory := commit.get_base_path(".")).mkdir(parents=True, exist_ok=True)
                stack.enter_context(chdir(base_directory))
            loaded_policy, policy_file = load_policy(policy, commit.tree if commit else None)
            inputs += list_input_paths([*loaded_policy.against, *(loaded_policy.baselines or ()), loaded_policy.suite])
        finally:
            if output_directory:
                archive_result(output_directory, inputs)
        display = LogProgress(stack.enter_context(show_progress(progress)))
        session = stack.enter_context(Session(GateOptions.from_keywords(loaded_policy.options | overrides), display))
        function_names = session.suite.interface.function_names
        with chdir(working_directory):
            selected = load_candidates(names, function_names, commit.get_base_path if commit else None)
            if skip_untracked:
                selected = select_tracked_candidates(selected)
            candidates, base_versions = _select_changed_candidates(commit, selected, function_names)
            unjudged_files = commit.list_unjudged_files(selected) if commit else []
            candidate_paths = [Path(os.path.relpath(candidate.path)) for candidate in candidates if candidate.path]
        if policy is None:
            reject_nested_policy(candidate_paths)
        candidates = apply_params(candidates, session.options.params) if candidates else []
        baseline_algorithms = _load_baselines(session, loaded_policy.baselines if baselines is None else baselines)
        against_names = loaded_policy.against if against is None else [against]
        old_versions = [
            replace(load_algorithm(name, function_names=function_names), role=Role.BASELINE) for name in against_names
        ]
        session.plan.validate_algorithms([*candidates, *baseline_algorithms, *old_versions])
        provenance = {"policy": policy_file and str(policy_file), "base": commit and commit.commit}
        settings = _collect_settings(session, loaded_policy) | provenance
        contexts, verdicts = [GateContext(session, loaded_policy, candidate) for candidate in candidates], []
        for context in contexts:
            base_version = [base_versions[context.candidate.label]] if context.candidate.label in base_versions else []
            opponents = (
                _relabel_opponents(context.candidate, group)
                for group in (baseline_algorithms, [*base_version, *old_versions])
            )
            verdicts.append(check_candidate(context, *opponents))
        if output_directory:
            save_runs(session, contexts, output_directory, working_directory)
    return GateResult(tuple(verdicts), settings, tuple(unjudged_files))


def _check_store(commit: BaseCommit, store: Path) -> None:
    if commit.contains_path(store):
        raise UsageError(
            f"The store {store} is in the checkout, where a change could forge results. "
            "Set --store to a path outside it."
        )


def _select_changed_candidates(
    commit: BaseCommit | None, candidates: list[Algorithm], function_names: tuple[str, ...]
) -> tuple[list[Algorithm], dict[str, Algorithm]]:
    """Return the `candidates` that differ from `commit`, and their old versions by label, where they exist."""
    if commit is None:
        return candidates, {}
    for candidate in candidates:
        commit.reject_external_link(candidate)
    changed = [candidate for candidate in candidates if commit.has_changed(candidate, function_names)]
    return changed, {
        candidate.label: old_version
        for candidate in changed
        if (old_version := commit.load_old_version(candidate, function_names))
    }


def _load_baselines(session: Session, names: str | Sequence[AlgorithmName] | None) -> list[Algorithm]:
    """Load the baselines in `names`. If `names` is None, load the suite's first default baseline, its simplest."""
    return session.plan.load_baselines("default")[:1] if names is None else session.plan.load_baselines(names)


def _collect_settings(session: Session, policy: Policy) -> dict[str, Any]:
    suite, options = session.suite, session.options
    return {
        "suite": suite.name,
        "problems": [problem.name for problem in suite.problems],
        "budget": suite.problems[0].get_budget(suite.budget),
        "repeats": plan_repeat_counts(session, policy),
        "seed": options.seed,
        "disguise": session.plan.uses_disguise,
        "timeout": get_timeout(session),
        **policy.model_dump(include={"alpha", "margin", "time_margin", "skip"}),
    }


def _resolve_name_in_commit(commit: BaseCommit, name: Any) -> Any:
    """Map `name` into `commit`. A relative path below the working directory already resolves inside the commit."""
    if isinstance(name, str | os.PathLike) and (os.path.isabs(name) or ".." in Path(name).parts):
        return commit.get_base_path(name)
    return name.strip() if isinstance(name, str) else name


def _relabel_opponents(candidate: Algorithm, opponents: Sequence[Algorithm]) -> list[Algorithm]:
    return [
        replace(opponent, label=f"{opponent.label} (opponent)") if opponent.label == candidate.label else opponent
        for opponent in opponents
    ]
