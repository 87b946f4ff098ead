"""The process-wide session, cached between candidates so that its workers and sandboxes are reused."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import sandbox

from ..config.options import Options
from ..engine.session import Session
from ..errors import HarnessFault

_lock = threading.RLock()
_session: Session | None = None
_options: Options | None = None


@contextmanager
def acquire_session(options: Options) -> Iterator[Session]:
    """Yield the cached session for `options`.

    A lock serialises threads, so that no two candidates are timed concurrently.
    """
    global _session, _options
    with _lock:
        try:
            if _session is None or options != _options:
                close_session()
                _session, _options = Session(options), options
                _require_sandbox(_session)
            yield _session
        except BaseException:
            close_session()  # cancels the runs in progress, so that the next candidate gets a new session
            raise


@atexit.register
def close_session() -> None:
    """Close the cached session and stop its workers. The next candidate starts new workers."""
    global _session
    with _lock:
        session, _session = _session, None
        if session:
            session.close()


def _require_sandbox(session: Session) -> None:
    """Raise HarnessFault if `session` has no usable sandbox, before any model tokens are spent on a candidate."""
    if not session.options.cluster:
        try:
            sandbox.choose_backend(session.options.sandbox)
        except sandbox.SandboxFault as error:
            raise HarnessFault(str(error)) from None


def _prepare_fork() -> None:
    _lock.acquire()
    close_session()


# OpenEvolve forks after its first evaluation. Neither an SQLite connection nor the engine's threads survive that.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare_fork, after_in_parent=_lock.release, after_in_child=_lock.release)
