"""An evaluation function for LLaMEA."""

from __future__ import annotations

import math
from typing import Any

from .evaluator import Evaluator


class LlameaEvaluator(Evaluator):
    """Evaluator for `LLaMEA(LlameaEvaluator(), llm, ...)`. Fitness is maximised, which is LLaMEA's default."""

    def __call__(self, solution: Any, logger: object = None) -> Any:
        # `solution.name` is the first function or class in the code, often a helper, so it is ignored.
        assessment = self.assess(solution.code)
        solution.add_metadata("harness", assessment.details)
        # LLaMEA represents failure as -inf, which ranks below a valid fitness of 0.
        solution.set_scores(assessment.fitness if assessment.is_valid else -math.inf, assessment.feedback)
        return solution
