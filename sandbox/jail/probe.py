"""Self-test of the `native` back end. Its last line on stderr is the reason for a failure."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Mapping
from typing import Any

from ..protocol.job import Limits
from . import landlock

_DOCKER_HINT = "or use --sandbox docker."


def main(settings: Mapping[str, Any]) -> None:
    if importlib.util.find_spec("numpy") is None:
        sys.exit(f"numpy is not in a site-packages directory. Install harness in a virtual environment, {_DOCKER_HINT}")
    try:
        from .confinement import Confinement
    except (ImportError, RuntimeError) as error:
        sys.exit(
            f"seccomp is not usable ({error}). Install libseccomp (libseccomp2 on Debian and Ubuntu), {_DOCKER_HINT}"
        )
    mechanism = "Landlock" if landlock.find_abi_version() else "a mount namespace"
    try:
        Confinement(settings["site"], os.getcwd(), contained=False).confine_process(Limits(None, 2**30), os.getppid())
    except OSError as error:
        if mechanism == "Landlock":
            sys.exit(f"the kernel denies Landlock or seccomp ({error}). Use a standard Linux kernel, {_DOCKER_HINT}")
        sys.exit(
            f"the kernel has no Landlock, and refuses user namespaces or seccomp ({error}). Have an administrator "
            f"add landlock to its lsm= list or allow user namespaces (sysctl user.max_user_namespaces), {_DOCKER_HINT}"
        )
    for guard, attempt in ((mechanism, lambda: os.listdir("/proc/self")), ("seccomp", lambda: os.nice(1))):
        try:
            attempt()
        except PermissionError:
            continue
        sys.exit(f"{guard} was accepted but is not enforced. Use a standard Linux kernel, {_DOCKER_HINT}")
    os._exit(0)
