"""One restricted container, and the byte stream to its agent."""

from __future__ import annotations

import contextlib
import json
import os
import platform
import struct
from typing import Any

import docker
import psutil
from docker.errors import DockerException

from ..environment import BLAS_SETTINGS
from ..protocol.job import Limits, SandboxFault
from .engine import convert_errors

OWNER_LABEL = "harness-sandbox.owner"
NOBODY = 65534
# For the agent and its fork servers. The run's limit is enforced inside; the container's limit is a fallback.
_OVERHEAD_BYTES = 2 * 2**30
_STREAM_HEADER = struct.Struct(">B3xI")
_STDOUT = 1
_INACCESSIBLE_MOUNT = "ro,mode=0"  # where Podman would give even a read-only container writable directories


def build_restrictions(limits: Limits) -> dict[str, Any]:
    memory_bytes = limits.memory_bytes + limits.disk_bytes + _OVERHEAD_BYTES
    scratch_options = f"size={limits.disk_bytes},mode=1777,noexec,nosuid,nodev"  # Podman refuses uid, gid and nr_inodes
    return {
        "network_mode": "none",
        "ipc_mode": "none",  # no /dev/shm
        "read_only": True,
        "tmpfs": {"/tmp": scratch_options, "/run": _INACCESSIBLE_MOUNT, "/var/tmp": _INACCESSIBLE_MOUNT},
        "devices": ["/dev/null:/dev/zero"],  # mapping the real one gives memory that no rlimit counts
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "mem_limit": memory_bytes,
        "memswap_limit": memory_bytes,
        "pids_limit": 512,
    }


class Container:
    """A container that exits, and is removed by the engine, when its owner dies and its standard input closes."""

    def __init__(self, api: docker.APIClient, image: str, limits: Limits, core: int | None) -> None:
        self._buffer = bytearray()
        self._stderr_tail = b""
        with contextlib.ExitStack() as stack, convert_errors("The sandbox container could not start"):
            self.id = api.create_container(
                image,
                [json.dumps({"site": [], "core": core})],
                hostname="sandbox",
                user=f"{NOBODY}:{NOBODY}",
                stdin_open=True,
                environment={name: os.environ[name] for name in BLAS_SETTINGS if name in os.environ},
                use_config_proxy=False,  # otherwise the SDK adds proxy addresses, including passwords
                labels={OWNER_LABEL: _get_process_identity(os.getpid())},
                host_config=api.create_host_config(
                    auto_remove=True, init=False, log_config={"type": "none"}, **build_restrictions(limits)
                ),
            )["Id"]
            stack.callback(remove_container, api, self.id)
            stream = api.attach_socket(self.id, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1))
            # The SDK wraps a Unix or TCP socket, but not a Windows pipe, TLS socket or SSH channel.
            self._socket = getattr(stream, "_sock", stream)
            stack.callback(self._socket.close)
            stack.callback(stream._response.close)
            api.start(self.id)
            self._resources = stack.pop_all()

    def set_timeout(self, timeout_s: float | None) -> None:
        self._socket.settimeout(timeout_s)

    def send_bytes(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        except Exception as error:  # each transport has its own types
            raise self._create_error() from error

    def receive_bytes(self) -> bytes:
        """Return the next chunk of the agent's standard output, which the engine interleaves with standard error."""
        while True:
            stream, size = _STREAM_HEADER.unpack(self._read_exactly(_STREAM_HEADER.size))
            data = self._read_exactly(size)
            if stream == _STDOUT:
                return data
            self._stderr_tail = (self._stderr_tail + data)[-1000:]

    def close(self) -> None:
        self._resources.close()

    def _read_exactly(self, size: int) -> bytes:
        while len(self._buffer) < size:
            try:
                data = self._socket.recv(2**16)
            except Exception as error:
                raise self._create_error() from error
            if not data:
                raise self._create_error()
            self._buffer += data
        chunk = bytes(self._buffer[:size])
        del self._buffer[:size]
        return chunk

    def _create_error(self) -> SandboxFault:
        final_output = self._stderr_tail.decode(errors="replace").strip().splitlines()[-1:]
        return SandboxFault(": ".join(["The sandbox container died or stopped responding", *final_output]))


def remove_stale_containers(api: docker.APIClient) -> None:
    """Remove, through the Docker client `api`, containers whose owner process exited before starting them."""
    with convert_errors("Docker could not list its containers"):
        for container in api.containers(all=True, filters={"label": OWNER_LABEL}):
            owner = container["Labels"][OWNER_LABEL]
            hostname, pid, _ = owner.rsplit(" ", 2)
            # A running container exits with its owner's connection, and that owner may be in another pid namespace.
            if (
                container["State"] != "running"
                and hostname == platform.node()
                and _get_process_identity(int(pid)) != owner
            ):
                remove_container(api, container["Id"])


def _get_process_identity(pid: int) -> str | None:
    try:
        return f"{platform.node()} {pid} {psutil.Process(pid).create_time():.0f}"
    except psutil.Error:
        return None


def remove_container(api: docker.APIClient, container: str) -> None:
    with contextlib.suppress(
        DockerException, OSError
    ):  # the container is removed or being removed, or the engine has stopped
        api.remove_container(container, force=True)
