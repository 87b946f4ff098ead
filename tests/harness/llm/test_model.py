import subprocess
import sys
import time

import pytest
from scripted_model import ScriptedModel, ScriptedResponse

import harness
from harness import HarnessFault, UsageError
from harness.llm import Model, PromptTooLongError, Reply, Request, TokenLimitError

HELLO = Request([{"role": "user", "content": "Hello"}])
KEY = "made-up-key-0123456789"


def request_reply(server, store, request=HELLO, slot=0):
    return Model("scripted", server.url, store).request_reply(request, slot)


def test_settings_reach_the_server_only_when_given(store):
    with ScriptedModel(["Hi"]) as server:
        assert request_reply(server, store) == Reply("Hi", 100, model="scripted")
        request_reply(server, store, Request(HELLO.messages, {"type": "object"}, 0.7, 50))
    minimal_call, full_call = server.calls
    assert minimal_call.path == "/v1/chat/completions"
    assert minimal_call.body == {"model": "scripted", "messages": HELLO.messages}
    assert (full_call.schema, full_call.body["temperature"], full_call.body["max_tokens"]) == (
        {"type": "object"},
        0.7,
        50,
    )


def test_each_slot_is_requested_once(store):
    with ScriptedModel(["first", "second"]) as server:
        assert [request_reply(server, store, slot=slot).text for slot in (0, 1, 0)] == ["first", "second", "first"]
    assert len(server.calls) == 2


