"""An evaluation function for OpenEvolve."""

from __future__ import annotations

import os
from typing import Any

from .evaluator import Evaluator, read_program, stop_search_on_error


class OpenEvolveEvaluator(Evaluator):
    """Evaluator for an OpenEvolve evaluation file: `evaluate = OpenEvolveEvaluator(suite="bbob")`."""

    def __init__(self, **options: Any) -> None:
        # By default OpenEvolve re-executes the evaluation file for each program, and attributes errors to the program.
        with stop_search_on_error():
            super().__init__(**options)

    def __call__(self, program_path: str | os.PathLike[str]) -> dict[str, Any]:
        score, feedback = self.evaluate(read_program(program_path))
        # OpenEvolve tells its model that higher is better for every metric, so time and variance are in the text.
        return {"combined_score": score, "feedback": feedback}


def evaluate(program_path: str | os.PathLike[str]) -> dict[str, Any]:
    """Evaluate the file at `program_path` with the default options. An evaluation file need only import this name."""
    return OpenEvolveEvaluator()(program_path)
