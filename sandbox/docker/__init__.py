"""The `docker` back end: one warm container per worker, connected to the host by its standard streams.

This package is also imported inside the container, which has no Docker SDK.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..environment import needs_torch
from ..protocol.job import Backend, SandboxFault


def open_backend(core: int | None, preloader: Sequence[int]) -> Backend:
    from .backend import DockerBackend

    return DockerBackend(core)


def start_preloader() -> None:
    """Return None, because each container has its own preloader."""


def probe_backend() -> str | None:
    try:
        info = _get_engine_info()
    except SandboxFault as error:
        return str(error)
    if info.get("OSType") != "linux":
        return "the engine runs Windows containers. Switch it to Linux containers."
    if not (info.get("MemoryLimit") and info.get("PidsLimit", True)):
        return "the engine cannot limit memory and processes. Enable the memory and pids cgroups for it."
    return None


def get_core_count() -> int | None:
    try:
        return _get_engine_info().get("NCPU")
    except SandboxFault:
        return None  # `probe_backend` reports the reason if a run is needed


def prepare_backend(log_message: Callable[[str], None], imports: Iterable[str]) -> None:
    from . import container, engine, image

    with engine.connect_engine() as api:
        container.remove_stale_containers(api)
        image.ensure_image(api, needs_torch(imports), log_message)


def is_prepared() -> bool:
    from . import engine, image

    with engine.connect_engine() as api:
        return image.has_library_image(api)


def describe_backend() -> str:
    from . import engine

    with engine.connect_engine() as api, engine.convert_errors("The Docker engine does not respond"):
        version = api.version()
    return (
        f"Podman {version['Version']}" if "Podman" in str(version.get("Components")) else f"Docker {version['Version']}"
    )


def _get_engine_info() -> dict[str, Any]:
    from . import engine

    with engine.connect_engine() as api, engine.convert_errors("The Docker engine does not respond"):
        return api.info()
