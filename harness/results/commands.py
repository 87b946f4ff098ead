"""Formatting of command lines for a shell."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from typing import Any

from .. import __version__


def format_command(argv: Sequence[str]) -> str:
    # A checkout's launcher script sets HARNESS_LAUNCHER, since `harness` is then not on the PATH.
    return shlex.join([os.environ.get("HARNESS_LAUNCHER") or "harness", *argv])


def build_command_entry(argv: Sequence[str]) -> dict[str, Any]:
    """Return the minimal provenance entry for the command `argv`."""
    return {"command": format_command(argv), "folder": os.getcwd(), "version": __version__}
