"""Classification of a signal as caused by the run itself or sent by another process.

Seccomp restricts a run to causing `SELF_SIGNALS`. Any other signal is therefore external, and a run cannot forge one.
For `SELF_SIGNALS`, the kernel reports the sender to the fork server, which traces the run. Where tracing is forbidden,
those signals are attributed to the run.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
from signal import Signals

from . import kernel

_HARMLESS = frozenset({signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH})
_CRASHES = ("ILL", "TRAP", "ABRT", "BUS", "FPE", "SEGV", "SYS", "PIPE", "XCPU", "XFSZ", "ALRM", "VTALRM", "PROF")
SELF_SIGNALS = tuple(Signals[f"SIG{name}"] for name in _CRASHES)
_TRACE_ME, _CONTINUE, _GET_SIGINFO = 0, 7, 0x4202
_PF_SIGNALED = 0x400


class ExternalSignalError(Exception):
    def __init__(self, number: int) -> None:
        hint = "; the machine may be out of memory" if number == signal.SIGKILL else ""
        super().__init__(f"A run got signal {number} ({signal.strsignal(number)}) from outside the sandbox{hint}.")


def install_handlers() -> int:
    """Reset the server's signal handlers. Return a descriptor that becomes readable when a run stops or exits."""
    reader, writer = os.pipe2(os.O_NONBLOCK)
    # The command's parent may have ignored or blocked signals, and Python would raise SIGINT in the algorithm.
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGPIPE, signal.SIGXFSZ}:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    return reader


def enable_tracing() -> None:
    """Let the fork server trace the calling run. Each signal to its main thread is then held until `has_ended`."""
    signal.set_wakeup_fd(-1)
    with contextlib.suppress(OSError):  # tracing is forbidden, or a debugger is already attached
        kernel.ptrace(_TRACE_ME)


def has_ended(pid: int) -> bool:
    """Return True if the run `pid` has exited, without reaping it.

    Deliver its pending signal, if any, or raise `ExternalSignalError` if another process sent that signal.
    """
    change = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WCONTINUED | os.WNOHANG | os.WNOWAIT)
    if change is None:
        return False
    number = change.si_status
    if change.si_code == os.CLD_TRAPPED:
        with contextlib.suppress(ProcessLookupError):  # killed meanwhile
            if number not in _HARMLESS and (number not in SELF_SIGNALS or _has_other_sender(pid)):
                raise ExternalSignalError(number)
            kernel.ptrace(_CONTINUE, pid, number)
        return False
    if change.si_code == os.CLD_EXITED or number in SELF_SIGNALS:
        return True
    raise ExternalSignalError(number)


def is_being_killed(pid: int) -> bool:
    """Return True if the process `pid` is exiting because of a signal.

    A process closes its pipes before its parent can read its exit status, and on a busy machine long before.
    """
    with open(f"/proc/{pid}/stat", "rb") as stat:
        return bool(int(stat.read().rpartition(b")")[2].split()[6]) & _PF_SIGNALED)


def _has_other_sender(pid: int) -> bool:
    info = (ctypes.c_int * 32)()
    kernel.ptrace(_GET_SIGINFO, pid, ctypes.addressof(info))
    code, sender = info[2], info[4]
    return code <= 0 and sender not in (pid, os.getpid())  # a positive code is the kernel's, as for a bad address
