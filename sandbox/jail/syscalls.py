"""The seccomp allow-list. Any system call that is not listed fails with EPERM."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import functools
import mmap
import os
import struct
import tempfile
import termios
from collections.abc import Iterator

import pyseccomp
from pyseccomp import EQ, MASKED_EQ, Arg

from .kernel import PR_SET_SECCOMP, prctl
from .signals import SELF_SIGNALS

_ALWAYS_ALLOWED = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek close dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir unlink unlinkat rmdir rename renameat ftruncate fsync fdatasync flock
    brk munmap mremap mprotect madvise msync mincore membarrier get_mempolicy fadvise64
    futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity sched_getparam
    sched_getscheduler sched_get_priority_max sched_get_priority_min getcpu getpriority
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
    alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    recvfrom getsockname getsockopt shutdown
    getpid gettid getppid getuid geteuid getgid getegid getresuid getresgid getgroups getpgrp
    getrlimit getrusage sysinfo uname getrandom wait4 exit exit_group
"""
# The C library falls back to older calls, whose arguments a filter can see, only on ENOSYS.
_ENOSYS_CALLS = ("clone3", "openat2", "close_range")
_PID_PLACEHOLDER = 0x7EADBEEF  # placeholder for the run's pid in the compiled filter
_THREAD = 0x100 | 0x200 | 0x400 | 0x800 | 0x10000  # CLONE_VM, _FS, _FILES, _SIGHAND, _THREAD
_NAMESPACES = 0x7E020000
_AF_UNIX, _SOCK_STREAM, _PR_SET_NAME, _PR_GET_NAME = 1, 1, 15, 16

Rule = tuple[str, tuple[Arg, ...]]


def generate_rules() -> Iterator[Rule]:
    for name in _ALWAYS_ALLOWED.split():
        yield name, ()
    # Threads but no processes, so that the limits on one process are limits on the whole run.
    yield "clone", (Arg(0, MASKED_EQ, _THREAD | _NAMESPACES, _THREAD),)
    for number in (0, *SELF_SIGNALS):
        yield "kill", (Arg(0, EQ, _PID_PLACEHOLDER), Arg(1, EQ, number))
        yield "tgkill", (Arg(0, EQ, _PID_PLACEHOLDER), Arg(2, EQ, number))
    yield "prlimit64", (Arg(0, EQ, 0), Arg(2, EQ, 0))
    for option in (_PR_SET_NAME, _PR_GET_NAME):
        yield "prctl", (Arg(0, EQ, option),)
    # asyncio needs a connected pair. A datagram pair could still address other sockets.
    yield "socketpair", (Arg(0, EQ, _AF_UNIX), Arg(1, MASKED_EQ, 0xF, _SOCK_STREAM))
    yield "sendto", (Arg(4, EQ, 0),)
    # Shared anonymous memory outlives its mapping, and so escapes the address-space limit.
    yield "mmap", (Arg(3, MASKED_EQ, mmap.MAP_SHARED, 0),)
    yield "mmap", (Arg(3, MASKED_EQ, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS, mmap.MAP_SHARED),)
    # Landlock before ABI 3 lets a read-only open truncate, and O_TMPFILE would hide a file from the disk audit.
    flag_mask = os.O_ACCMODE | os.O_TRUNC | (os.O_TMPFILE & ~os.O_DIRECTORY)
    for flags in (os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC):
        yield "open", (Arg(1, MASKED_EQ, flag_mask, flags),)
        yield "openat", (Arg(2, MASKED_EQ, flag_mask, flags),)
    # Directories stay accessible to their owner, who must audit and delete them.
    yield "mkdir", (Arg(1, MASKED_EQ, 0o700, 0o700),)
    yield "mkdirat", (Arg(2, MASKED_EQ, 0o700, 0o700),)
    yield "umask", (Arg(0, MASKED_EQ, 0o700, 0),)
    yield "renameat2", (Arg(4, EQ, 0),)
    # Not F_SETOWN, which signals another process, nor F_SETPIPE_SZ or F_SETLEASE.
    for name in ("DUPFD", "DUPFD_CLOEXEC", "GETFD", "SETFD", "GETFL", "SETFL", "GETLK", "SETLK", "SETLKW"):
        yield "fcntl", (Arg(1, EQ, getattr(fcntl, f"F_{name}")),)
    for name in ("TCGETS", "TIOCGWINSZ", "FIONREAD", "FIONBIO", "FIOCLEX", "FIONCLEX"):
        yield "ioctl", (Arg(1, EQ, getattr(termios, name)),)


@functools.cache
def compile_filter() -> bytes:
    syscall_filter = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
    # The same filter as a binary tree, which the kernel loads three times as fast. libseccomp has it from 2.5.
    with contextlib.suppress(OSError):
        syscall_filter.set_attr(pyseccomp.Attr.CTL_OPTIMIZE, 2)
    actions = [(pyseccomp.ALLOW, *rule) for rule in generate_rules()]
    actions += [(pyseccomp.ERRNO(errno.ENOSYS), name, ()) for name in _ENOSYS_CALLS]
    for action, name, conditions in actions:
        number = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name)
        if number >= 0:  # not every architecture has every call
            syscall_filter.add_rule(action, number, *conditions)
    with tempfile.TemporaryFile() as file:
        syscall_filter.export_bpf(file)
        file.seek(0)
        return file.read()


def apply_filter(compiled: bytes) -> None:
    program = compiled.replace(struct.pack("I", _PID_PLACEHOLDER), struct.pack("I", os.getpid()))
    address = ctypes.cast(program, ctypes.c_void_p).value  # type: ignore[arg-type]
    prctl(PR_SET_SECCOMP, 2, struct.pack("HP", len(program) // 8, address))
