"""Tests that, for any bytes that a run sends, the decoder returns validated values or raises WireError."""

import contextlib
import json
import math
import struct

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sandbox import Job, Optimise
from sandbox.docker import relay
from sandbox.protocol import wire
from sandbox.protocol.wire import Kind

DIM = 3
JOB = Job(None, Optimise(9, (0,) * DIM, (1,) * DIM, 1), 0, None, offers_model=True)
quick_settings = settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
text = st.text(st.characters(codec=None, exclude_categories=()), max_size=8) | st.just("\ud800")
arbitrary_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=4,
)


def make_json_strategy(**fields):
    """Return a strategy for encoded JSON objects that match `fields` except in at most one field."""
    valid_objects = st.fixed_dictionaries(fields)
    invalid_objects = st.builds(
        lambda value, key, other: value | {key: other},
        valid_objects,
        st.sampled_from([*fields, "wall_s"]),
        arbitrary_json,
    )
    return (valid_objects | invalid_objects).map(lambda value: json.dumps(value).encode())


message = st.fixed_dictionaries({"role": text, "content": text})
ask_payloads = make_json_strategy(
    messages=st.lists(message, max_size=2), schema=st.none() | st.dictionaries(text, arbitrary_json, max_size=2)
)
note_payloads = make_json_strategy(a=st.floats(), b=st.floats())
end_payloads = make_json_strategy(
    status=st.sampled_from(["ok", "error", "timeout"]), error=text, line=st.integers(), traceback=text
)
points = st.binary(min_size=8 * DIM, max_size=8 * DIM) | st.just(b"\xff" * 8 * DIM)
frames = st.one_of(
    st.builds(wire.encode_frame, st.just(kind), payloads | st.binary(max_size=30))
    for kind, payloads in {
        Kind.POINTS: points,
        Kind.ASK: ask_payloads,
        Kind.NOTE: note_payloads,
        Kind.END: end_payloads,
    }.items()
)
streams = st.lists(frames | st.binary(max_size=12), max_size=4).map(b"".join)


class StrictHost:
    def evaluate(self, points, raw):
        assert points.shape[1:] == (DIM,) and not points.flags.writeable and all(map(math.isfinite, points.flat))
        return [[0.0]] * len(points)

    def call_model(self, messages, schema):
        assert messages and all(m.keys() == {"role", "content"} for m in messages)
        assert schema is None or isinstance(schema, dict)
        json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
        return "".join(m["role"] + m["content"] for m in messages).encode().decode()

    def record_notes(self, values):
        assert all(name.encode() is not None and math.isfinite(value) for name, value in values.items())


def decode_stream(stream, chunk_size):
    decoder, decoded_frames = wire.Decoder(wire.get_run_limits(JOB)), []
    try:
        for start in range(0, len(stream), chunk_size):
            if first_frame := decoder.pop_frame(stream[start : start + chunk_size]):
                decoded_frames.append(first_frame)
                decoded_frames += iter(decoder.pop_frame, None)
    except wire.WireError:
        decoded_frames.append("refused")
    return decoded_frames


@quick_settings
@given(streams, st.integers(1, 40))
def test_frames_do_not_depend_on_how_the_stream_is_split(stream, chunk_size):
    assert decode_stream(stream, chunk_size) == decode_stream(stream, len(stream) + 1)


@quick_settings
@given(st.lists(st.tuples(st.sampled_from([Kind.ASK, Kind.END]), st.binary(max_size=50))), st.integers(1, 40))
def test_frames_round_trip(messages, chunk_size):
    assert decode_stream(b"".join(wire.encode_frame(*message) for message in messages), chunk_size) == messages


@settings(quick_settings, max_examples=400)
@given(frames)
def test_payloads_are_validated_or_rejected(data):
    kind, payload = data[0], data[wire.HEADER.size :]
    with contextlib.suppress(wire.WireError):
        if kind == Kind.END:
            end = wire.decode_exit_reason(payload)
            assert end.keys() <= {"status", "error", "line", "traceback", "cause"}
            assert end["status"] in ("ok", "error")
            assert b"\n" not in end.get("error", "").encode()
        else:
            wire.serve_request(StrictHost(), DIM, kind, payload)


@quick_settings
@given(
    make_json_strategy(status=st.just("ok"), wall_s=st.floats(), cpu_s=st.just(0), peak_rss_mb=st.just(1), error=text)
    | st.binary()
)
def test_outcome_from_a_container_is_validated_or_rejected(payload):
    with contextlib.suppress(wire.WireError):
        outcome = relay.decode_outcome(payload)
        assert 0 <= outcome.wall_s < math.inf
        assert isinstance(outcome.error, str)


@quick_settings
@given(st.lists(st.floats() | st.sampled_from([1.7e308, -1e304]), max_size=5))
def test_finite_numbers_are_detected_from_their_bytes(numbers):
    assert wire.are_all_finite(struct.pack(f"<{len(numbers)}d", *numbers)) == all(map(math.isfinite, numbers))


def test_oversized_frame_is_refused_from_its_header():
    assert decode_stream(wire.HEADER.pack(Kind.ASK, wire.MAX_ASK_BYTES + 1), 5) == ["refused"]


@pytest.mark.parametrize("schema", ["[" * 10**6, '{"a":' * 100 + "1" + "}" * 100, "9" * 10**5, '{"a":1e999}'])
def test_json_that_would_exhaust_resources_is_rejected(schema):
    with pytest.raises(wire.WireError):
        wire.decode_model_request(b'{"messages":[{"role":"a","content":"b"}],"schema":%s}' % schema.encode())


@settings(quick_settings, max_examples=40)
@given(stream=streams)
def test_a_live_run_can_write_anything(run_algorithm, stream):
    result = run_algorithm(f"os.write(3, {stream!r}); os._exit(0)", offers_model=True)
    assert result.status in ("ok", "error", "invalid")
    assert all(len(point) == DIM and all(map(math.isfinite, point)) for point in result.points)
