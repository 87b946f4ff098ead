"""Aliases for names that NumPy has removed but models still generate. Only the program's code can resolve them."""

from __future__ import annotations

import ast
import ctypes
import dis
import gc
import linecache
import math
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from types import CodeType, FrameType
from typing import Any

import numpy as np

from .modules import is_program_frame


def _asfarray(a: Any, dtype: Any = float) -> np.ndarray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def _in1d(ar1: Any, ar2: Any, *args: Any, **kwargs: Any) -> np.ndarray:
    return np.isin(np.ravel(ar1), ar2, *args, **kwargs)


def _itemset(array: np.ndarray, *args: Any) -> None:
    index = args[0] if len(args) == 2 else args[:-1] or 0
    (array if isinstance(index, tuple) else array.flat)[index] = args[-1]


_NAMES: dict[str, Any] = {
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), math.inf),
    **dict.fromkeys(("NaN", "NAN"), math.nan),
    "NINF": -math.inf,
    "PZERO": 0.0,
    "NZERO": -0.0,
    "math": math,
    "warnings": warnings,
    **{kind.__name__: kind for kind in (int, float, complex, object, str)},
    "float_": np.float64,
    "longfloat": np.longdouble,
    "bool8": np.bool_,
    "int0": np.intp,
    "uint0": np.uintp,
    "complex_": np.complex128,
    "cfloat": np.complex128,
    "singlecomplex": np.complex64,
    "longcomplex": np.clongdouble,
    "clongfloat": np.clongdouble,
    "string_": np.bytes_,
    "unicode_": np.str_,
    "product": np.prod,
    "cumproduct": np.cumprod,
    "alltrue": np.all,
    "sometrue": np.any,
    "round_": np.round,
    "trapz": np.trapezoid,
    "row_stack": np.vstack,
    "mat": np.asmatrix,
    "msort": partial(np.sort, axis=0),
    "asfarray": _asfarray,
    "in1d": _in1d,
    "asscalar": lambda a: a.item(),
    "alen": len,
    **{name: getattr(np.exceptions, name) for name in np.exceptions.__all__ + ["RankWarning"]},  # noqa: RUF005
}
_METHODS: dict[str, Callable[..., Any]] = {"ptp": np.ptp, "itemset": _itemset, "tostring": np.ndarray.tobytes}
_LOOKUP_OPCODES = {dis.opmap.get(name) for name in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")}
_first_use_callbacks: list[Callable[[], object]] = []


def install_aliases() -> None:
    """Add the aliases to NumPy. Call this once, in the fork server."""
    original_getattr = vars(np)["__getattr__"]

    def get_attribute(name: str) -> Any:
        return _NAMES[name] if name in _NAMES and _authorise_alias(sys._getframe(1)) else original_getattr(name)

    vars(np)["__getattr__"] = get_attribute
    # A built-in type rejects new attributes, but the dict behind its read-only proxy accepts them.
    (attributes,) = gc.get_referents(vars(np.ndarray))
    attributes.update({name: _Method(name) for name in _METHODS if not hasattr(np.empty(0), name)})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(np.ndarray))


def register_first_use_callback(callback: Callable[[], object]) -> None:
    _first_use_callbacks.append(callback)


class _Method:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, array: np.ndarray | None, owner: type) -> Any:
        if not _authorise_alias(sys._getframe(1)):
            raise AttributeError(f"'numpy.ndarray' object has no attribute {self._name!r}")
        return _METHODS[self._name] if array is None else partial(_METHODS[self._name], array)


def _authorise_alias(frame: FrameType) -> bool:
    if not is_program_frame(frame) or _is_feature_test(frame.f_code, frame.f_lasti, frame.f_lineno):
        return False
    while _first_use_callbacks:
        _first_use_callbacks.pop()()
    return True


@cache
def _is_feature_test(code: CodeType, offset: int, line: int) -> bool:
    """Return True if the lookup at `offset` in `code` uses `hasattr`, or has a handler for a missing name.

    Such code works with any NumPy version and needs no alias.
    """
    while code.co_code[offset] == dis.opmap["CACHE"]:
        offset -= 2
    if code.co_code[offset] not in _LOOKUP_OPCODES:
        return True
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    return any(
        node.body[0].lineno <= line <= (node.body[-1].end_lineno or 0)
        and len(node.body) == 1
        and any(
            name in ast.dump(handler.type)
            for handler in node.handlers
            if handler.type
            for name in ("'AttributeError'", "'ImportError'")
        )
        for node in ast.walk(tree)
        if isinstance(node, ast.Try)
    )
