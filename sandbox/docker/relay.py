"""Messages between the host and the agent, in the frame format of `protocol/wire.py`."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass, replace
from typing import Any

from ..protocol.job import Cause, Debug, Job, Limits, Optimise, Outcome, Program, Replica, Serve, Status
from ..protocol.params import decode_params, encode_params
from ..protocol.wire import EVALUATIONS, MAX_END_BYTES, WireError, get_host_limits


class Kind:
    """Frame kinds of the relay. The agent also forwards the run's requests, and receives JOB and REPLY."""

    # To the agent, instead of a reply.
    END_RUN = 16
    REJECT = 17
    # From the agent.
    OUTCOME = 18
    FAULT = 19
    OUTPUT = 20  # of a run that is being debugged; it gets no reply
    READ_LINE = 21


ALREADY_EVALUATED = 64  # added to the kind of a frame whose points the replica has evaluated; it gets no reply
EVALUATED_KINDS = tuple(kind + ALREADY_EVALUATED for kind in EVALUATIONS)


def get_agent_limits(job: Job) -> dict[int, int]:
    limits = get_host_limits(job) | {Kind.OUTCOME: MAX_END_BYTES, Kind.FAULT: MAX_END_BYTES}
    if job.replica:
        limits |= {kind + ALREADY_EVALUATED: size for kind, size in limits.items() if kind in EVALUATIONS}
    return limits | ({Kind.OUTPUT: MAX_END_BYTES, Kind.READ_LINE: 0} if job.debug else {})


def encode_job(job: Job) -> bytes:
    def convert_to_json(value: Any) -> Any:
        if isinstance(value, Debug):
            return {"profile": value.profile}
        return vars(value) if is_dataclass(value) else dict(value) if isinstance(value, Mapping) else value.tolist()

    return json.dumps(replace(job, params=encode_params(job.params)), default=convert_to_json).encode()


def decode_job(payload: bytes, write: Callable[[str], None], read: Callable[[], str]) -> Job:
    """Return the job encoded in `payload`, with `write` and `read` as the callbacks of its `Debug`."""
    fields = json.loads(payload)
    if replica := fields["replica"]:
        fields["replica"] = Replica(Program(**replica["program"]), replica["arguments"])
    if debug := fields["debug"]:
        fields["debug"] = Debug(write, read, **debug)
    fields["params"] = decode_params(fields["params"])
    fields["call"] = Optimise(**fields["call"]) if fields["call"] else Serve()
    return Job(**fields | {"program": Program(**fields["program"]), "limits": Limits(**fields["limits"])})


def decode_outcome(payload: bytes) -> Outcome:
    """Decode and validate `payload`. The agent is trusted, but shares its container with untrusted code."""
    try:
        fields: dict[str, Any] = json.loads(payload)
        outcome = Outcome(status=Status(fields.pop("status")), cause=Cause(fields.pop("cause", "")), **fields)
        if (
            outcome.status != Status.SKIPPED
            and all(math.isfinite(x) and x >= 0 for x in (outcome.wall_s, outcome.cpu_s, outcome.peak_rss_mb))
            and 0 <= outcome.compile_s <= outcome.wall_s
            and 0 <= outcome.core_wait_s < math.inf
            and all(isinstance(text, str) for text in (outcome.error, outcome.traceback, outcome.output))
            and isinstance(outcome.loaded, bool)
            and isinstance(outcome.old_numpy, bool)
            and isinstance(outcome.line, int | None)
        ):
            return outcome
    except (ValueError, KeyError, AttributeError, TypeError, OverflowError, RecursionError):
        pass
    raise WireError(f"a malformed OUTCOME payload of {len(payload):,} bytes")
