"""Serialisation of built-in and NumPy values, for the arguments and results of a served function.

A value is a tag and its content. Decoding builds only the types listed here, calls nothing that the bytes name, and has
bounded memory and time.
"""

from __future__ import annotations

import math
import numbers
import struct
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

MAX_BYTES = 2**25
MAX_ITEMS = 2**19  # the members of all its containers together; the numbers in an array are not members
MAX_KEYS = 2**16  # items in sets and dicts, where colliding hashes can make each insertion slow
MAX_DEPTH = 32
MAX_INT_BYTES = 512

_NONE, _TRUE, _FALSE, _FLOAT, _COMPLEX, _INT, _TEXT, _ARRAY, _SCALAR, _DICT = b"NTFfcisand"
_CONSTANTS = {None: bytes([_NONE]), True: bytes([_TRUE]), False: bytes([_FALSE])}
_COLLECTIONS = {ord("l"): list, ord("t"): tuple, ord("e"): set, ord("z"): frozenset}
_COLLECTION_TAGS: dict[type, int] = {kind: tag for tag, kind in _COLLECTIONS.items()}
# A collection's members are each a value, or are all ints or all floats and are packed.
_MIXED, _INTS, _FLOATS = b"mqd"
_DTYPES = tuple(map(np.dtype, "? i1 u1 <i2 <u2 <i4 <u4 <i8 <u8 <f2 <f4 <f8 <c8 <c16".split()))  # noqa: SIM905
_DTYPE_CODES = {dtype: code for code, dtype in enumerate(_DTYPES)}
_SIZED = struct.Struct("<BI")
_COLLECTION = struct.Struct("<BBI")
_ONE_FLOAT, _TWO_FLOATS = struct.Struct("<Bd"), struct.Struct("<Bdd")
_ARRAY_HEADERS = tuple(struct.Struct(f"<BBB{ndim}I") for ndim in range(MAX_DEPTH + 1))  # tag, dtype, ndim and shape

_LENGTH = struct.Struct("<I")
_UNCHANGED = _LENGTH.pack(0)
_SUPPORTED_TYPES = "numbers, strings, None, arrays of numbers, and lists, tuples, sets and dicts of them"


class SerialisationError(ValueError):
    """An unsupported value, or bytes that do not encode a value. The message is a noun phrase."""


def encode_value(value: Any, depth: int = 0) -> bytes:
    """Return the encoding of `value`. A subclass is encoded as its base class, and a tensor as an array."""
    kind = type(value)
    if kind is np.ndarray:
        return _encode_array(_ARRAY, value)
    if kind is float:
        return _ONE_FLOAT.pack(_FLOAT, value)
    if kind is int:
        size = value.bit_length() // 8 + 1
        return _SIZED.pack(_INT, size) + value.to_bytes(size, "little", signed=True)
    if value is None or kind is bool:
        return _CONSTANTS[value]
    if isinstance(value, str):
        try:
            text = str.encode(value)
        except UnicodeError:
            raise SerialisationError("a string that is not valid Unicode") from None
        return _SIZED.pack(_TEXT, len(text)) + text
    if isinstance(value, np.generic):
        return _encode_array(_SCALAR, np.asarray(value))
    if kind is complex:
        return _TWO_FLOATS.pack(_COMPLEX, value.real, value.imag)
    if depth >= MAX_DEPTH:
        raise SerialisationError(f"a value nested more than {MAX_DEPTH} levels deep")
    if kind is dict:
        pairs = (encode_value(part, depth + 1) for pair in value.items() for part in pair)
        return _SIZED.pack(_DICT, len(value)) + b"".join(pairs)
    if kind in _COLLECTION_TAGS:
        return _encode_collection(value, depth)
    return encode_value(_convert_to_supported_type(value), depth)


def decode_value(data: bytes | memoryview, trusted: bool = False) -> Any:
    """Return a new, writable value decoded from `data`. The size limits apply unless `trusted`."""
    if len(data) > MAX_BYTES and not trusted:
        raise SerialisationError(f"a value of more than {MAX_BYTES >> 20} MB")
    reader = _Reader(data, trusted)
    try:
        value = reader.read_value(0)
    except SerialisationError:
        raise
    except (struct.error, IndexError, TypeError, ValueError):
        raise SerialisationError(f"{len(data):,} bytes that are not a valid encoding") from None
    if reader.offset != len(data):
        raise SerialisationError(f"{len(data):,} bytes that are not a valid encoding")
    return value


