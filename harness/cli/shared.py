"""Command-line options shared by every command that runs algorithms."""

from __future__ import annotations

import ast
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ..config.options import Options, OptionSpec
from ..errors import UsageError

Command = TypeVar("Command", bound=Callable[..., Any])
DEFAULT_OUTPUT_DIRECTORY = "harness-results"


def add_shared_options(options_class: type[Options]) -> Callable[[Command], Command]:
    """Return a decorator that adds a click option for each field of `options_class`.

    An omitted option is None, so that a policy can set it.
    """

    def add_options(command: Command) -> Command:
        for name, option in reversed(options_class.get_option_specs().items()):
            flag, default = name.replace("_", "-"), _format_default(options_class, name, option)
            help_text = f"{option.help}  [default: {default}]" if default else option.help
            if not option.metavar:
                command = click.option(f"--{flag}/--no-{flag}", default=None, help=help_text)(command)
            else:
                click_settings: Any = {"type": option.kind, "metavar": option.metavar}
                if name == "budget" and options_class.allows_budget_sweep:
                    click_settings["metavar"], help_text = (
                        "N[,N...]",
                        f"{option.help} Several make a sweep.  [default: {default}]",
                    )
                command = click.option(f"--{flag}", help=help_text, **click_settings)(command)
            if name == "params":
                help_text = "Set a hyperparameter of the candidates."
                command = click.option("--param", multiple=True, metavar="KEY=VALUE", help=help_text)(command)
        return command

    return add_options


def _format_default(options_class: type[Options], name: str, option: OptionSpec) -> str:
    if name == "disguise":
        return "on for public problems" if options_class.disguises_by_default else "off"
    default = options_class.default_timeout_s if name == "timeout" else getattr(options_class, name, None)
    if isinstance(default, bool):
        return "on" if default else "off"
    return option.default_text or (
        "" if default in (None, ()) else f"{default:g}" if option.kind is float else str(default)
    )


def add_out_option(default: str | None = DEFAULT_OUTPUT_DIRECTORY) -> Callable[[Command], Command]:
    return click.option(
        "--out", metavar="DIR", default=default, show_default=True, help="The directory for the results."
    )


def add_baselines_option(command: Command) -> Command:
    choices = "default, paper, none, or built-ins and files with commas between."
    return click.option("--baselines", default="default", show_default=True, metavar="NAME,...", help=choices)(command)


def collect_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Convert the parsed command-line `arguments` to keyword arguments of the Python API."""
    options = dict(arguments)
    filename, assignments = options.pop("params"), options.pop("param")
    params = _read_params(Path(filename)) if filename else {}
    params.update(map(_parse_assignment, assignments))
    return {**options, "params": params or None}


def _parse_assignment(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not name.isidentifier():
        raise UsageError(f"--param takes KEY=VALUE, not {text!r}.")
    if not value:
        raise UsageError(f"--param {name} has an empty value. For an empty string, write {name}='\"\"'.")
    for parse_value in (json.loads, ast.literal_eval):  # true and null, or True and None
        try:
            return name, parse_value(value)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return name, value


def _read_params(path: Path) -> dict[str, Any]:
    from suites.settings_file import read_small_file

    try:
        params = json.loads(read_small_file(path, UsageError))
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(params, dict):
        raise UsageError(f'{path} must contain one JSON object, such as {{"population": 20}}.')
    return params
