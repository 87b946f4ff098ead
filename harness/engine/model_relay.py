"""The relay of a run's language model requests to the main process, which alone holds the API key."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from sandbox.protocol.job import Reject

from ..storage.runs import RunSpec
from .messages import Message, Relay

NOTES_PER_EVALUATION = 32
CALLS_PER_EVALUATION = 10


class ModelRelay:
    def __init__(self, spec: RunSpec, relay: Relay) -> None:
        self._spec, self._relay = spec, relay
        self._notes: list[tuple[int, str, float]] = []
        self._call_count = self._token_count = 0
        self._wait_s, self._refused = 0.0, False

    def call_model(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any] | None) -> str:
        if not self._spec.model:
            raise Reject("The algorithm called a language model, but --model is not set.")
        if self._call_count >= CALLS_PER_EVALUATION * self._spec.budget:
            raise Reject(f"The algorithm exceeded the limit of {CALLS_PER_EVALUATION} model calls per evaluation.")
        start_time = time.perf_counter()
        text, tokens = self._relay(Message.ASK, (self._call_count, list(messages), schema))
        self._wait_s += time.perf_counter() - start_time
        if tokens is None:
            self._refused = True
            raise Reject(f"The model refused a request: {text}")
        self._call_count += 1
        self._token_count += tokens
        return str(text)

    def add_notes(self, evaluation: int, values: Mapping[str, float]) -> None:
        if len(self._notes) + len(values) > NOTES_PER_EVALUATION * self._spec.budget:
            raise Reject(f"The algorithm exceeded the limit of {NOTES_PER_EVALUATION} llm.note values per evaluation.")
        self._notes += [(evaluation, name, value) for name, value in values.items()]

    def get_record_fields(self) -> dict[str, Any]:
        """Return the `Record` fields for model usage and notes."""
        notes = tuple(self._notes)
        return {"model_wait_s": self._wait_s, "tokens": self._token_count, "refused": self._refused, "notes": notes}
