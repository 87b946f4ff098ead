"""Execution of a user's scorer inside its supervised process."""

from __future__ import annotations

import importlib
import importlib.util
import math
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..disguise import create_instance_rng
from . import source
from .channel import Channel, MessageKind

# Placeholders for a candidate's function.
EXAMPLE, DRY_RUN = "example", "dry_run"
_CLIENT_PACKAGE = "_function_client"


class _FirstCall(BaseException):
    """The exception that ends a dry run."""


def create_function(scorer: Any, description: Any, channel: Channel, descriptors: Sequence[int]) -> Any:
    """Return the function to pass to `scorer`. `description` is `EXAMPLE`, `DRY_RUN` or a sandbox link's `client`."""
    if description == EXAMPLE:
        return partial(_call_example, scorer.example, channel, threading.Lock())
    if description == DRY_RUN:
        return _DryRunFunction()

    def send_message(message: Any) -> bytes:
        channel.send_message(MessageKind.CALL, message)
        return channel.receive_message()[1]

    module_name, class_name = description["class"]
    # Import by path, since a module beside the scorer may have the name of the sandbox's package.
    spec = importlib.util.spec_from_file_location(_CLIENT_PACKAGE, description["package"])
    assert spec
    sys.modules[_CLIENT_PACKAGE] = importlib.util.module_from_spec(spec)
    client_class = getattr(importlib.import_module(f"{_CLIENT_PACKAGE}.{module_name}"), class_name)
    return client_class(send_message, channel.connection.fileno(), descriptors, **description["settings"])


def compute_score(
    scorer: Any, function: Any, instance: tuple[str | None, str, int], path: Path
) -> tuple[MessageKind, Any]:
    """Run `scorer` on `function` and `instance`, and return a message with the score or the failure reason."""
    pid, score, reason = os.getpid(), None, ""
    try:
        score = scorer.score(function, create_instance_rng(*instance))
    except BaseException as error:
        if os.getpid() != pid:  # a process that the scorer forked is exiting
            raise
        reason = source.describe_error(error, path)
    if isinstance(function, _DryRunFunction) and (function.was_called or not reason):
        return MessageKind.VALUES, None
    if reason:
        return MessageKind.FAILED, reason
    if argument_error := getattr(function, "argument_error", ""):  # which the scorer caught
        return MessageKind.FAILED, argument_error
    number = _convert_to_float(score)
    if not math.isfinite(number):
        return MessageKind.FAILED, f"the score is {score!r:.60}, which is not a finite number"
    return MessageKind.VALUES, number


def _call_example(
    example: Callable[..., Any], channel: Channel, lock: threading.Lock, /, *arguments: Any, **keywords: Any
) -> Any:
    """Call `example`, and report the call and its return on `channel`. Each report restarts the scorer's timeout."""
    with lock:
        channel.send_message(MessageKind.CALL, None)
        result = example(*arguments, **keywords)
        channel.send_message(MessageKind.CALL, None)
    return result


class _DryRunFunction:
    was_called = False

    def __call__(self, /, *arguments: Any, **keywords: Any) -> None:
        self.was_called = True
        raise _FirstCall


def _convert_to_float(score: Any) -> float:
    try:
        return math.nan if isinstance(score, str | bytes | np.complexfloating) else float(score)
    except (TypeError, ValueError, OverflowError):
        return math.nan
