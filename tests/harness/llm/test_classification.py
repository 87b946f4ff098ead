"""Tests of the action for each documented API error and finish reason, and of how the client performs it."""

import json

import pytest
from scripted_model import ScriptedModel, ScriptedResponse

from harness import HarnessFault, UsageError
from harness.llm import Model, PromptTooLongError, RefusedReplyError, Request, TokenLimitError
from harness.llm import classification as categories
from harness.llm.classification import classify_response

REQUEST = Request([{"role": "user", "content": "Hello"}])
OVERSIZED_MESSAGE = (
    "Request too large for gpt-4o in organization org-1 on tokens per min (TPM): Limit 300, Requested 412."
)


def build_error(status, message, **fields):
    return ScriptedResponse(status=status, raw=json.dumps({"error": {"message": message, **fields}}).encode())


def build_completion(finish_reason="stop", **message):
    return ScriptedResponse(fields={"choices": [{"message": message, "finish_reason": finish_reason}]})


def classify_scripted_response(response, retry_after_s=None):
    return classify_response(REQUEST, response.status, response.encode_body().decode(), retry_after_s, has_key=True)


@pytest.mark.parametrize(
    ("status", "message", "fields", "expected"),
    [
        # OpenAI: https://help.openai.com/en/articles/6614457
        (429, "Denied", {"code": "credit_balance_exhausted"}, categories.NO_CREDIT),
        (429, "Denied", {"code": "organization_usage_limit_exceeded"}, categories.NO_CREDIT),
        (429, "Denied", {"code": "organization_spend_limit_exceeded"}, categories.NO_CREDIT),
        (429, "Denied", {"code": "project_spend_limit_exceeded"}, categories.NO_CREDIT),
        (429, "Denied", {"code": "api_key_spend_limit_exceeded"}, categories.NO_CREDIT),
        (429, "Denied", {"code": "unlisted", "type": "insufficient_quota"}, categories.NO_CREDIT),
        (429, OVERSIZED_MESSAGE, {"code": "rate_limit_exceeded"}, categories.PROMPT_TOO_LONG),
        (429, "Rate limit reached on tokens per min", {"code": "rate_limit_exceeded"}, categories.TRANSIENT_ERROR),
        (400, "Reduce the input", {"code": "context_length_exceeded"}, categories.PROMPT_TOO_LONG),
        # Anthropic: https://platform.claude.com/docs/en/api/errors
        (429, "Denied", {"details": {"error_code": "enforced_spend_limit_reached"}}, categories.NO_CREDIT),
        (400, "You have reached your specified API usage limits", {}, categories.NO_CREDIT),
        (413, "Too many bytes", {"type": "request_too_large"}, categories.PROMPT_TOO_LONG),
        (529, "Overloaded", {"type": "overloaded_error", "details": None}, categories.TRANSIENT_ERROR),
        # Gemini uses HTTP 429 both for billing and for rate limits.
        (429, "Your project has exceeded its monthly spending cap", {}, categories.NO_CREDIT),
        (429, "Your prepayment credits are depleted", {}, categories.NO_CREDIT),
        (429, "You exceeded your current quota, please check your plan", {"details": []}, categories.TRANSIENT_ERROR),
        # OpenRouter: https://openrouter.ai/docs/api/reference/errors-and-debugging
        (200, "Provider error", {"code": 429, "metadata": {"raw": OVERSIZED_MESSAGE}}, categories.PROMPT_TOO_LONG),
        (403, "Flagged", {"code": 403}, categories.REJECTED_REQUEST),
        # llama.cpp
        (400, "request (9 tokens) exceeds the available context size (8 tokens)", {}, categories.PROMPT_TOO_LONG),
    ],
)
def test_error_is_classified_and_keeps_server_text(status, message, fields, expected):
    result = classify_scripted_response(build_error(status, message, **fields))
    assert result.category is expected
    assert message in result.server_text


def test_usage_limit_with_retry_after_is_transient():
    result = classify_scripted_response(build_error(429, "Workspace usage limit"), retry_after_s=3.0)
    assert (result.category, result.retry_after_s) == (categories.TRANSIENT_ERROR, 3.0)


