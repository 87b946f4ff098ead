"""Wrappers for the system calls that some or all Python versions and builds do not expose."""

from __future__ import annotations

import ctypes
import os
import struct

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38
_CAPABILITY_VERSION_3 = 0x20080522
_MNT_DETACH = 2

_libc = ctypes.CDLL(None, use_errno=True)
_prctl, _syscall, _capset, _ptrace = _libc.prctl, _libc.syscall, _libc.capset, _libc.ptrace


def prctl(option: int, value: int, data: bytes | None = None) -> None:
    _check_result(_prctl(option, ctypes.c_ulong(value), data, None, None))


def syscall(number: int, *arguments: int | bytes | None) -> int:
    return _check_result(_syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments))))


def ptrace(request: int, pid: int = 0, data: int = 0) -> None:
    _check_result(_ptrace(request, pid, None, ctypes.c_void_p(data)))


def unshare(flags: int) -> None:
    _check_result(_libc.unshare(flags))


def mount(source: str, target: str, flags: int, kind: bytes | None = None, options: bytes | None = None) -> None:
    _check_result(_libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), options), target)


def detach_mount(target: str) -> None:
    _check_result(_libc.umount2(os.fsencode(target), _MNT_DETACH), target)


def drop_capabilities() -> None:
    _check_result(_capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24)))


def _check_result(result: int, *path: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), *path)
    return result
