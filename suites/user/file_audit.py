"""Auditing of the files and programs that a problem uses, and locking before it writes to a shared file."""

from __future__ import annotations

import getpass
import inspect
import os
import re
import sys
import tempfile
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..tasks import Sharing
from .files import (
    CLOCK_TICK_S,
    find_command_paths,
    find_transitive_dependencies,
    get_user_modules,
    has_changed_since,
    is_user_path,
)
from .workspace import OUTPUT_DIRECTORY_NAME, Workspace, is_working_directory, list_entries

_LOCK_FILENAME = ".harness-lock"
_MAX_SCANNED_ENTRIES = 20_000


class FileAuditor:
    """An audit hook for Python's file and process calls. Only `build_report` detects writes by other code."""

    def __init__(
        self,
        problem_directory: Path,
        sharing: Sharing,
        workspace: Workspace,
        notify_waiting: Callable[[bool], None],
        checking: bool,
    ) -> None:
        self._problem_directory, self._sharing, self._workspace, self._notify_waiting = (
            problem_directory,
            sharing,
            workspace,
            notify_waiting,
        )
        self._origin, self._pid, self._since_ns = Path.cwd(), os.getpid(), 0
        self._checking = checking  # only then is there a report
        self._read_paths: set[str] = set()
        self._written_paths: set[str] = set()
        self._outputs: set[str] = set()  # the written paths, except those only opened for update
        self._logs: set[str] = set()  # append-only files, which concurrent runs can share
        self._command_paths: set[str] = set()  # the paths that programs were started with
        self._new_paths: set[str] = set()  # read or named in a command since the last `pop_new_inputs`
        self._temporary_paths: set[str] = set()
        # The temporary paths to delete if the process is killed, and whether each outlives the present evaluation.
        self._paths_to_delete: dict[str, bool] = {}
        self._shared_path = ""  # the first file written outside the run's own copy
        self._started_program = self._holds_lock_until_exit = self._active = False
        self._file_lock: Any = None
        self._mutex, self._handler_state = threading.Lock(), threading.local()
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._handle_open,
            "os.rename": lambda source, target, *_: self._handle_write(target),
            "os.remove": lambda path, directory: self._handle_write(path) if directory == -1 else None,
            "shutil.rmtree": lambda path, *_: self._handle_write(path),
            "tempfile.mkdtemp": self._handle_temporary_path,
            "subprocess.Popen": lambda program, arguments, directory, _: self._handle_program_start(
                arguments, directory
            ),
            "os.posix_spawn": lambda program, arguments, _: self._handle_program_start(arguments),
            "os.system": self._handle_program_start,
            "os.fork": lambda: self._handle_program_start([]),
            "sqlite3.connect": lambda name: self._handle_read(re.sub(r"^file:|\?.*", "", os.fsdecode(name))),
            "ctypes.dlopen": lambda name: self._handle_open(name, None, os.O_RDONLY),
        }
        sys.addaudithook(self._handle_audit_event)

    def __enter__(self) -> None:
        """Start auditing the loading of the target, or one evaluation."""
        if self._sharing == "turns":
            self._acquire_lock()
        self._active = True

    def __exit__(self, *exception_info: object) -> None:
        self._active = False
        remaining = {path: True for path, is_owned in self._paths_to_delete.items() if is_owned and os.path.isdir(path)}
        if remaining != self._paths_to_delete:
            self._paths_to_delete = remaining
            self._workspace.set_paths_to_delete(list(remaining))
        # A file written while loading may be read in any evaluation, so no other run may load until this one ends.
        self._holds_lock_until_exit |= bool(self._shared_path) and not self._since_ns
        if self._file_lock and not self._holds_lock_until_exit:
            self._file_lock.release()
            self._file_lock = None

    def start_evaluation_phase(self, label: str) -> None:
        self._origin, self._shared_path, self._started_program = Path.cwd(), "", False
        if self._sharing in ("copied", "free"):
            os.chdir(copy := self._workspace.create_copy(self._origin, label))
            os.environ["PWD"] = str(copy)
        time.sleep(CLOCK_TICK_S if self._checking else 0)
        self._since_ns = time.time_ns() - int(CLOCK_TICK_S / 2 * 1e9)

    def pop_new_inputs(self) -> list[str]:
        """Return the original paths of the user's files first read, or named in a command, since the last call."""
        if not self._new_paths:
            return []
        paths, self._new_paths = self._new_paths, set()
        workspace = self._workspace
        files = [path for path in paths if os.path.isfile(path) and not self._is_temporary(path)]
        return [
            workspace.get_original_path(path) for path in files if is_user_path(path) and not workspace.is_written(path)
        ]

    def build_report(self) -> dict[str, Any]:
        """Return the input files and the kinds of write that the evaluations so far have revealed."""
        get_original_path = self._workspace.get_original_path
        workspace_outputs = set(self._workspace.iterate_written_files())
        changed_paths = set(self._find_changed_shared_paths())
        shared_paths = sorted(changed_paths - (self._logs - self._read_paths) - _find_stderr_paths(changed_paths))
        outputs = set(map(get_original_path, self._outputs | self._logs | workspace_outputs | changed_paths))
        used_paths = {*map(get_original_path, self._read_paths | self._command_paths), *get_user_modules().values()}
        inputs = find_transitive_dependencies(
            {path for path in used_paths if not self._is_temporary(path)}, [self._problem_directory, self._origin]
        )
        working_files = workspace_outputs - (self._logs - self._read_paths)
        return {
            "files": sorted(path for path in inputs if os.path.realpath(path) not in outputs),
            "shared": self._shared_path or next(iter(shared_paths), ""),
            "needs_copy": bool(working_files)
            or self._started_program
            or any(map(self._workspace.contains_path, self._written_paths)),
            "has_outputs": bool(workspace_outputs - self._logs),
            "overwrote": any(
                os.path.exists(get_original_path(path))
                for path in working_files | self._written_paths
                if self._workspace.contains_path(path)
            ),
        }

    def _handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._handlers and self._active and os.getpid() == self._pid and not vars(self._handler_state):
            self._handler_state.handling = True  # a handler opens files of its own
            try:
                self._handlers[event](*arguments)
            finally:
                del self._handler_state.handling

    def _handle_open(self, name: Any, mode: Any, flags: int) -> None:
        if name is None or isinstance(name, int):
            return
        if not flags & (os.O_WRONLY | os.O_RDWR):
            self._handle_read(name)
        elif flags & os.O_RDWR and not flags & (os.O_CREAT | os.O_TRUNC):  # "r+", which may only read
            self._handle_read(name)
            self._handle_write(name, is_certain=False)
        elif flags & os.O_APPEND and not flags & os.O_RDWR:
            if (path := os.path.realpath(os.fsdecode(name))) not in self._written_paths and path not in self._logs:
                self._logs.add(path)
                if self._workspace.contains_path(path):
                    self._workspace.mark_log(path, True)
        elif any(frame.f_globals is vars(tempfile) for frame, _ in traceback.walk_stack(inspect.currentframe())):
            if not os.path.isdir(name):  # tempfile also opens the directory in which it creates a file
                self._handle_temporary_path(name)
        else:
            self._handle_write(name)

    def _handle_read(self, name: Any) -> None:
        if (path := os.path.abspath(os.fsdecode(name))) not in self._read_paths:
            self._read_paths.add(path)
            self._new_paths.add(path)

    def _handle_write(self, name: Any, is_certain: bool = True) -> None:
        path = os.path.realpath(os.fsdecode(name))
        if self._is_temporary(path) or not is_user_path(path):
            return
        self._written_paths.add(path)
        if is_certain:
            self._outputs.add(path)
        if not self._workspace.contains_path(path):
            self._shared_path = self._shared_path or path
            self._acquire_lock()
            self._workspace.link_to_original(path)
        elif path in self._logs:
            self._workspace.mark_log(path, False)
        self._logs.discard(path)

    def _handle_temporary_path(self, name: Any) -> None:
        self._temporary_paths.add(path := os.path.realpath(os.fsdecode(name)))
        if not os.path.lexists(path):  # the event precedes the attempt to create it
            self._paths_to_delete[path] = _is_creating_temporary_directory()
            self._workspace.set_paths_to_delete(list(self._paths_to_delete))

    def _handle_program_start(self, arguments: Any, directory: Any = None) -> None:
        self._started_program = True
        paths = find_command_paths(arguments, os.fsdecode(directory or ""))
        self._new_paths |= paths - self._command_paths
        self._command_paths |= paths
        if self._sharing == "watched" or not self._since_ns:
            self._acquire_lock()

    def _is_temporary(self, path: str) -> bool:
        return bool(self._temporary_paths) and not self._temporary_paths.isdisjoint(
            [path, *map(str, Path(path).parents)]
        )

    def _acquire_lock(self) -> None:
        with self._mutex:
            if self._file_lock or self._sharing == "free":
                return
            # In the problem's directory, the lock also applies across the machines of a cluster.
            lock_path = self._problem_directory / _LOCK_FILENAME
            if not os.access(lock_path if lock_path.exists() else self._problem_directory, os.W_OK):
                lock_path = Path(tempfile.gettempdir(), f"{_LOCK_FILENAME}-{getpass.getuser()}")
            self._notify_waiting(True)
            (file_lock := FileLock(lock_path, thread_local=False)).acquire()
            self._file_lock = file_lock
            self._notify_waiting(False)

    def _find_changed_shared_paths(self) -> Iterator[str]:
        """Yield the changed shared paths among those read or named in a command, and those in nearby directories."""
        referenced_paths = [
            path for path in self._read_paths | self._command_paths if os.path.isfile(path) and is_user_path(path)
        ]
        programs = [path for path in referenced_paths if path in self._command_paths]
        directories = [
            self._origin,
            self._problem_directory,
            *(Path(self._workspace.get_original_path(path)).parent for path in programs),
        ]
        temporary_roots = [tempfile.gettempdir()] if self._started_program else []
        paths = [
            *referenced_paths,
            *(entry.path for root in temporary_roots for entry in list_entries(root) if _is_writable_file(entry)),
        ]
        pending, scanned_count = (
            deque(dict.fromkeys(str(root) for root in directories if not self._is_temporary(str(root)))),
            0,
        )
        while pending and scanned_count < _MAX_SCANNED_ENTRIES:
            scanned_count += len(entries := list_entries(directory := pending.popleft()))
            pending += [entry.path for entry in entries if is_working_directory(entry)]
            paths += [entry.path for entry in entries if not entry.is_dir()]
            # A file that was created and deleted changes only its directory's timestamp. New files are listed directly.
            if self._started_program and directory != tempfile.gettempdir() and self._has_changed(directory):
                has_changed_entry = any(
                    self._has_changed(entry.path) for entry in entries if entry.name != OUTPUT_DIRECTORY_NAME
                )
                paths += (
                    []
                    if has_changed_entry or any(root.startswith(directory) for root in self._temporary_paths)
                    else [directory]
                )
        for path in map(os.path.realpath, filter(self._has_changed, paths)):
            if not (
                self._workspace.contains_path(path) or self._is_temporary(path) or _LOCK_FILENAME in path
            ) and is_user_path(path):
                yield path

    def _has_changed(self, path: str) -> bool:
        return has_changed_since(path, self._since_ns)


def _is_creating_temporary_directory() -> bool:
    """Return True inside the constructor of a `TemporaryDirectory` that will delete itself."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    constructor = tempfile.TemporaryDirectory.__init__.__code__
    return any(frame.f_code is constructor and frame.f_locals.get("delete", True) for frame in frames)


def _find_stderr_paths(paths: set[str]) -> set[str]:
    """Return the `paths` to which standard error, and so the problem's printed output, is redirected."""
    return {path for path in paths if os.path.exists(path) and os.path.samestat(os.stat(path), os.fstat(2))}


def _is_writable_file(entry: os.DirEntry[str]) -> bool:
    return entry.is_file() and os.access(entry, os.W_OK)
