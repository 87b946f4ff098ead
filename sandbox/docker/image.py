"""Construction of the sandbox images, each tagged with a hash of all its inputs."""

from __future__ import annotations

import hashlib
import io
import os
import re
import sys
import tarfile
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import docker
from docker.utils import parse_repository_tag
from docker.utils.config import load_general_config
from docker.utils.proxy import ProxyConfig
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .. import environment
from ..protocol.job import SandboxFault
from .container import remove_container
from .engine import convert_errors

REPOSITORY = "harness-sandbox"
_DOCKERFILE = "sandbox/Dockerfile.sandbox"
_INDEX_SETTINGS = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL")
_INSTALL_TIMEOUT_S = 4 * 3600
_BUILD_ERROR = "The sandbox image could not be built"

LogCallback = Callable[[str], None]


def ensure_image(api: docker.APIClient, with_torch: bool, log_message: LogCallback) -> str:
    """Return the tag of the sandbox image, with torch if `with_torch`, after building any missing stages.

    The libraries are in separate images, the larger on top of the smaller, so a change to this package installs
    nothing.
    """
    base, stages, libraries, tag = _plan_images(with_torch)
    with convert_errors(_BUILD_ERROR):
        if not _has_image(api, tag):
            for parent, pins, child in zip([base, *libraries], stages, libraries, strict=False):
                if not _has_image(api, child):
                    log_message(f"Building the sandbox image from {base}. This happens once, and takes a few minutes.")
                    install_libraries(api, parent, pins, child, log_message)
            _build_image(api, libraries[-1], tag)
    return tag


def has_library_image(api: docker.APIClient) -> bool:
    """Return True if the engine of `api` has the library image, which is the slow stage of the build."""
    with convert_errors("The Docker engine does not respond"):
        return _has_image(api, _plan_images(with_torch=False)[2][0])


def _plan_images(with_torch: bool) -> tuple[str, list[tuple[str, ...]], list[str], str]:
    """Return the base image, the requirements and tag of each library image, and the final tag.

    The library images include torch if `with_torch`.
    """
    base = os.environ.get("HARNESS_SANDBOX_BASE") or "python:{}.{}-slim".format(*sys.version_info)
    stages = [pin_requirements(False), *([pin_requirements(True)] if with_torch else [])]
    libraries = [_compute_tag("libraries-", repr((base, pins, _read_installer())).encode()) for pins in stages]
    return base, stages, libraries, _compute_tag("", libraries[-1].encode() + _create_build_context())


@cache
def pin_requirements(with_torch: bool) -> tuple[str, ...]:
    """Return pins of the libraries (including torch if `with_torch`) and their dependencies.

    The pinned versions are the installed versions, which a run's key records.
    """
    pins: dict[str, str] = {}
    seen: set[tuple[str, str]] = set()
    pending = list(map(Requirement, environment.list_requirements(with_torch)))
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        extras = [extra for extra in ("", *requirement.extras) if (name, extra) not in seen]
        seen.update((name, extra) for extra in extras)
        if not extras:
            continue
        try:
            distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue
        pins[name] = distribution.version.partition("+")[0]  # a local label such as +cpu names a build, not a release
        for dependency in map(Requirement, distribution.requires or ()):
            if dependency.marker is None or any(dependency.marker.evaluate({"extra": extra}) for extra in extras):
                pending.append(dependency)
    return (*(f"{name}=={version}" for name, version in sorted(pins.items())), "pyseccomp>=0.1.2")


