"""The command-line interface. Its modules import only click until a command runs, which keeps `--help` fast."""

from __future__ import annotations

import io
import logging
import re
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn, TextIO

import click

from .. import __version__
from ..errors import HarnessFault, UsageError
from .debug import debug
from .doctor import doctor
from .evolve import evolve
from .gate import clear_named_outputs, gate
from .listing import list_builtins
from .phases import phases
from .report import report
from .run import run
from .store import store
from .tune import tune

COMMANDS = [
    run,
    debug,
    gate,
    report,
    phases,
    tune,
    evolve,
    store,
    list_builtins,
    doctor,
]


class _RootGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            _reject_blank_arguments(args)
        except UsageError:
            if args[0] == gate.name:
                clear_named_outputs(args[1:])
            raise
        return super().parse_args(ctx, args)


def _reject_blank_arguments(args: list[str]) -> None:
    """Raise UsageError if any of `args` is blank: an unset shell variable must not select a default."""
    for index, argument in enumerate(args):
        if match := re.fullmatch(r"(--[\w-]+)=\s*", argument):
            raise UsageError(f"The value of {match[1]} is empty. Specify a value, or omit the option.")
        if not argument.strip():
            preceding = args[index - 1] if index else "harness"
            raise UsageError(f"The argument after {preceding!r} is empty. Is a shell variable unset?")


@click.group(
    cls=_RootGroup,
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="harness")
def cli() -> None:
    """Benchmark untrusted optimisation algorithms in a sandbox, against established methods.

    Exit codes: 0 success, 1 a candidate failed, 2 invalid usage or input, 3 an internal or system error.
    """


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout, sys.stderr = (_make_error_tolerant_stream(stream) for stream in (sys.stdout, sys.stderr))
    logging.getLogger("harness").addHandler(_StderrHandler())
    try:
        exit_code = cli.main(prog_name="harness", standalone_mode=False) or 0
        sys.stdout.flush()
        sys.exit(exit_code)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        _print_message_and_exit("Interrupted. Finished runs are stored; the same command resumes.", 130)
    except UsageError as error:
        _print_message_and_exit(f"Error: {error}", 2)
    except (HarnessFault, OSError) as error:
        _print_message_and_exit(f"Error: {error}", 3)
    except Exception:
        import traceback

        # Python exits with code 1 on an uncaught exception, which would mean that a candidate failed.
        _print_message_and_exit(f"{traceback.format_exc()}Error: this is a bug in harness, not in your input.", 3)


class _StderrHandler(logging.Handler):
    """Log handler that looks up `sys.stderr` for each record, because a progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        from ..workflows.gate.log_text import escape_log_text

        print(escape_log_text(record.getMessage()), file=sys.stderr)


class _PipeTolerantFile(io.FileIO):
    """File that discards output after a reader such as `head` closes the pipe.

    click and rich would exit with code 1, which means that a candidate failed.
    """

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _make_error_tolerant_stream(stream: TextIO) -> TextIO:
    if stream.isatty():
        stream.reconfigure(errors="replace")  # type: ignore[attr-defined]
        return stream
    raw = _PipeTolerantFile(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, errors="replace", line_buffering=True)


def _print_message_and_exit(message: str, exit_code: int) -> NoReturn:
    import os

    from reports import escape_text

    with suppress(OSError):  # on a full disk, only the exit code can be reported
        click.echo("\n".join(map(escape_text, message.split("\n"))), err=True)
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(exit_code)  # without waiting for a thread that is still in a request to a model or a cluster
