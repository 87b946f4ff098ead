"""Provider-specific behaviour, simulated by the scripted server. Comments cite the page that describes each case."""

import json

import pytest
from scripted_model import ScriptedModel, ScriptedResponse

from harness import HarnessFault, UsageError
from harness.digests import compute_digest
from harness.errors import RejectedRequestError
from harness.llm import Model, PromptTooLongError, Request
from harness.llm.model import TOPIC


def build_request(text, schema=None, temperature=None, reply_tokens=None):
    return Request([{"role": "user", "content": text}], schema, temperature, reply_tokens)


def build_raw_response(body, status=200):
    return ScriptedResponse(raw=json.dumps(body).encode(), status=status)


POINT_SCHEMA = {"type": "object", "properties": {"minimum": {"type": "array", "minItems": 2, "items": {"maximum": 1}}}}


@pytest.mark.parametrize(
    "errors_by_setting",
    [
        # Azure, and OpenAI behind a proxy:
        # https://learn.microsoft.com/answers/questions/5806785/showing-error-400-unsupported-parameter-max-token
        # https://github.com/microsoft/foundry-toolkit/pull/576
        {
            "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            "temperature": "Unsupported value: 'temperature' does not support 0.8 with this model.",
        },
        # Anthropic: https://github.com/interviewstreet/hiring-agent/pull/377
        {"temperature": "`temperature` is deprecated for this model."},
    ],
)
def test_a_rejected_setting_is_omitted_from_later_requests(store, errors_by_setting):
    def build_response(call):
        return next(
            (ScriptedResponse(message, 400) for name, message in errors_by_setting.items() if name in call.body), "Hi"
        )

    messages = []
    with ScriptedModel(build_response) as server:
        model = Model("scripted", server.url, store, log_message=messages.append)
        assert [model.request_reply(build_request("Hello", None, 0.8, 50), slot).text for slot in range(2)] == [
            "Hi",
            "Hi",
        ]
    assert len(server.calls) == len(errors_by_setting) + 2 and len(messages) == len(errors_by_setting)
    assert server.calls[-1].body["max_completion_tokens" if "max_tokens" in errors_by_setting else "max_tokens"] == 50


def test_a_server_that_requires_strict_mode_gets_a_strict_schema(store):
    # Anthropic: https://github.com/interviewstreet/hiring-agent/pull/377, https://github.com/BerriAI/litellm/pull/21045
    def build_response(call):
        if not call.body["response_format"]["json_schema"].get("strict"):
            return ScriptedResponse("response_format.json_schema.strict: Field required", 400)
        return "{}"

    with ScriptedModel(build_response) as server:
        assert Model("scripted", server.url, store).request_reply(build_request("Hello", POINT_SCHEMA), 0).text == "{}"
    array = {"type": "array", "items": {"description": '{"maximum": 1}'}, "description": '{"minItems": 2}'}
    strict_keywords = {"additionalProperties": False, "required": ["minimum"]}
    assert server.calls[-1].schema == {"type": "object", "properties": {"minimum": array}, **strict_keywords}


def test_a_server_without_schemas_gets_the_schema_in_the_prompt(store):
    # Older Azure deployments: https://portkey.ai/error-library/invalid-argument-error-10011
    error_response = ScriptedResponse("Unrecognized request argument supplied: response_format", 400)
    with ScriptedModel(lambda call: error_response if call.schema else call.prompt) as server:
        assert (
            json.dumps(POINT_SCHEMA)
            in Model("scripted", server.url, store).request_reply(build_request("Hello", POINT_SCHEMA), 0).text
        )


@pytest.mark.parametrize(
    "error_response",
    [
        ScriptedResponse("Invalid schema for response_format: strict", 400),
        ScriptedResponse("The prompt was filtered", 400, code="content_filter"),  # Azure
        ScriptedResponse("Your input was flagged", 403),  # https://openrouter.ai/docs/errors
        build_raw_response({"error": {"code": 400, "message": "Provider returned error"}}),
        # vLLM: https://github.com/vllm-project/vllm/issues/20409
        build_raw_response(
            {"object": "error", "message": "This model's maximum context length is 16384 tokens.", "code": 400}, 400
        ),
    ],
)
def test_a_rejected_request_does_not_affect_the_next(store, error_response):
    with ScriptedModel(lambda call: error_response if "bad" in call.prompt else "fine") as server:
        model = Model("scripted", server.url, store)
        with pytest.raises(RejectedRequestError):
            model.request_reply(build_request("bad", POINT_SCHEMA), 0)
        assert model.request_reply(build_request("good", POINT_SCHEMA), 0).text == "fine"
    assert server.calls[-1].schema == POINT_SCHEMA