def install_libraries(
    api: docker.APIClient, base: str, pins: Sequence[str], tag: str, log_message: LogCallback
) -> None:
    """Create the image `tag` by installing `pins` on top of `base`.

    The addresses of indexes and proxies may contain passwords. An engine stores the arguments of a build and the
    variables and output of a container, but not those of an `exec` in a container, so pip runs in an `exec`.
    """
    if not _has_image(api, base):
        _raise_errors(api.pull(base, stream=True, decode=True))
    proxies = ProxyConfig.from_dict(load_general_config().get("proxies", {}).get("default", {})).get_environment()
    addresses = proxies | {name: os.environ[name] for name in _INDEX_SETTINGS if name in os.environ}
    # An engine without a bridge can reach a package index only through its host's network.
    has_bridge = any(network["Name"] == "bridge" for network in api.networks())
    container = api.create_container(
        base,
        entrypoint=["sleep", str(_INSTALL_TIMEOUT_S)],  # so that it exits even if this process is killed
        labels={REPOSITORY: "image"},
        use_config_proxy=False,
        host_config=api.create_host_config(auto_remove=True, network_mode=None if has_bridge else "host"),
    )["Id"]
    previous_timeout_s, api.timeout = api.timeout, _INSTALL_TIMEOUT_S  # committing gigabytes takes minutes
    try:
        api.start(container)
        command = api.exec_create(container, ["python3", "-c", _read_installer(), *pins], environment=addresses)
        recent_lines: deque[str] = deque(maxlen=6)
        partial_line = b""
        for chunk in api.exec_start(command, stream=True):
            *lines, partial_line = (partial_line + chunk).split(b"\n")
            for line in filter(bytes.strip, lines):
                recent_lines.append(_redact_credentials(line.decode(errors="replace"), addresses.values())[:300])
                if line.startswith((b"Collecting", b"Installing")):
                    log_message(recent_lines[-1][:80])
        if api.exec_inspect(command)["ExitCode"] != 0:
            raise SandboxFault("\n".join([f"{_BUILD_ERROR}.", *recent_lines]))
        api.commit(container, *parse_repository_tag(tag), pause=False)
    finally:
        api.timeout = previous_timeout_s
        remove_container(api, container)


def _redact_credentials(line: str, addresses: Iterable[str]) -> str:
    """Return `line` with each URL reduced to its host, and without the credentials in `addresses`.

    pip hides a password, but not a token in a path.
    """
    # urlsplit is unsuitable: if a password contains a bracket, it raises an error that quotes the address.
    for login, path in re.findall(r"(?:\w+://)?(?:(\S*)@)?[^/\s]+(\S*)", " ".join(addresses)):
        for secret in (login.rpartition(":")[2], path.rstrip("/").removesuffix("/simple").lstrip("/")):
            if secret:
                line = line.replace(secret, "****").replace(unquote(secret), "****")
    return re.sub(r"(?<=://)(?:\S*@)?([^/\s]*)\S*", r"\1", line)


def _build_image(api: docker.APIClient, libraries: str, tag: str) -> None:
    events = api.build(
        fileobj=io.BytesIO(_create_build_context()),
        custom_context=True,
        dockerfile=_DOCKERFILE,
        tag=tag,
        buildargs={"BASE": libraries},
        network_mode="none",
        use_config_proxy=False,
        forcerm=True,
        decode=True,
    )
    _raise_errors(events)


def _raise_errors(events: Iterable[dict[str, Any]]) -> None:
    """Raise SandboxFault at the first error in the build's `events`.

    Docker API 1.48 deprecates `error` in favour of `errorDetail`.
    """
    build_output = ""
    for event in events:
        if error_detail := event.get("errorDetail") or event.get("error"):
            if isinstance(error_detail, dict):
                error_detail = error_detail.get("message") or event.get("error") or str(error_detail)
            raise SandboxFault(f"{_BUILD_ERROR}.\n{build_output[-600:]}{error_detail[-300:]}")
        build_output += event.get("stream", "")


def _has_image(api: docker.APIClient, image: str) -> bool:
    try:
        return bool(api.inspect_image(image))
    except docker.errors.NotFound:
        return False


def _compute_tag(prefix: str, inputs: bytes) -> str:
    return f"{REPOSITORY}:{prefix}{hashlib.sha256(inputs).hexdigest()[:16]}"


@cache
def _read_installer() -> str:
    return Path(__file__).with_name("install.py").read_text(encoding="utf-8")


@cache
def _create_build_context() -> bytes:
    """Return this package as a tar archive, which is byte-identical from a checkout and from a wheel."""
    package = Path(__file__).resolve().parents[1]
    names = (path.relative_to(package.parent).as_posix() for path in package.rglob("*.py"))
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in sorted([_DOCKERFILE, *names]):
            data = (package.parent / name).read_text(encoding="utf-8").encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return archive.getvalue()
