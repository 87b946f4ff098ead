"""Tests that values round-trip unchanged, and that any bytes decode to a bounded, supported value or raise."""

import collections
import contextlib
import enum
import fractions
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sandbox.protocol import values

quick_settings = settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
dtypes = st.sampled_from(["?", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8", "c16"]).map(np.dtype)
keys = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4)
leaves = st.one_of(
    keys,
    st.floats(),
    st.complex_numbers(),
    dtypes.flatmap(arrays.from_dtype),
    arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)).map(np.transpose),
    st.lists(st.integers(-(2**63) - 1, 2**63), max_size=3),
    st.lists(st.floats(), max_size=3),
)
supported_values = st.recursive(
    leaves | st.sets(keys | st.tuples(keys), max_size=3) | st.frozensets(keys, max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)


def make_comparison_key(value):
    """Return a key for `value` that is equal for equal types and content, including NaN. Reject unsupported types."""
    kind = type(value)
    if kind in (list, tuple):
        return kind, list(map(make_comparison_key, value))
    if kind in (set, frozenset):
        return kind, sorted(repr(make_comparison_key(member)) for member in value)
    if kind is dict:
        return kind, list(map(make_comparison_key, value.items()))
    if kind is np.ndarray or isinstance(value, np.number | np.bool_):
        assert value.dtype.kind in "biufc"
        return kind, value.dtype, value.shape, value.tobytes()
    assert kind in (type(None), bool, int, float, complex, str)
    return kind, repr(value)


@quick_settings
@given(supported_values)
def test_values_round_trip(value):
    assert make_comparison_key(values.decode_value(values.encode_value(value))) == make_comparison_key(value)


@settings(quick_settings, max_examples=150)
@given(supported_values, st.randoms(use_true_random=True))
def test_corrupt_bytes_give_a_supported_value_or_an_error(value, random):
    encoded = values.encode_value(value)
    for _ in range(40):
        data, offset = bytearray(encoded), random.randrange(len(encoded))
        replacement = random.choice(
            [random.randbytes(1), b"", b"\xff" * 4, bytes(4), random.choice(b"adlteznis").to_bytes()]
        )
        data[offset : offset + random.choice([0, 1, 1, 4, len(data)])] = replacement
        with contextlib.suppress(values.SerialisationError):
            make_comparison_key(values.decode_value(bytes(data)))


@quick_settings
@given(st.lists(st.tuples(st.lists(st.integers(0, 2)), st.dictionaries(st.sampled_from("ab"), st.integers(0, 2)))))
def test_calls_round_trip_whichever_arguments_are_unchanged(calls):
    encoder, decoder = values.CallEncoder(), values.CallDecoder()
    assert [decoder.decode_call(encoder.encode_call(*call)) for call in calls] == calls


def test_an_array_with_the_same_bytes_is_not_the_same_array():
    encoder, decoder, zeros = values.CallEncoder(), values.CallDecoder(), np.zeros(6)
    for array in (zeros, zeros.reshape(2, 3), zeros.view(int), zeros[:3], zeros[:0], zeros[0], zeros[:1].reshape(())):
        assert make_comparison_key(decoder.decode_call(encoder.encode_call([array], {}))[0]) == make_comparison_key(
            [array]
        )


@pytest.mark.parametrize("matrix", [np.ones((100, 100)), np.ones((100, 100)).tolist()])
def test_an_unchanged_argument_is_sent_once(matrix):
    encoder = values.CallEncoder()
    first, second = (len(encoder.encode_call((node, matrix), {})) for node in (1, 2))
    assert first > 80_000 and second < 50


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (collections.namedtuple("Pair", "a b")(1, 2), (1, 2)),
        (collections.Counter("aa"), {"a": 2}),
        (enum.IntEnum("Level", "LOW").LOW, 1),
        (fractions.Fraction(1, 2), 0.5),
        (range(2), [0, 1]),
        (np.str_("a"), "a"),
        (np.arange(2, dtype=">i4"), np.arange(2, dtype="<i4")),
        (np.ones(2, np.longdouble), np.ones(2)),
    ],
)
def test_related_types_are_decoded_as_supported_types(value, expected):
    assert make_comparison_key(values.decode_value(values.encode_value(value))) == make_comparison_key(expected)


def test_a_true_is_always_one():
    assert values.decode_value(values.encode_value(np.array([0, 7], "u1").view(bool))).tobytes() == b"\0\1"


def pack_count(number):
    return struct.pack("<I", number)


MALICIOUS_PAYLOADS = {
    "a long list": b"lm" + pack_count(2**32 - 1),
    "long packed numbers": b"lq" + pack_count(2**19),
    "many lists": b"lm" + pack_count(2**19) + (b"lm" + pack_count(2**19)) * 9,
    "a large dict": b"d" + pack_count(2**31),
    "a large array": b"a\x0b\x02" + pack_count(2**32 - 1) * 2,
    "a large empty array": b"a\x0b\x02" + pack_count(2**32 - 1) + pack_count(0),
    "a long string": b"s" + pack_count(2**32 - 1),
    "a long integer": b"i" + pack_count(10**5) + b"\1" * 10**5,
    "depth": (b"lm" + pack_count(1)) * 10**4 + b"N",
    "one hash": values.encode_value({index * (2**61 - 1) for index in range(100)}),
    "many keys": b"eq" + pack_count(2**16 + 1) + bytes(8 * (2**16 + 1)),
    "a list as a key": b"em" + pack_count(1) + values.encode_value([]),
    "half a character": b"s" + pack_count(3) + b"\xed\xa0\x80",
}


@pytest.mark.parametrize("name", MALICIOUS_PAYLOADS)
def test_resource_exhaustion_payloads_are_rejected_with_bounded_memory(name):
    tracemalloc.start()
    try:
        with pytest.raises(values.SerialisationError):
            values.decode_value(MALICIOUS_PAYLOADS[name])
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()