@pytest.mark.parametrize(
    ("response", "error_type", "message_pattern"),
    [
        # Anthropic: https://github.com/continuedev/continue/issues/5499
        (ScriptedResponse("Your credit balance is too low", 400), HarnessFault, "out of credit.*Your credit balance"),
        # Gemini: https://github.com/FoundationAgents/OpenManus/issues/803
        (
            build_raw_response([{"error": {"code": 400, "message": "User location is not supported"}}], 400),
            UsageError,
            "0: User loc",
        ),
        (ScriptedResponse("This organisation is disabled", 400), UsageError, "is disabled"),
        (ScriptedResponse("The upstream took too long", 500), HarnessFault, "took too long"),
        # OpenRouter: https://openrouter.ai/docs/api/reference/errors-and-debugging
        (build_raw_response({"error": {"code": 402, "message": "Add credits"}}), HarnessFault, "out of credit"),
        (
            build_raw_response({"choices": None, "error": {"code": 502, "metadata": {"raw": "It is down"}}}),
            HarnessFault,
            "is down",
        ),
        (
            build_raw_response({"choices": [{"message": {"content": ""}, "error": {"message": "Lost"}}]}),
            HarnessFault,
            "Lost",
        ),
        (ScriptedResponse("half a rep", finish_reason="error"), HarnessFault, "finish_reason: error"),
        (build_raw_response({"status": "maintenance"}), HarnessFault, "maintenance"),
    ],
)
def test_a_server_or_account_error_is_neither_stored_nor_attributed_to_the_request(
    store, response, error_type, message_pattern
):
    with ScriptedModel([response]) as server:
        model = Model("scripted", server.url, store)
        with pytest.raises(error_type, match=message_pattern) as raised:
            model.request_reply(build_request("Hello"), 0)
    assert (
        not isinstance(raised.value, RejectedRequestError) and model.get_stored_reply(build_request("Hello"), 0) is None
    )


def test_a_transient_error_in_a_200_and_a_402_with_retry_after_are_retried(store):
    # https://openrouter.ai/docs/api_reference/errors
    transient_errors = [
        build_raw_response({"error": {"code": 502, "message": "Down"}}),
        ScriptedResponse("Busy", 402, headers={"retry-after": "0"}),
    ]
    with ScriptedModel([*transient_errors, "at last"]) as server:
        assert Model("scripted", server.url, store).request_reply(build_request("Hello"), 0).text == "at last"


@pytest.mark.parametrize(
    ("word_count", "prompt_tokens", "fingerprint", "is_truncated"),
    [
        (5_000, 2_050, "fp_ollama", True),  # https://github.com/ollama/ollama/issues/17427
        (5_000, 4_096, "fp_ollama", True),  # https://github.com/ollama/ollama/issues/10368
        (2_000, 2_048, "fp_ollama", False),
        (5_000, 2_048, None, True),  # behind a proxy
        (3_000, 3_020, "fp_ollama", False),
        (5_000, 50, None, False),
    ],
)
def test_prompt_truncation_by_ollama_is_detected(store, word_count, prompt_tokens, fingerprint, is_truncated):
    fields = {"usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 1}, "system_fingerprint": fingerprint}
    with ScriptedModel([ScriptedResponse("Hi", fields=fields)]) as server:
        model = Model("scripted", server.url, store)
        if is_truncated:
            with pytest.raises(PromptTooLongError, match="OLLAMA_CONTEXT_LENGTH"):
                model.request_reply(build_request("word " * word_count), 0)
        else:
            assert model.request_reply(build_request("word " * word_count), 0).text == "Hi"
    assert model.tokens_spent == prompt_tokens + 1


def test_ollama_token_count_equal_to_a_context_size_logs_a_warning(store):
    fields, messages = {"usage": {"prompt_tokens": 4_096}, "system_fingerprint": "fp_ollama"}, []
    with ScriptedModel([ScriptedResponse("Hi", fields=fields)]) as server:
        assert (
            Model("scripted", server.url, store, log_message=messages.append)
            .request_reply(build_request("word " * 4_000), 0)
            .text
            == "Hi"
        )
    assert "prompt_tokens: 4,096" in messages[0] and "OLLAMA_CONTEXT_LENGTH" in messages[0]


def test_the_model_name_in_the_response_is_stored(store):
    with ScriptedModel([ScriptedResponse("Hi", fields={"model": "other-2"})]) as server:
        Model("auto", server.url, store).request_reply(build_request("Hello"), 0)
    second_model = Model("auto", server.url, store)
    assert second_model.request_reply(
        build_request("Hello"), 0
    ).model == "other-2" and second_model.reported_model_names == {"other-2"}


def test_a_reply_stored_by_the_first_release_is_found(store):
    url = "http://127.0.0.1:1/v1"
    request = {"messages": build_request("Hello").messages, "schema": None, "temperature": 0.8, "reply_tokens": None}
    reply = {"text": "kept", "tokens": 7, "cut_off": False}
    store.put_entry(TOPIC, compute_digest(f"old at {url}", 0, request), {"request": request, "reply": reply})
    assert Model("old", url, store).get_stored_reply(build_request("Hello", temperature=0.8), 0).text == "kept"
