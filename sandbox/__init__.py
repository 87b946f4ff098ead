"""Execution of untrusted algorithms under limits. `docs/sandbox.md` lists the guarantees and their mechanisms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from .protocol.job import (
    Backend,
    Cause,
    Debug,
    EndRun,
    Host,
    Job,
    Limits,
    Optimise,
    Outcome,
    Program,
    Reject,
    Replica,
    SandboxFault,
    Serve,
    Status,
)

if TYPE_CHECKING:
    from .host.preloader import Preloader

__all__ = [
    "BACKENDS",
    "Backend",
    "Cause",
    "Debug",
    "EndRun",
    "Host",
    "Job",
    "Limits",
    "Optimise",
    "Outcome",
    "Program",
    "Reject",
    "Replica",
    "SandboxFault",
    "Serve",
    "Status",
    "choose_backend",
    "describe_backend",
    "get_engine_core_count",
    "is_prepared",
    "open_backend",
    "prepare_backend",
    "probe_backend",
    "start_preloader",
]

BACKENDS = {"native": "host.native", "docker": "docker"}  # in the order tried, with their modules


def open_backend(name: str, core: int | None = None, preloader: Sequence[int] = ()) -> Backend:
    """Start the back end `name`, with its runs pinned to `core`, or to one usable core if `core` is None.

    Back ends whose `preloader` holds the descriptors of the same `start_preloader` result share their libraries'
    memory, even across processes.
    """
    return _import_backend(name).open_backend(core, preloader)


def start_preloader(name: str) -> Preloader | None:
    """Start a preloader for the back end `name`, or return None if its sandboxes cannot share memory."""
    return _import_backend(name).start_preloader()


def probe_backend(name: str) -> str | None:
    """Return None if the back end `name` works on this machine, and otherwise the reason and the remedy."""
    return _import_backend(name).probe_backend()


def choose_backend(name: str) -> str:
    """Return `name` if that back end works, or for `auto` the first that works. Otherwise raise SandboxFault."""
    reasons = []
    for backend_name in BACKENDS if name == "auto" else (name,):
        reason = probe_backend(backend_name)
        if reason is None:
            return backend_name
        reasons.append(f"  {backend_name}: {reason}")
    raise SandboxFault("\n".join(["No sandbox is available, and algorithms never run without one.", *reasons]))


def prepare_backend(name: str, log_message: Callable[[str], None], imports: Iterable[str] = ()) -> None:
    """Do the setup of the back end `name` that all workers share, and remove the resources of exited owners.

    `imports` holds the modules that the runs will import, and `log_message` receives progress messages.
    """
    _import_backend(name).prepare_backend(log_message, imports)


def is_prepared(name: str) -> bool:
    """Return False if `prepare_backend(name)` would take minutes."""
    return _import_backend(name).is_prepared()


def describe_backend(name: str) -> str:
    """Return the isolation mechanism of the back end `name`, which must work on this machine."""
    return _import_backend(name).describe_backend()


def get_engine_core_count() -> int | None:
    """Return the Docker engine's core count, or None if no engine responds."""
    return _import_backend("docker").get_core_count()


def _import_backend(name: str) -> ModuleType:
    if name not in BACKENDS:
        raise ValueError(f"Unknown sandbox {name!r}; choose from {', '.join(BACKENDS)}.")
    return import_module(f"{__name__}.{BACKENDS[name]}")
