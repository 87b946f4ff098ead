"""The `debug` workflow: a single sandboxed run that is connected to the terminal."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

import sandbox
import suites
from reports import escape_text
from sandbox.protocol.job import Debug, Status

from ..candidates import Algorithm
from ..candidates.algorithm import ENTRY_FILENAME
from ..candidates.loading import AlgorithmName
from ..config.debugging import DebugOptions
from ..config.progress import show_progress
from ..engine.controllers import create_controller
from ..engine.messages import Message, RunRequest, RunResult
from ..engine.session import Session
from ..errors import HarnessFault, UsageError
from ..results.failures import find_package_file
from ..storage.runs import Flag, Record, RunSpec


@dataclass(frozen=True)
class DebuggedRun:
    """The result of a debug run. `objectives` has one row per row of `points`, with the problem's original signs."""

    algorithm: str
    problem: str
    repeat: int
    seed: int
    disguise_key: str | None
    status: Status
    error: str
    line: int | None
    flags: tuple[Flag, ...]
    wall_s: float
    points: np.ndarray = field(repr=False)
    objectives: np.ndarray = field(repr=False)
    summary: str = field(repr=False)


def debug(algorithm: AlgorithmName, *, problem: str, **options: Any) -> DebuggedRun:
    """Run `algorithm` once on `problem` in the sandbox. Output goes to `sys.stdout`; `breakpoint()` reads `sys.stdin`.

    `options` are those of `harness debug`. The run is neither read from the store nor written to it.
    """
    return debug_algorithm(algorithm, DebugOptions.from_keywords({**options, "problem": problem}))


def debug_algorithm(name: AlgorithmName, options: DebugOptions) -> DebuggedRun:
    with Session(replace(options, problems=(options.problem,))) as session:
        spec = _build_spec(session, name, options)
        if load_error := spec.algorithm.load_error:
            return _build_debugged_run(spec, Record(Status.ERROR, error=load_error.message, line=load_error.line), None)
        try:
            return _build_debugged_run(spec, *_execute_run(session, spec, options))
        except suites.SuiteError as error:
            raise UsageError(str(error)) from None
        except sandbox.SandboxFault as error:
            raise HarnessFault(str(error)) from None


def _build_spec(session: Session, name: AlgorithmName, options: DebugOptions) -> RunSpec:
    plan, problems = session.plan, session.suite.problems
    if len(problems) != 1:
        raise UsageError(f"--problem must name one problem, but {options.problem!r} names {len(problems)}.")
    algorithms = plan.load_candidates(name)
    if len(algorithms) != 1:
        raise UsageError(f"debug takes one algorithm, but {name} contains {len(algorithms)}. Pass one of its files.")
    plan.validate_algorithms(algorithms)
    disguise_key = plan.get_disguise_key([algorithms[0].identity])
    (spec,) = plan.build_specs(
        _restore_filename(algorithms[0]), disguise=disguise_key, repeats=[options.repeat], keeps_log=True
    )
    return spec if options.run_seed is None else replace(spec, seed=options.run_seed)


def _restore_filename(algorithm: Algorithm) -> Algorithm:
    """Return `algorithm` with its original file name, for tracebacks, the debugger and the profile."""
    path, program = algorithm.path, algorithm.program
    if path is None or path.suffix != ".py" or program.filename != ENTRY_FILENAME:
        return algorithm
    return replace(algorithm, program=replace(program, filename=path.name))


def _execute_run(session: Session, spec: RunSpec, options: DebugOptions) -> RunResult:
    """Execute `spec` with the controller in this process, which is attached to the terminal."""
    backend_name = sandbox.choose_backend(options.sandbox)
    with show_progress(sys.stderr.isatty()) as progress:
        sandbox.prepare_backend(backend_name, progress.log_message, spec.algorithm.program.imports)
    with (
        _preserve_random_state(),
        closing(sandbox.open_backend(backend_name)) as backend,
        closing(create_controller(RunRequest(spec), partial(_relay_message, session, spec))) as controller,
    ):
        return controller.supervise_run(backend, Debug(_write_output, _read_input, options.profile))


def _relay_message(session: Session, spec: RunSpec, kind: Message, content: Any) -> Any:
    return session.engine.call_model(spec, *content) if kind == Message.ASK else None


def _write_output(text: str) -> None:
    print(escape_text(text), end="", flush=True)


def _read_input() -> str:
    try:
        return input() + "\n"
    except EOFError:
        return ""


@contextmanager
def _preserve_random_state() -> Iterator[None]:
    """Restore the caller's global random generators on exit, since a controller seeds them."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _build_debugged_run(spec: RunSpec, record: Record, log: suites.Evaluations | None) -> DebuggedRun:
    problem = spec.problem
    objectives = np.empty((0, problem.objectives)) if log is None else log.objectives * problem.signs
    details = [f"{record.wall_s or 0:.2f} s"]
    if spec.evaluation_limit:
        details.insert(0, f"{record.evaluations:,} of {spec.budget:,} evaluations")
    if problem.objectives == 1 and len(record.trace.values):
        best_value = record.trace.values[-1, 0] * problem.signs[0]
        details.append(f"{problem.value_label} {best_value:.6g}")
    if record.flags:
        details.append(f"flags: {', '.join(record.flags)}")
    disguise = f", disguise key {spec.disguise}" if spec.disguise else ""
    lines = [
        f"{spec.algorithm.label} on {problem.name}, repeat {spec.repeat}, seed {spec.seed}{disguise}",
        f"{record.status}: {'; '.join(details)}",
    ]
    if record.error:
        package_file = find_package_file(spec.algorithm, record)
        location = f"{package_file}, line" if package_file else "Line"
        lines.append(f"{location} {record.line}: {record.error}" if record.line else record.error)
    return DebuggedRun(
        algorithm=spec.algorithm.label,
        problem=problem.name,
        repeat=spec.repeat,
        seed=spec.seed,
        disguise_key=spec.disguise,
        status=record.status,
        error=record.error,
        line=record.line,
        flags=record.flags,
        wall_s=record.wall_s or 0.0,
        points=np.empty((0, problem.column_counts[0])) if log is None else log.points,
        objectives=objectives,
        summary=escape_text("\n".join(lines)),
    )
