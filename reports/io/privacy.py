"""Replacement of the user's home directory with ~ in text that is displayed or saved."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any

import pandas as pd

from reports.results import Results

_COMMAND_KEYS = ("command", "debug")
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+""")


@lru_cache
def _compile_home_pattern(home: str) -> re.Pattern[str]:
    """Return a pattern that matches `home` and its resolved path. If `home` is /, the pattern matches nothing."""
    paths = {path for path in (os.path.normpath(home), os.path.realpath(home)) if os.path.basename(path)}
    alternatives = "|".join(map(re.escape, sorted(paths, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w.~-])(?:{alternatives})(?![\w-]|\.\w)")


def _get_home_pattern() -> re.Pattern[str]:
    return _compile_home_pattern(os.path.expanduser("~"))


def redact_home_directory(text: str) -> str:
    return _get_home_pattern().sub("~", text)


def redact_home_in_command(command: str) -> str:
    """Replace the home directory in `command` with ~, or with "$HOME" where a shell would not expand ~.

    A shell expands ~ only if it is unquoted and at the start of a word.
    """
    home_pattern = _get_home_pattern()

    def rewrite_word(word: re.Match[str]) -> str:
        first, *rest = home_pattern.split("".join(shlex.split(word[0])))
        if not rest:
            return word[0]
        if not first and len(rest) == 1 and rest[0].startswith("/"):
            return "~/" if rest[0] == "/" else "~/" + shlex.quote(rest[0][1:])
        return '"$HOME"'.join(piece and shlex.quote(piece) for piece in (first, *rest))

    return redact_home_directory(_SHELL_WORD.sub(rewrite_word, command))


def redact_home_in_value(value: Any, key: object = None) -> Any:
    """Replace the home directory in every string of the JSON-compatible `value`, which is stored under `key`."""
    if isinstance(value, str | os.PathLike):
        return (redact_home_in_command if key in _COMMAND_KEYS else redact_home_directory)(str(value))
    if isinstance(value, Mapping):
        return {redact_home_in_value(name): redact_home_in_value(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_home_in_value(item, key) for item in value]
    return value


def redact_home_in_results(results: Results) -> Results:
    """Replace the home directory in `results`, except in sources and design values, which must remain usable."""
    frames = {field.name: getattr(results, field.name) for field in fields(results)}
    redacted_frames: dict[str, Any] = {
        name: _redact_home_in_frame(frame, list(frame))
        for name, frame in frames.items()
        if isinstance(frame, pd.DataFrame)
    }
    designs = {
        redact_home_directory(name): _redact_home_in_frame(frame, ["algorithm"])
        for name, frame in results.designs.items()
    }
    return replace(results, provenance=redact_home_in_value(results.provenance), designs=designs, **redacted_frames)


def _redact_home_in_frame(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    home_pattern = _get_home_pattern()
    for name in columns:
        if name in frame and frame[name].dtype.kind == "O":
            matches = (text for text in frame[name].unique() if isinstance(text, str) and home_pattern.search(text))
            if changes := {text: redact_home_in_value(text, name) for text in matches}:
                frame = frame.assign(**{name: frame[name].map(changes).fillna(frame[name])})
    return frame
