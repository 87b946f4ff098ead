"""Base class of the evaluators, which validates the options once and assesses source code."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import suites

from ..candidates.algorithm import load_from_source
from ..candidates.replies import extract_source
from ..checks.assessment import Assessment, assess_algorithm
from ..checks.calibration import create_calibrated_calculator
from ..config.searches import SearchOptions
from ..errors import UsageError
from ..storage.location import locate_store
from . import session_cache

# The frameworks evaluate candidates in parallel processes, with a timeout of at most an hour for each.
DEFAULTS = {"jobs": 1, "timeout": 60}
_OVERHEAD_S = 5  # for each run, beyond the algorithm's own time
_SEED_CHECK_RUN_COUNT = 3


class SearchStopped(BaseException):
    """An exception raised when the harness cannot evaluate a candidate.

    This is not a subclass of `Exception`, which the frameworks would catch and score as the candidate's failure.
    """


@contextmanager
def stop_search_on_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise SearchStopped(f"{type(error).__name__}: {error}") from error


def read_program(path: str | os.PathLike[str]) -> str:
    with stop_search_on_error():
        return Path(path).read_text(encoding="utf-8-sig", errors="replace")


class Evaluator:
    """Evaluator of source code, with the options of `harness.run`. It holds only data, so it can be pickled."""

    def __init__(self, **options: Any) -> None:
        search_options = SearchOptions.from_keywords(
            DEFAULTS | {name: value for name, value in options.items() if value is not None}
        )
        if search_options.params:
            raise UsageError("Evaluator does not accept `params`: each candidate runs with its own defaults.")
        # A framework's workers may have another working directory, or another environment.
        search_options = replace(search_options, store=str(locate_store(search_options.store)))
        if search_options.suite.lower() not in suites.SUITES and os.path.isfile(search_options.suite):
            search_options = replace(search_options, suite=os.path.abspath(search_options.suite))
        self._options = search_options
        with session_cache.acquire_session(search_options) as session:
            # The key is stored, because OpenEvolve constructs its evaluator in each process, and again on resuming.
            self.disguise_key = session.plan.get_disguise_key("evaluators", session.suite.name)
            run_count = len(session.suite.problems) * session.suite.repeats + _SEED_CHECK_RUN_COUNT
        self.longest_s = round(
            run_count * ((search_options.timeout or 0) + _OVERHEAD_S)
        )  # the timeout for the framework

    @property
    def task_prompt(self) -> str:
        """The prompt text of `harness evolve` that describes the algorithm interface and the suite's dimensions."""
        from ..workflows.evolve.prompts import Prompts

        with session_cache.acquire_session(self._options) as session:
            return Prompts(session, None, tuned=False).render_template("task.j2")

    def evaluate(self, source: str) -> tuple[float, str]:
        """Return the score of `source`, which is maximised and is 0 only on failure, and feedback for the model."""
        assessment = self.assess(source)
        return assessment.score, assessment.feedback

    def assess(self, source: str) -> Assessment:
        """Run and assess `source`, which is Python code or a model's complete reply."""
        with stop_search_on_error(), session_cache.acquire_session(self._options) as session:
            function_names = session.suite.interface.function_names
            algorithm = load_from_source(
                extract_source(source, ".py", function_names), "candidate", function_names=function_names
            )
            return assess_algorithm(session, algorithm, self.disguise_key, create_calibrated_calculator(session))

    def close(self) -> None:
        """Stop this process's workers now instead of at exit. The evaluator remains usable."""
        session_cache.close_session()
