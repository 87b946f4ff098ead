"""The resources of a command that executes runs: a store, a worker pool and an optional model."""

from __future__ import annotations

import copy
from contextlib import ExitStack

import suites

from ..config.options import Options
from ..config.progress import Progress
from ..errors import UsageError
from ..llm import Model
from ..storage.location import locate_store
from ..storage.store import Store
from .engine import Engine, Pool
from .plan import Plan
from .pool import LocalPool


class Session:
    """A context manager. Workers start only when a run is missing from the store."""

    def __init__(self, options: Options, progress: Progress | None = None) -> None:
        self.options, self.progress = options, progress or Progress()
        with ExitStack() as exit_stack:
            try:
                suite = suites.load_suite(options.suite, options.problems)
                self.store = Store(locate_store(options.store))
                exit_stack.callback(self.store.close)
                self.model = None
                if options.model:
                    log_message = self.progress.log_message
                    self.model = Model(options.model, options.base_url, self.store, options.max_tokens, log_message)
                    exit_stack.callback(self.model.close)
                model_server = self.model.serve_run_request if self.model else None
                self.engine = Engine(self.store, self._create_pool(), self.progress, model_server)
                exit_stack.callback(self.engine.close)
                if any(problem.is_user_defined for problem in suite.problems):
                    from .staleness import resolve_revisions

                    suite = resolve_revisions(suite, self.engine, options.resumes_search)
                self.plan = Plan(options, suite, self.store, self.model.identity if self.model else None)
            except suites.SuiteError as error:
                raise UsageError(str(error)) from None
            self.suite = self.plan.suite
            self._resources = exit_stack.pop_all()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def with_priority(self, priority: int) -> Session:
        """Return a view of this session whose runs start before queued runs with a larger `priority` value."""
        view = copy.copy(self)
        view.engine = self.engine.with_priority(priority)
        return view

    def _create_pool(self) -> Pool:
        options = self.options
        if options.cluster:
            from .cluster import ClusterPool

            return ClusterPool(options.cluster, options.jobs, options.sandbox, self.progress.log_message)
        return LocalPool(options.jobs, options.sandbox, self.progress.log_message)
