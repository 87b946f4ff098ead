"""Diagnostic messages for failed runs."""

from __future__ import annotations

import re

from sandbox.protocol.bundle import get_filenames, is_user_file
from suites import Task

from ..candidates import Algorithm
from ..candidates.algorithm import ENTRY_FILENAME
from ..storage.runs import Record, Run


def format_traceback(run: Run) -> str:
    """Return the traceback of `run`, with the candidate's original file names."""
    algorithm, record = run.spec.algorithm, run.record
    name = algorithm.path.name if algorithm.path else f"{algorithm.label}.py"
    if not record.traceback and record.line:
        return f'  File "{name}", line {record.line}\n    {_get_failing_code(run):.200}\n{record.error}'
    package, separator, _ = algorithm.program.filename.partition("/")
    if separator and algorithm.path:
        return record.traceback.replace(f'File "{package}/', f'File "{name or algorithm.label}/')
    return record.traceback.replace(f'"{ENTRY_FILENAME}"', f'"{name}"')


def describe_failure(run: Run) -> str:
    """Return a one-line summary of the failure of `run`: location, error and source line."""
    algorithm, record = run.spec.algorithm, run.record
    location = str(algorithm.path or algorithm.label)
    if package_file := find_package_file(algorithm, record):
        location += f"/{package_file}"
    if record.line:
        location += f", line {record.line}"
    text = _get_failing_code(run)
    return f"{location}: {record.error}{f' (in: {text:.120})' if text else ''}"


def find_package_file(algorithm: Algorithm, record: Record) -> str:
    """Return the file that `record.line` refers to, relative to the package.

    The result is empty if `algorithm` is not a package.
    """
    return _find_failing_filename(algorithm, record).partition("/")[2]


def describe_unreached_reference(problem: Task) -> str:
    point = ", ".join(f"{value * sign:g}" for value, sign in zip(problem.measure.reference, problem.signs, strict=True))
    return (
        f"No run of any algorithm got inside the reference point ({point}) of {problem.name}, so every hypervolume "
        "is 0. Give the worst value of each objective that should still count, in its own sign, or leave it out."
    )


def _find_failing_filename(algorithm: Algorithm, record: Record) -> str:
    """Return the sandbox's name for the file of the innermost frame at `record.line`, or an empty string."""
    entry_filename = algorithm.program.filename
    if "/" not in entry_filename:
        return entry_filename
    matches = re.findall(rf'^[ |]*File "([^"\n]*)", line {record.line}\b', record.traceback, re.MULTILINE)
    return next((filename for filename in reversed(matches) if is_user_file(filename, entry_filename)), "")


def _get_failing_code(run: Run) -> str:
    program, line = run.spec.algorithm.program, run.record.line
    sources = {filename: program.modules[name] for name, filename in get_filenames(program).items()}
    source = sources.get(_find_failing_filename(run.spec.algorithm, run.record), "")
    return "".join(source.split("\n")[line - 1 : line]).strip() if line else ""
