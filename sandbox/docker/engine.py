"""Connection to the Docker engine or Podman's Docker socket, and conversion of its errors to `SandboxFault`."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator

import docker
from docker.credentials import StoreError
from docker.errors import DockerException

from ..protocol.job import SandboxFault


def connect_engine() -> docker.APIClient:
    warnings.filterwarnings("ignore", "docker-credential-.* not installed")  # `convert_errors` reports it
    try:
        return docker.from_env().api
    except DockerException as error:
        if "Permission denied" in str(error):
            raise SandboxFault("permission to access the Docker engine was denied. Join the `docker` group.") from error
        raise SandboxFault("no Docker engine responds. Start Docker, or set DOCKER_HOST to Podman's socket.") from error


@contextlib.contextmanager
def convert_errors(message_prefix: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, StoreError, OSError) as error:
        if helper_error := next((cause for cause in (error, error.__cause__) if isinstance(cause, StoreError)), None):
            raise SandboxFault(
                f"{message_prefix}, because Docker's credential helper failed: {helper_error}. Install or repair it, "
                "or remove its `credsStore` or `credHelpers` entry from ~/.docker/config.json."
            ) from error
        raise SandboxFault(f"{message_prefix}: {getattr(error, 'explanation', None) or error}") from error