@pytest.mark.parametrize(
    ("finish_reason", "expected"),
    [
        ("stop", categories.COMPLETE),
        (None, categories.COMPLETE),
        ("length", categories.LENGTH_LIMIT),
        ("model_length", categories.LENGTH_LIMIT),  # Mistral
        ("content_filter", categories.REFUSAL),
        ("content_filter: RECITATION", categories.REFUSAL),  # Gemini
        ("SAFETY", categories.REFUSAL),
        ("abort", categories.INTERRUPTED),  # vLLM: FinishReason in vllm/v1/engine/__init__.py
        ("repetition", categories.INTERRUPTED),
        ("error", categories.INTERRUPTED),
        ("unlisted", categories.UNKNOWN_FINISH_REASON),
    ],
)
def test_finish_reason_is_classified_and_reported(finish_reason, expected):
    result = classify_scripted_response(ScriptedResponse("def f(", finish_reason=finish_reason))
    assert result.category is expected
    assert str(finish_reason) in result.server_text


@pytest.mark.parametrize(
    ("response", "error_type", "expected_text"),
    [
        (build_error(429, OVERSIZED_MESSAGE, code="rate_limit_exceeded"), PromptTooLongError, "Requested 412"),
        (build_error(429, "Top up first", code="credit_balance_exhausted"), HarnessFault, "Top up first"),
        (build_completion(content=None, refusal="Against policy 7"), RefusedReplyError, "Against policy 7"),
        (build_completion(content=[{"type": "refusal", "refusal": "Policy 8"}]), RefusedReplyError, "Policy 8"),
        (build_completion("content_filter", content=""), RefusedReplyError, "finish_reason: content_filter"),
        (build_error(401, "Token missing"), UsageError, "Token missing"),
        (build_error(308, "Moved to /v2"), UsageError, "Moved to /v2"),
    ],
)
def test_permanent_error_is_sent_once_shown_and_not_stored(store, response, error_type, expected_text):
    with ScriptedModel([response]) as server:
        model = Model("scripted", server.url, store)
        with pytest.raises(error_type, match=expected_text):
            model.request_reply(REQUEST, 0)
    assert len(server.calls) == 1
    assert model.get_stored_reply(REQUEST, 0) is None


@pytest.mark.parametrize("finish_reason", ["abort", "repetition"])
def test_interrupted_reply_is_retried_and_never_stored(store, finish_reason):
    interrupted, messages = ScriptedResponse("def f(", finish_reason=finish_reason), []
    with ScriptedModel([interrupted, "complete", interrupted]) as server:
        model = Model("scripted", server.url, store, log_message=messages.append)
        reply = model.request_reply(REQUEST, 0)
        with pytest.raises(HarnessFault, match=finish_reason):
            model.request_reply(REQUEST, 1)
    assert (reply.text, reply.tokens) == ("complete", 200)
    assert finish_reason in messages[0]
    assert model.get_stored_reply(REQUEST, 1) is None


def test_token_cap_stops_retries_of_interrupted_reply(store):
    with (
        ScriptedModel([ScriptedResponse("a a a", finish_reason="repetition")]) as server,
        pytest.raises(TokenLimitError),
    ):
        Model("scripted", server.url, store, max_tokens=150).request_reply(REQUEST, 0)
    assert len(server.calls) == 2


def test_malformed_body_is_shown(store):
    response = ScriptedResponse(raw=b"<h1>Proxy login</h1>")
    with ScriptedModel([response]) as server, pytest.raises(HarnessFault, match="Proxy login"):
        Model("scripted", server.url, store).request_reply(REQUEST, 0)


def test_text_chunks_are_joined_without_thinking_chunks(store):
    # https://docs.mistral.ai/resources/cookbooks/mistral-reasoning
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Perhaps 3."}]}
    content = [thinking, {"type": "text", "text": "It is "}, {"type": "text", "text": "4."}]
    with ScriptedModel([build_completion(content=content)]) as server:
        assert Model("scripted", server.url, store).request_reply(REQUEST, 0).text == "It is 4."
