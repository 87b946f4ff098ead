"""An evaluation function for GEPA."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import UsageError
from .evaluator import Evaluator, stop_search_on_error


class GepaEvaluator(Evaluator):
    """Evaluator for `optimize_anything(source, evaluator=GepaEvaluator(), objective=...)`. A failure scores 0."""

    def __call__(self, candidate: str | Mapping[str, str]) -> tuple[float, dict[str, Any]]:
        with stop_search_on_error():
            parts = [candidate] if isinstance(candidate, str) else list(candidate.values())
            if len(parts) != 1:
                raise UsageError(f"candidate must have one part, its source code, but has {len(parts)} parts.")
        score, feedback = self.evaluate(parts[0])
        return score, {"Feedback": feedback}
