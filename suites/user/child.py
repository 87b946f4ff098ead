"""The process in which a user's problem or scorer is loaded and evaluated, for one run."""

from __future__ import annotations

import os
import random
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ..errors import EvaluationFailed, SuiteError
from ..problem_adapters import ProblemAdapter, adapt_problem, format_point, read_noise_declaration
from ..scorer import is_scorer, read_scorer_fields
from . import scoring, source
from .channel import Channel, MessageKind
from .file_audit import FileAuditor
from .files import STANDARD_LIBRARY, get_loaded_modules, is_installed
from .workspace import Workspace


def serve_requests(connection: socket.socket, request: dict[str, Any], descriptors: Sequence[int] = ()) -> None:
    """Load the target of `request`, and handle messages on `connection` until the peer closes it."""
    path, _ = source.split_target(request["target"])
    channel, libraries = Channel(connection), _LibraryTracker()
    workspace = Workspace(request["directory"])
    auditor = FileAuditor(
        path.parent,
        request["sharing"],
        workspace,
        partial(channel.send_message, MessageKind.WAITING),
        request["checking"],
    )
    random.seed(request["seed"])
    np.random.seed(request["seed"])
    sys.argv = [str(path)]
    with source.allow_sibling_imports(path), suppress(EOFError, ConnectionError):
        try:
            with auditor, source.convert_user_errors(path):
                target = source.load_target(request["target"], request["options"])
                adapter = None if is_scorer(target) else adapt_problem(target, request["bounds"])
                fields = (
                    adapter.get_spec_fields() | read_noise_declaration(target)
                    if adapter
                    else read_scorer_fields(target)
                )
        except SuiteError as error:
            return channel.send_message(MessageKind.ERROR, str(error))
        if adapter:
            adapter.objectives = adapter.objectives or request["objectives"]
        try:
            auditor.start_evaluation_phase(request["label"])
        except OSError as error:
            return channel.send_message(
                MessageKind.ERROR, f"the working directory cannot be copied: {error}. Set `parallel = false`."
            )
        libraries.report_new_modules(channel)
        bounds = (adapter.lower.tolist(), adapter.upper.tolist()) if adapter else ((), ())
        channel.send_message(MessageKind.READY, (fields, bounds, not adapter and hasattr(target, "example")))
        while True:
            kind, content = channel.receive_message()
            if kind == MessageKind.REPORT:
                channel.send_message(MessageKind.REPORT, auditor.build_report())
                continue
            if adapter:
                with auditor:
                    reply = _evaluate_point(adapter, np.frombuffer(content), path)
            else:
                function = scoring.create_function(target, content[0], channel, descriptors)
                with auditor:
                    reply = scoring.compute_score(target, function, content[1], path)
            libraries.report_new_modules(channel)
            if read_paths := auditor.pop_new_inputs():
                channel.send_message(MessageKind.READ_PATHS, read_paths)
            channel.send_message(*reply)


def _evaluate_point(adapter: ProblemAdapter, point: np.ndarray, path: Path) -> tuple[MessageKind, Any]:
    pid = os.getpid()
    try:
        return_value = adapter.call(point.copy())
    except BaseException as error:
        if os.getpid() != pid:  # a process that the problem forked is exiting
            raise
        return MessageKind.FAILED, source.describe_error(error, path)
    try:
        return MessageKind.VALUES, adapter.parse_return_value(return_value)
    except EvaluationFailed as failure:
        return MessageKind.FAILED, str(failure)
    except SuiteError as error:
        return MessageKind.ERROR, f"at {format_point(adapter.variables, point)} {error}"


class _LibraryTracker:
    """A tracker of the installed modules that the problem imports, so that the next run can preload them."""

    def __init__(self) -> None:
        self._seen_names, self._module_count = set(sys.modules), len(sys.modules)
        self._roots = (STANDARD_LIBRARY, *filter(is_installed, sys.path))

    def report_new_modules(self, channel: Channel) -> None:
        if len(sys.modules) == self._module_count:
            return
        new_names = [
            name
            for name, file in get_loaded_modules().items()
            if name not in self._seen_names and file.startswith(self._roots)
        ]
        self._seen_names, self._module_count = set(sys.modules), len(sys.modules)
        # A library that has started a thread or a process might not work in a fork.
        if new_names and threading.active_count() == 1 and not psutil.Process().children():
            channel.send_message(MessageKind.LIBRARIES, (new_names, dict(os.environ)))
