"""The `native` back end: runs are forked from a preloaded server, and confined by kernel mechanisms."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from ..protocol.job import Backend

if TYPE_CHECKING:
    from .preloader import Preloader


def open_backend(core: int | None, preloader: Sequence[int]) -> Backend:
    from .supervisor import Supervisor

    return Supervisor(core, preloader=preloader)


def start_preloader() -> Preloader:
    from .preloader import Preloader

    return Preloader()


def probe_backend() -> str | None:
    """Confine a test process. Return None if the confinement is enforced, and otherwise the reason."""
    if sys.platform != "linux":
        return "it needs Linux. Install Docker and use --sandbox docker."
    from . import preloader, scratch

    try:
        with scratch.hold_directory() as (directory, _):
            result = subprocess.run(
                preloader.build_command("jail.probe"),
                env=preloader.build_environment(directory),
                cwd=directory,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=False,
            )
    except OSError as error:
        return f"Python cannot be started ({error})."
    if result.returncode == 0:
        return None
    return (result.stderr.strip().splitlines() or [f"its self-test ended with code {result.returncode}."])[-1]


def prepare_backend(log_message: Callable[[str], None], imports: Iterable[str]) -> None:
    from . import scratch

    scratch.remove_stale_directories()


def is_prepared() -> bool:
    return True


def describe_backend() -> str:
    from ..jail import landlock

    return f"{'Landlock' if landlock.find_abi_version() else 'user and mount namespaces'}, and seccomp"
