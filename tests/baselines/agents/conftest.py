import hashlib
import json

import numpy as np
import pytest


def _generate_valid_reply(prompt, schema):
    """Return a reply that satisfies `schema` and depends only on `prompt`."""
    rng = np.random.default_rng(list(hashlib.sha256(prompt.encode()).digest()))
    fields = schema["properties"]
    if "point" in fields:
        return json.dumps({"reason": "", "point": rng.random(fields["point"]["minItems"]).round(3).tolist()})
    return json.dumps({name: int(rng.integers(1, 10)) for name in fields if name != "reason"})


class FakeLlm:
    """A fake model that returns `replies` in order, then generated valid replies."""

    def __init__(self, *replies):
        self.replies, self.calls, self.notes = list(replies), [], []

    def __call__(self, messages, schema):
        self.calls.append((messages, schema))
        reply = self.replies.pop(0) if self.replies else _generate_valid_reply(messages[0]["content"], schema)
        return reply if isinstance(reply, str) else json.dumps(reply)

    def note(self, **numbers):
        self.notes.append(numbers)

    @property
    def prompts(self):
        return [messages[-1]["content"] for messages, _ in self.calls]


@pytest.fixture(scope="session")
def fake_llm():
    return FakeLlm


@pytest.fixture(scope="session")
def generate_valid_reply():
    """A function for `ScriptedModel` that returns a valid reply to each `call`."""
    return lambda call: _generate_valid_reply(call.prompt, call.schema)
