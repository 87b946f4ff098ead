"""An evaluation script for ShinkaEvolve."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .evaluator import Evaluator, SearchStopped, read_program

_METRICS_FILENAME, _VERDICT_FILENAME = "metrics.json", "correct.json"
_KILLED_FEEDBACK = (
    "The evaluation was killed before it finished, most likely by ShinkaEvolve's timeout. "
    "Make the program faster, and check that every loop terminates."
)


class ShinkaEvaluator(Evaluator):
    """Evaluator for ShinkaEvolve's `evaluate.py`: `ShinkaEvaluator(suite="tsp").main()`."""

    @property
    def job_time(self) -> str:
        """`longest_s` as hh:mm:ss, for the `time` field of ShinkaEvolve's job configuration."""
        minutes, seconds = divmod(self.longest_s, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"

    def main(self, arguments: Sequence[str] | None = None) -> None:
        """Evaluate `--program_path`, and write ShinkaEvolve's result files to `--results_dir`.

        If the harness itself fails, no result files remain.
        """
        parser = argparse.ArgumentParser(description="Score one program for ShinkaEvolve.")
        parser.add_argument("--program_path", required=True)
        parser.add_argument("--results_dir", required=True, type=Path)
        parsed_arguments = parser.parse_args(arguments)
        # With `time` unset, ShinkaEvolve sends SIGKILL after 5 times its mean evaluation time plus 60 s, and then
        # reads whatever `results_dir` holds.
        _write_results(parsed_arguments.results_dir, 0.0, _KILLED_FEEDBACK, is_correct=False, details={})
        try:
            assessment = self.assess(read_program(parsed_arguments.program_path))
        except SearchStopped:
            for filename in (_METRICS_FILENAME, _VERDICT_FILENAME):
                (parsed_arguments.results_dir / filename).unlink()
            raise
        _write_results(
            parsed_arguments.results_dir, assessment.score, assessment.feedback, assessment.is_valid, assessment.details
        )


def _write_results(
    results_directory: Path, score: float, feedback: str, is_correct: bool, details: dict[str, Any]
) -> None:
    # The model sees `public` and the feedback, and assumes that higher public metrics are better, so time is private.
    metrics = {"combined_score": score, "public": {}, "private": details, "text_feedback": feedback}
    verdict = {"correct": is_correct, "error": None if is_correct else feedback}
    results_directory.mkdir(parents=True, exist_ok=True)
    for filename, content in ((_METRICS_FILENAME, metrics), (_VERDICT_FILENAME, verdict)):
        (results_directory / filename).write_text(json.dumps(content), encoding="utf-8")
