"""Hyperparameter values, and their JSON form. Tags represent what JSON lacks: tuples, and keys that are not strings."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

_TUPLE_TAG, _DICT_TAG = "__tuple__", "__dict__"


def encode_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return `params` as JSON values. A value that JSON can represent is unchanged, and so is its hash."""
    return {name: _encode_value(value) for name, value in params.items()}


def decode_params(encoded: Mapping[str, Any]) -> dict[str, Any]:
    """Return the hyperparameters in `encoded`, a result of `encode_params`.

    Raise TypeError or ValueError if a tag's content is malformed.
    """
    return {name: _decode_value(value) for name, value in encoded.items()}


def normalise_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `params` in built-in types, with tags decoded and NumPy values converted.

    Raises TypeError or ValueError for any other type, and for a number that is not finite.
    """
    return decode_params(json.loads(json.dumps(encode_params(params), allow_nan=False)))


def format_param(value: Any) -> str:
    """Return `value` as JSON if that preserves it, and otherwise as a Python literal."""
    return json.dumps(value) if _encode_value(value) == value else repr(value)


def _encode_value(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, tuple):
        return {_TUPLE_TAG: _encode_value(list(value))}
    if isinstance(value, list):
        return [_encode_value(item) for item in value]
    if not isinstance(value, dict):
        return value
    if all(isinstance(key, str) for key in value):
        return encode_params(value)
    return {_DICT_TAG: [_encode_value(list(pair)) for pair in value.items()]}


def _decode_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode_value(item) for item in value]
    if not isinstance(value, dict):
        return value
    for tag, container_type in ((_TUPLE_TAG, tuple), (_DICT_TAG, dict)):
        if value.keys() == {tag}:
            if not isinstance(value[tag], list):
                raise TypeError(f"{tag} must hold a list, not {value[tag]!r:.60}")
            return container_type(_decode_value(value[tag]))
    return decode_params(value)
