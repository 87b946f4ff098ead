"""Conversion of a user's algorithm to an initial program of a search."""

from __future__ import annotations

import re

from ...candidates import Algorithm, load_from_source
from ...candidates.defaults import rewrite_defaults
from ...errors import UsageError
from .candidate import GeneratedProgram


def create_start_program(algorithm: Algorithm, function_names: tuple[str, ...]) -> GeneratedProgram:
    """Return `algorithm` as one self-contained source file, with its parameters as the defaults."""
    if algorithm.needs_model:
        raise UsageError(f"{algorithm.label} takes the parameter `llm`, so a search cannot start from it.")
    if algorithm.load_error and not algorithm.source:
        raise UsageError(f"{algorithm.path}: {algorithm.load_error.message}")
    if len(algorithm.sources) > 1:
        raise UsageError(
            f"{algorithm.path} is a package, but a search needs a single file. Merge its modules into one."
        )
    source = algorithm.source if algorithm.load_error else rewrite_defaults(algorithm, algorithm.params)
    if algorithm.builtin:
        source = re.sub(r"^(\s*from )\.(?=\w)", r"\1baselines.", source, flags=re.MULTILINE)
    target = algorithm.program.target
    is_default_target = (
        target == load_from_source(source, algorithm.label, function_names=function_names).program.target
    )
    return GeneratedProgram(
        "start", description=algorithm.label, source=source, class_name=None if is_default_target else target or None
    )