def test_a_stored_call_needs_neither_server_nor_sdk(store):
    with ScriptedModel(["kept"]) as server:
        request_reply(server, store)
    script = f"""
import pathlib, sys
from harness.storage.store import Store
from harness.llm import Model, Request
model = Model("scripted", {server.url!r}, Store(pathlib.Path({str(store.path)!r})))
print(model.request_reply(Request({HELLO.messages!r}), 0).text, "openai" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["kept", "False"]


def test_transient_errors_are_retried_with_backoff(store):
    transient_errors = [
        ScriptedResponse("slow down", 429, headers={"retry-after": "0.2"}),
        ScriptedResponse("oops", 503),
        ScriptedResponse(raw=b"<html>"),
    ]
    with ScriptedModel([*transient_errors, "at last"]) as server:
        start_time = time.monotonic()
        assert request_reply(server, store).text == "at last"
    assert time.monotonic() - start_time >= 0.2


def test_a_timeout_is_retried(store, monkeypatch):
    monkeypatch.setenv("HARNESS_MODEL_TIMEOUT", "1")
    with ScriptedModel([ScriptedResponse("late", delay_s=10), "prompt"]) as server:
        assert request_reply(server, store).text == "prompt"


@pytest.mark.parametrize(
    ("response", "error_type", "message_pattern", "expected_call_count"),
    [
        (ScriptedResponse("oops", 500), HarnessFault, "HTTP 500", 10),
        (ScriptedResponse("tomorrow", 429, headers={"retry-after": "86400"}), HarnessFault, "HTTP 429", 1),
        (ScriptedResponse("pay", 429, code="insufficient_quota"), HarnessFault, "out of credit", 1),
        (ScriptedResponse(raw=b'{"choices": 3}'), HarnessFault, "other than a chat completion", 3),
        (ScriptedResponse("no such model", 404), UsageError, "no such model.*--model", 1),
        (ScriptedResponse("no", 401), UsageError, "set HARNESS_API_KEY", 1),
        (ScriptedResponse("API key not valid", 400), UsageError, "set HARNESS_API_KEY", 1),
    ],
)
def test_a_permanent_error_stops_every_request(store, response, error_type, message_pattern, expected_call_count):
    with ScriptedModel([response]) as server:
        model = Model("scripted", server.url, store)
        for slot in range(2):
            with pytest.raises(error_type, match=message_pattern):
                model.request_reply(HELLO, slot)
    assert len(server.calls) == expected_call_count
    assert model.get_stored_reply(HELLO, 0) is None


def test_an_unreachable_model_raises_harness_fault(store):
    with ScriptedModel([]) as server:
        pass
    with pytest.raises(HarnessFault, match="cannot be reached"):
        request_reply(server, store)


def test_one_long_prompt_does_not_stop_the_next(store):
    with ScriptedModel([ScriptedResponse("This model's maximum context length is 8192", 400), "fits"]) as server:
        model = Model("scripted", server.url, store)
        with pytest.raises(PromptTooLongError):
            model.request_reply(HELLO, 0)
        assert model.request_reply(HELLO, 1).text == "fits"


def test_empty_replies_are_retried_and_their_tokens_counted(store):
    with ScriptedModel([ScriptedResponse(None), " ", "words", ""]) as server:
        assert request_reply(server, store) == Reply("words", 300, model="scripted")
        assert request_reply(server, store, slot=1) == Reply("", 300, model="scripted")


def test_invalid_unicode_in_a_reply_is_replaced(store):
    with ScriptedModel(
        ["a\ud83d", ScriptedResponse(raw=b'{"choices": [{"message": {"content": "b\xf0"}}]}')]
    ) as server:
        assert [request_reply(server, store, slot=slot).text for slot in range(2)] == ["a?", "b\ufffd"]


def test_a_truncated_reply_is_flagged(store):
    with ScriptedModel([ScriptedResponse("half a", finish_reason="length")]) as server:
        assert request_reply(server, store) == Reply("half a", 100, cut_off=True, model="scripted")


@pytest.mark.parametrize("response", [ScriptedResponse("x", tokens=100), ScriptedResponse("x" * 400, tokens=None)])
def test_the_token_limit_stops_new_requests_only(store, response):
    with ScriptedModel([response]) as server:
        model = Model("scripted", server.url, store, max_tokens=150)
        first = model.request_reply(HELLO, 0)
        model.request_reply(HELLO, 1)
        with pytest.raises(TokenLimitError):
            model.request_reply(HELLO, 2)
        assert model.request_reply(HELLO, 0) == first
    assert len(server.calls) == 2


def test_credentials_for_other_hosts_are_not_sent(store, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nAuthorization: {KEY}")
    with ScriptedModel(["Hi"]) as server:
        request_reply(server, store)
    assert KEY not in str(server.calls) and "authorization" not in server.calls[0].headers


def test_a_key_does_not_follow_a_redirect(store, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    with ScriptedModel(["Hi"]) as redirect_target:
        redirect = ScriptedResponse("moved", 307, headers={"location": f"{redirect_target.url}/chat/completions"})
        with ScriptedModel([redirect]) as server, pytest.raises(UsageError, match="redirects"):
            request_reply(server, store)
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert not redirect_target.calls


def test_an_echoed_key_is_never_shown_or_stored(store, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", f"{KEY}\n")
    messages = []
    with ScriptedModel(
        [ScriptedResponse(KEY, 500), f"Your key is {KEY}", ScriptedResponse(f"Bad key {KEY[:12]}...", 401)]
    ) as server:
        model = Model("scripted", server.url, store, log_message=messages.append)
        assert model.request_reply(HELLO, 0).text == "Your key is [key]"
        with pytest.raises(UsageError, match=r"refused the key in HARNESS_API_KEY.*Bad key") as raised:
            model.request_reply(HELLO, 1)
    assert messages and KEY[:12] not in f"{messages}{raised.value}"
    assert not any(KEY.encode() in path.read_bytes() for path in store.path.parent.iterdir())


def test_a_sandboxed_run_and_its_replay_share_their_replies(tmp_path):
    agent = tmp_path / "agent.py"
    agent.write_text("""
class Agent:
    def __init__(self, budget, dim, llm):
        self.budget, self.dim, self.llm = budget, dim, llm

    def __call__(self, func):
        for _ in range(self.budget):
            func([float(self.llm([{"role": "user", "content": "A number?"}]))] * self.dim)
""")
    with ScriptedModel(lambda call: str(call.number / 100)) as server:
        options = {"problems": "zdt1", "budget": 3, "repeats": 2, "jobs": 1, "store": tmp_path / "s"}
        runs = harness.run(agent, baselines="none", **options, **server.options).runs
    assert len(server.calls) == 6 + 1  # the seed check stops after its first point
    assert runs[["status", "flags", "tokens"]].values.tolist() == [["ok", "", 300]] * 2
