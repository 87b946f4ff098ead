"""In-memory import of a program's modules, and tracebacks restricted to their frames."""

from __future__ import annotations

import importlib
import io
import linecache
import marshal
import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from ..protocol.bundle import is_user_file
from ..protocol.wire import MAX_ERROR_CHARS, MAX_TRACEBACK_CHARS

_SINGLE_MODULE_NAME = "candidate"


def is_program_frame(frame: FrameType) -> bool:
    """Return True if `frame` runs the program's code, and False for a library's."""
    return isinstance(frame.f_globals.get("__loader__"), Modules)


class Modules:
    """A finder and loader over `name -> (filename, source, marshalled code, is a package)`."""

    def __init__(self, modules: Mapping[str, tuple[str, str, bytes, bool]], entry: str) -> None:
        entry_filename = modules[entry][0]
        self.is_package = "/" in entry_filename
        self.user_sources = {
            filename: source for filename, source, _, _ in modules.values() if is_user_file(filename, entry_filename)
        }
        # A single file gets a fixed module name, since its name may be `__main__` or that of a library it imports.
        self._modules, self._entry = (
            (modules, entry) if len(modules) > 1 else ({_SINGLE_MODULE_NAME: modules[entry]}, _SINGLE_MODULE_NAME)
        )
        self._filenames = {module[0] for module in modules.values()}

    def load_entry(self) -> ModuleType:
        sys.meta_path.insert(0, self)
        return importlib.import_module(self._entry)

    def write_sources(self) -> None:
        """Write the sources to the working directory, for tools that require a function's file to exist."""
        for filename, source, _, _ in self._modules.values():
            os.makedirs(os.path.dirname(filename) or ".", exist_ok=True)
            with open(filename, "w", encoding="utf-8", newline="") as file:
                file.write(source)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        filename, _, _, is_package = self._modules[name]
        spec = ModuleSpec(name, self, origin=filename, is_package=is_package)  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        filename, source, code, _ = self._modules[module.__name__]
        linecache.cache[filename] = (len(source), None, io.StringIO(source, newline=None).readlines(), filename)
        exec(marshal.loads(code), vars(module))

    def describe_error(self, error: BaseException, hint: str) -> dict[str, Any]:
        report = traceback.TracebackException.from_exception(error, lookup_lines=False)
        pending = [report]
        while pending:
            exception = pending.pop()
            exception.stack = self._filter_program_frames(exception.stack)
            pending += filter(None, [exception.__cause__, exception.__context__, *(exception.exceptions or ())])
        summary = f"{type(error).__name__}: {report}".removesuffix(": ")
        return self._build_error_fields(summary, hint, report.stack, "".join(report.format()))

    def describe_current_stack(self, message: str, hint: str) -> dict[str, Any]:
        stack = self._filter_program_frames(traceback.extract_stack())
        return self._build_error_fields(
            message, hint, stack, "".join(["Traceback (most recent call last):\n", *stack.format(), message])
        )

    def _filter_program_frames(self, stack: traceback.StackSummary) -> traceback.StackSummary:
        return traceback.StackSummary.from_list([frame for frame in stack if frame.filename in self._filenames])

    def _build_error_fields(self, error: str, hint: str, stack: traceback.StackSummary, text: str) -> dict[str, Any]:
        lines = [frame.lineno for frame in stack if frame.filename in self.user_sources]
        if len(text) > MAX_TRACEBACK_CHARS:  # the middle is deep recursion or a huge message
            text = f"{text[: MAX_TRACEBACK_CHARS // 2]}\n  ...\n{text[-MAX_TRACEBACK_CHARS // 3 :]}"
        if hint:
            error = f"{error[: MAX_ERROR_CHARS // 2].rstrip('.')}. {hint}"
        return {
            "error": _replace_surrogates(error[:MAX_ERROR_CHARS]),
            "line": lines[-1] if lines else None,
            "traceback": _replace_surrogates(text),
        }


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()
