"""Parsing of user-written TOML files into pydantic models, with errors that name the cause."""

from __future__ import annotations

import difflib
import re
import tomllib
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from .errors import SuiteError

if typing.TYPE_CHECKING:
    from pydantic import BaseModel

MAX_FILE_BYTES = 2**20
Model = TypeVar("Model", bound="BaseModel")


def format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest match to `name` in `valid_names`, or else lists them."""
    names = list(valid_names)
    if matches := difflib.get_close_matches(name.lower(), names, n=1):
        return f"Did you mean {matches[0]!r}?"
    return f"Choose from: {', '.join(names[:24])}{', ...' if len(names) > 24 else '.'}"


def read_small_file(path: Path, error_class: type[Exception] = SuiteError) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise error_class(f"{path} is larger than the limit of 1 MiB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise error_class(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise error_class(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_small_file(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message = f"{path} is not valid TOML: {error}."
        if position := re.search(r"\(at line (\d+), column \d+\)$", str(error)):
            line = text.split("\n")[int(position[1]) - 1]
            message += f" The line is {line[:100]!a}."  # escapes show no-break spaces and typographic quotes
        raise SuiteError(message) from None
    except RecursionError:
        raise SuiteError(f"{path} is nested too deeply.") from None


def validate_settings(model: type[Model], data: Mapping[str, Any], origin: str | Path) -> Model:
    from pydantic import ValidationError

    try:
        return model.model_validate(data)
    except ValidationError as validation_error:
        # A misspelt key also makes the right one "missing"; the misspelling is the cause.
        error = min(validation_error.errors(), key=lambda error: error["type"] != "extra_forbidden")
        location = error["loc"]
        key_path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
        if error["type"] == "extra_forbidden":
            hint = format_suggestion(str(location[-1]), _list_valid_keys(model, location[:-1]))
            raise SuiteError(f"{origin}: unknown key {key_path!r}. {hint}") from None
        reason = error["msg"].removeprefix("Value error, ").rstrip(".")
        input_text = f" (got {error['input']!r:.60})" if key_path and error["type"] != "missing" else ""
        raise SuiteError(f"{origin}: {key_path + ': ' if key_path else ''}{reason}{input_text}.") from None


def _list_valid_keys(model: Any, location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        if isinstance(part, str):
            annotation = next(f.annotation for name, f in model.model_fields.items() if part in (name, f.alias))
            model = next(kind for kind in (annotation, *typing.get_args(annotation)) if hasattr(kind, "model_fields"))
    return [field.alias or name for name, field in model.model_fields.items()]