def is_container(data: bytes) -> bool:
    """Return True if `data` encodes a container, the only type that can take longer to decode than to copy."""
    return bool(data) and (data[0] in _COLLECTIONS or data[0] == _DICT)


class CallEncoder:
    """Encoder for the arguments of successive calls. An argument unchanged since the last call is not sent again."""

    def __init__(self) -> None:
        self._previous_arguments: list[bytes] = []

    def encode_call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bytes:
        previous_arguments, current_arguments = self._previous_arguments, []
        parts: list[bytes] = []
        for index, value in enumerate((tuple(kwargs) or None, *args, *kwargs.values())):
            previous_data = previous_arguments[index] if index < len(previous_arguments) else b""
            data = (
                previous_data
                if type(value) is np.ndarray and _is_encoded_as(value, previous_data)
                else encode_value(value)
            )
            parts += (_UNCHANGED,) if data == previous_data else (_LENGTH.pack(len(data)), data)
            current_arguments.append(data)
        self._previous_arguments = current_arguments
        return b"".join(parts)


class CallDecoder:
    """Decoder that caches each argument's bytes, not its value, so that every call gets unmodified copies."""

    def __init__(self) -> None:
        self._previous_arguments: list[memoryview] = []

    def decode_call(self, payload: bytes) -> tuple[list[Any], dict[str, Any]]:
        view, offset = memoryview(payload), 0
        current_arguments: list[memoryview] = []
        while offset < len(payload):
            (size,) = _LENGTH.unpack_from(payload, offset)
            offset += _LENGTH.size + size
            current_arguments.append(
                view[offset - size : offset] if size else self._previous_arguments[len(current_arguments)]
            )
        self._previous_arguments = current_arguments
        args = [_Reader(data, True).read_value(0) for data in current_arguments[1:]]
        if current_arguments[0][0] == _NONE:
            return args, {}
        names = decode_value(current_arguments[0])
        return args[: -len(names)], dict(zip(names, args[-len(names) :], strict=True))


def _encode_array(tag: int, array: np.ndarray) -> bytes:
    code = _DTYPE_CODES.get(array.dtype)
    if code is None:
        if array.dtype.kind not in "iufc":
            raise SerialisationError(f"an array of {array.dtype}, where only {_SUPPORTED_TYPES} can be serialised")
        little_endian_dtype = array.dtype.newbyteorder("<")
        widest_type = complex if array.dtype.kind == "c" else float
        return _encode_array(
            tag, array.astype(little_endian_dtype if little_endian_dtype in _DTYPE_CODES else widest_type)
        )
    try:
        header = _ARRAY_HEADERS[array.ndim].pack(tag, code, array.ndim, *array.shape)
    except (IndexError, struct.error):
        raise SerialisationError(f"an array with the unsupported shape {array.shape}") from None
    return b"".join((header, array if array.flags.c_contiguous else array.tobytes()))  # type: ignore[arg-type]


def _is_encoded_as(array: Any, data: bytes) -> bool:
    """Return True if `data` encodes `array`. Comparing a large array in place is faster than encoding it."""
    if not (
        array.flags.c_contiguous
        and array.dtype in _DTYPE_CODES
        and array.size
        and array.ndim <= MAX_DEPTH
        and data.endswith(array)
    ):
        return False
    header = _ARRAY_HEADERS[array.ndim].pack(_ARRAY, _DTYPE_CODES[array.dtype], array.ndim, *array.shape)
    return data.startswith(header)


def _encode_collection(members: Any, depth: int) -> bytes:
    tag, count, kinds = _COLLECTION_TAGS[type(members)], len(members), set(map(type, members))
    if kinds == {float} or (kinds == {int} and min(members) >= -(2**63) and max(members) < 2**63):
        packing = _FLOATS if float in kinds else _INTS
        return _COLLECTION.pack(tag, packing, count) + struct.pack(f"<{count}{packing:c}", *members)
    parts = [encode_value(member, depth + 1) for member in members]
    if isinstance(members, set | frozenset):
        parts.sort()  # the order of strings in a set differs from process to process
    return _COLLECTION.pack(tag, _MIXED, count) + b"".join(parts)


