"""The parent-process interface to a user's scorer, and the attribution of the scorer process's failures."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from selectors import BaseSelector
from typing import Any, Protocol

from ..errors import EvaluationFailed, InvalidReturnValueError, SuiteError
from ..tasks import Task
from .channel import MessageKind
from .process import GRACE_S, SupervisedProcess, describe_exit
from .scoring import DRY_RUN, EXAMPLE
from .timeouts import Timer, describe_hang


class FunctionLink(Protocol):
    """The sandbox's link between a scorer's process and the candidate's function. Its methods raise after the run."""

    client: dict[str, Any]  # how that process finds and constructs the callable
    descriptors: Sequence[int]
    call_timeout_s: float | None  # the candidate's limit for one call

    @property
    def result_count(self) -> int: ...

    @property
    def is_waiting(self) -> bool: ...

    def attach_process(self, pid: int) -> None: ...

    def wait_for_message(self, selector: BaseSelector, timeout_s: float) -> bool: ...

    def handle_message(self, message: Any) -> bytes: ...

    def close(self) -> None: ...


class ScorerProcess(SupervisedProcess):
    """A supervised process that runs a scorer once. Its exception, exit, crash or timeout raises EvaluationFailed."""

    _link: FunctionLink | None = None
    _result_count = 0
    _uses_all_cores = False  # it alternates with the candidate, so it stays on the worker's core

    def run_until_first_call(self) -> None:
        """Run the scorer until it first calls the candidate's function, to discover the files that it reads."""
        self._request_score(DRY_RUN, 0, None, self._spec.source.evaluation_timeout)

    def score_example(self, repeat: int, key: str | None, timeout_s: float | None) -> float:
        return self._request_score(EXAMPLE, repeat, key, timeout_s)

    def score_candidate(self, link: FunctionLink, repeat: int, key: str | None, timeout_s: float | None) -> float:
        self._link = link
        link.attach_process(self._launcher.pid)
        return self._request_score(link.client, repeat, key, timeout_s)

    def _request_score(self, function: Any, repeat: int, key: str | None, timeout_s: float | None) -> float:
        channel, timer = self._channel, Timer(timeout_s, self._launcher.list_processes)
        assert channel
        try:
            channel.send_message(MessageKind.SCORE, (function, (key, self._spec.name, repeat)))
            kind, content = self._receive_response(timer)
            while kind == MessageKind.CALL:
                if self._link:  # a call of the example gets no reply
                    channel.send_message(MessageKind.CALL, self._link.handle_message(content))
                timer.restart_timeout()
                kind, content = self._receive_response(timer)
        except TimeoutError:
            if timeout_s is None:
                raise EvaluationFailed(describe_hang()) from None
            raise EvaluationFailed(
                f"The scorer ran for {timeout_s:g} s without calling the function or returning. "
                "If it needs longer, set evaluation_timeout in the suite file."
            ) from None
        except (EOFError, ConnectionError):
            raise EvaluationFailed(f"The scorer's process {describe_exit(self._stop_process(GRACE_S))}.") from None
        except (KeyboardInterrupt, SystemExit):
            self._abort_process()
            raise
        if kind == MessageKind.FAILED:
            raise EvaluationFailed(content)
        return content

    def _wait_for_message(self, timer: Timer) -> bool:
        if self._link is None:
            return super()._wait_for_message(timer)
        has_message = self._link.wait_for_message(self._selector, timer.poll_interval_s)
        if self._link.is_waiting or self._link.result_count > self._result_count:
            self._result_count = self._link.result_count
            timer.restart_timeout()
        return has_message


class UserTaskInstance:
    """One repeat of a user's task. `seed` is for the global generators in the scorer's process."""

    def __init__(self, spec: Task, repeat: int, key: str | None, seed: int) -> None:
        self._spec, self._repeat, self._key, self._seed = spec, repeat, key, seed
        self.input_digests: dict[str, str] = {}

    def score_function(self, function: Any) -> float:
        """Return the score of `function`, which the sandbox serves, with the sign in which it is minimised."""
        link: FunctionLink
        with (
            closing(function.open_link()) as link,
            closing(ScorerProcess(self._spec, self._seed, descriptors=link.descriptors)) as process,
        ):
            timeout_s = self._spec.source.evaluation_timeout or link.call_timeout_s
            try:
                return self._spec.signs[0] * process.score_candidate(link, self._repeat, self._key, timeout_s)
            except EvaluationFailed as failure:
                reason = str(failure).removesuffix(".")
                # A scorer with a timeout of its own can fail while its first call is in progress.
                has_called = link.result_count > 0 or link.is_waiting
            finally:
                self.input_digests = process.get_input_digests()
        if not has_called:
            raise SuiteError(f"The scorer of {self._spec.name} failed before its first call: {reason}.")
        name = self._spec.interface.function_names[0]
        if not process.has_example:
            raise InvalidReturnValueError(
                f"The scorer failed after calling {name}: {reason}. "
                f"The cause is a value that {name} returned, or a bug in the scorer."
            )
        self._check_example(timeout_s)
        raise InvalidReturnValueError(f"The scorer could not use what {name} returned: {reason}.")

    def _check_example(self, timeout_s: float | None) -> None:
        """Raise SuiteError if the scorer also fails on this instance with a function that is known to be correct."""
        with closing(ScorerProcess(self._spec, self._seed)) as process:
            try:
                process.score_example(self._repeat, self._key, timeout_s)
            except EvaluationFailed as failure:
                raise SuiteError(f"The scorer of {self._spec.name} fails with its own example: {failure}") from None
