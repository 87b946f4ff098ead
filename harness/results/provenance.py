"""Provenance metadata and command lines for verifying and reproducing a result."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

from ..candidates import Algorithm
from ..config.options import Options
from ..digests import derive_seed
from ..engine import machine
from ..engine.session import Session
from ..storage.runs import Run
from .commands import build_command_entry, format_command


def build_provenance(session: Session, argv: Sequence[str], runs: Sequence[Run], key: str | None) -> dict[str, Any]:
    """Return the provenance of `runs`.

    `argv` is the subcommand and its arguments, without the session's options. `key` is the disguise key.
    """
    options = session.options
    return {
        **build_command_entry([*argv, *replace(options, disguise_key=key).to_argv()]),
        "machine": "; ".join(sorted({run.record.machine for run in runs} - {""})) or machine.get_description(),
        "sandbox": ", ".join(sorted({run.record.sandbox for run in runs} - {""})),
        "jobs": session.engine.pool.size,
        "cores": machine.count_usable_cores(),
        "timeout_s": options.timeout or options.default_timeout_s,
        "memory_bytes": options.memory,
        "seed": options.seed,
        "suite": session.suite.name,
        "disguise_key": key,
        "answered_by": sorted(session.model.reported_model_names) if session.model else [],
        "store": str(session.store.path),
        "libraries": {name: version for run in runs for name, version in run.spec.algorithm.libraries.items()},
        "builtin_defaults": get_builtin_defaults(run.spec.algorithm for run in runs),
    }


def get_builtin_defaults(algorithms: Iterable[Algorithm]) -> dict[str, str]:
    """Return the default hyperparameters of each built-in in `algorithms`. A result directory omits their source."""
    constructors = {algorithm.builtin.name: algorithm.constructor for algorithm in algorithms if algorithm.builtin}
    return {
        builtin_name: " ".join(f"{name}={constructor.defaults[name]}" for name in parameter_names)
        for builtin_name, constructor in sorted(constructors.items())
        if (parameter_names := [name for name in constructor.hyperparameters if name in constructor.defaults])
    }


def format_debug_command(run: Run, options: Options) -> str:
    """Return the `debug` command line that reproduces `run` exactly."""
    spec = run.spec
    base_options = Options(**{field.name: getattr(options, field.name) for field in fields(Options)})
    run_options = replace(
        base_options,
        problems=(),
        budget=(spec.evaluation_limit,) if spec.evaluation_limit else (),
        repeats=None,
        params=spec.params,
        disguise=None,
        disguise_key=spec.disguise,
    )
    argv = [
        "debug",
        format_algorithm_argument(spec.algorithm),
        "--problem",
        spec.problem.name,
        "--repeat",
        str(spec.repeat),
    ]
    if spec.seed != derive_seed(options.seed, spec.problem.name, spec.repeat, ""):
        argv += ["--run-seed", str(spec.seed)]
    return format_command([*argv, *run_options.to_argv()])


def format_algorithm_argument(algorithm: Algorithm) -> str:
    """Return the command-line argument that specifies `algorithm`."""
    if algorithm.builtin:
        return algorithm.builtin.name
    if algorithm.path is None:
        return f"{algorithm.label}.py"
    return str(algorithm.path) if algorithm.load_error else f"{algorithm.path}:{algorithm.program.target}"


def format_baselines_argument(baselines: Sequence[Algorithm]) -> str:
    return (
        ",".join(
            dict.fromkeys(
                "paper" if baseline.uses_paper_sizes else format_algorithm_argument(baseline) for baseline in baselines
            )
        )
        or "none"
    )