def _convert_to_supported_type(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if hasattr(value, "detach") and hasattr(value, "numpy"):
        return np.asarray(value.detach().numpy())
    bases = {numbers.Integral: int, numbers.Real: float, Mapping: dict, range: list}
    for base, target_type in (bases | {kind: kind for kind in _COLLECTION_TAGS}).items():
        if isinstance(value, base):
            return target_type(value)
    raise SerialisationError(f"a {type(value).__name__}, where only {_SUPPORTED_TYPES} can be serialised")


class _Reader:
    __slots__ = ("_data", "_item_count", "_key_count", "_trusted", "offset")

    def __init__(self, data: bytes | memoryview, trusted: bool) -> None:
        self._data, self._trusted = data, trusted
        self.offset = self._item_count = self._key_count = 0

    def read_value(self, depth: int) -> Any:
        data, offset = self._data, self.offset
        tag = data[offset]
        if tag in (_ARRAY, _SCALAR):
            return self._read_array()
        if tag in (_INT, _TEXT):
            size = _SIZED.unpack_from(data, offset)[1]
            self.offset = end = offset + _SIZED.size + size
            if tag == _TEXT:
                return str(data[end - size : end], "utf-8")
            if size > MAX_INT_BYTES and not self._trusted:
                raise SerialisationError(f"an integer of more than {8 * MAX_INT_BYTES:,} bits")
            return int.from_bytes(data[end - size : end], "little", signed=True)
        if tag == _FLOAT:
            self.offset += _ONE_FLOAT.size
            return _ONE_FLOAT.unpack_from(data, offset)[1]
        if tag in (_NONE, _TRUE, _FALSE):
            self.offset += 1
            return None if tag == _NONE else tag == _TRUE
        if tag == _COMPLEX:
            self.offset += _TWO_FLOATS.size
            return complex(*_TWO_FLOATS.unpack_from(data, offset)[1:])
        if depth >= MAX_DEPTH:
            raise SerialisationError(f"a value nested more than {MAX_DEPTH} levels deep")
        if tag == _DICT:
            self.offset += _SIZED.size
            count = self._count_items(2 * _SIZED.unpack_from(data, offset)[1])
            parts = [self.read_value(depth + 1) for _ in range(count)]
            return dict(zip(self._check_keys(parts[::2]), parts[1::2], strict=True))
        if tag in _COLLECTIONS:
            return self._read_collection(depth)
        raise ValueError

    def _read_array(self) -> Any:
        data, offset = self._data, self.offset
        header = _ARRAY_HEADERS[data[offset + 2]]
        tag, code, _, *shape = header.unpack_from(data, offset)
        dtype, size = _DTYPES[code], math.prod(shape)
        self.offset = offset + header.size + size * dtype.itemsize
        if self.offset > len(data) or (shape and tag == _SCALAR):
            raise ValueError
        if not size:  # an empty array takes no bytes, but a loop or a sum over it takes time in proportion to its shape
            self._count_items(math.prod(filter(None, shape)))
        view = np.ndarray(shape, dtype, data, offset + header.size)
        array = view.copy() if code else view.view(np.uint8).astype(bool)  # NumPy mishandles a true byte other than 1
        return array if tag == _ARRAY else array[()]

    def _read_collection(self, depth: int) -> Any:
        tag, packing, count = _COLLECTION.unpack_from(self._data, self.offset)
        self.offset += _COLLECTION.size
        self._count_items(count)
        members: Sequence[Any]
        if packing == _MIXED:
            members = [self.read_value(depth + 1) for _ in range(count)]
        elif packing in (_INTS, _FLOATS):
            members = struct.unpack_from(f"<{count}{packing:c}", self._data, self.offset)
            self.offset += 8 * count
        else:
            raise ValueError
        kind = _COLLECTIONS[tag]
        return kind(self._check_keys(members) if kind in (set, frozenset) else members)

    def _count_items(self, item_count: int) -> int:
        self._item_count += item_count
        if self._item_count > (sys.maxsize if self._trusted else MAX_ITEMS):
            raise SerialisationError(f"a value of more than {MAX_ITEMS:,} items (an array may hold more)")
        return item_count

    def _check_keys(self, keys: Sequence[Any]) -> Iterable[Any]:
        if not self._trusted:
            self._key_count += len(keys)
            if self._key_count > MAX_KEYS:
                raise SerialisationError(f"sets and dicts of more than {MAX_KEYS:,} keys")
            if len(keys) > 64 and max(Counter(map(hash, keys)).values()) > 64:
                raise SerialisationError("a set or dict in which more than 64 keys have the same hash")
        return keys
