"""Mapping from every HTTP status, error body and finish reason of a model server to an action.

tests/llm/test_classification.py and test_providers.py name the provider behind each rule.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from enum import Enum, auto

from .calls import Request
from .responses import Completion, ErrorBody, parse_error_body


class Action(Enum):
    """The client's action once a category's `max_attempts` are exhausted."""

    ACCEPT = auto()  # store the reply: any error in its text is the candidate's error
    SHORTEN_PROMPT = auto()  # raise PromptTooLongError
    REPORT_REFUSAL = auto()  # raise RefusedReplyError
    SEND_CONTROL_REQUEST = auto()  # find out whether the prompt or a setting was rejected
    STOP_WITH_USAGE_ERROR = auto()  # exit code 2
    STOP_WITH_FAULT = auto()  # exit code 3


@dataclass(frozen=True)
class Category:
    action: Action
    summary: str = ""  # a format string over `model`, `url` and `key_variable`; empty if there is nothing to report
    hint: str = ""
    max_attempts: int = 1


_RESUME_HINT = "Received replies are stored; the same command resumes."
_CONTEXT_HINT = "Give the model a larger context; for Ollama, start the server with a higher OLLAMA_CONTEXT_LENGTH."
_REJECTED_SUMMARY = "{url} refused the request for {model}"

COMPLETE = Category(Action.ACCEPT)
LENGTH_LIMIT = Category(Action.ACCEPT, "The reply of {model} reached the length limit")
UNKNOWN_FINISH_REASON = Category(Action.ACCEPT, "The reply of {model} has an unknown finish reason, and is used as is")
POSSIBLY_FULL_CONTEXT = Category(
    Action.ACCEPT,
    "The prompt's token count equals a common context size",
    "If other prompts report the same count, raise OLLAMA_CONTEXT_LENGTH.",
)
EMPTY_REPLY = Category(Action.ACCEPT, "The reply of {model} is empty", max_attempts=3)
PROMPT_TOO_LONG = Category(Action.SHORTEN_PROMPT, "The prompt is too long for {model}")
PROMPT_TRUNCATED = Category(Action.SHORTEN_PROMPT, "The server truncated the prompt for {model}", _CONTEXT_HINT)
REFUSAL = Category(Action.REPORT_REFUSAL, "The model or its content filter refused to reply")
REJECTED_REQUEST = Category(Action.SEND_CONTROL_REQUEST, _REJECTED_SUMMARY)
CLIENT_ERROR = Category(Action.STOP_WITH_USAGE_ERROR, _REJECTED_SUMMARY)
NOT_FOUND = Category(
    Action.STOP_WITH_USAGE_ERROR, _REJECTED_SUMMARY, "Check --model, and that --base-url is complete: most end in /v1."
)
INVALID_KEY = Category(Action.STOP_WITH_USAGE_ERROR, "{url} refused the key in {key_variable}")
MISSING_KEY = Category(
    Action.STOP_WITH_USAGE_ERROR, "{url} requires a key: set {key_variable}", "Keys for other hosts are not sent to it."
)
REDIRECT = Category(
    Action.STOP_WITH_USAGE_ERROR, "{url} redirects, and redirects are not followed", "Give the final --base-url."
)
NO_CREDIT = Category(Action.STOP_WITH_FAULT, "The account at {url} is out of credit or over its limit", _RESUME_HINT)
# Nine exponential backoffs outlast a per-minute quota.
TRANSIENT_ERROR = Category(Action.STOP_WITH_FAULT, "The model at {url} returned an error", _RESUME_HINT, 10)
INTERRUPTED = Category(Action.STOP_WITH_FAULT, "The server at {url} interrupted the reply", _RESUME_HINT, 10)
MALFORMED_BODY = Category(Action.STOP_WITH_FAULT, "{url} sent something other than a chat completion", _RESUME_HINT, 3)
TIMEOUT = Category(Action.STOP_WITH_FAULT, "The model at {url} did not respond before the timeout", _RESUME_HINT, 3)
UNREACHABLE = Category(Action.STOP_WITH_FAULT, "The model at {url} cannot be reached", _RESUME_HINT, 3)

_CATEGORY_BY_FINISH_REASON = {
    **dict.fromkeys(["", "stop", "eos", "end_turn", "stop_sequence", "tool_calls", "function_call"], COMPLETE),
    **dict.fromkeys(["length", "max_tokens", "model_length", "model_context_window_exceeded"], LENGTH_LIMIT),
    **dict.fromkeys(["error", "abort", "repetition"], INTERRUPTED),
    **dict.fromkeys(["content_filter", "refusal"], REFUSAL),
    **dict.fromkeys(["safety", "recitation", "blocklist", "prohibited_content", "spii"], REFUSAL),  # Gemini
}
_NO_CREDIT_CODE = re.compile(r"insufficient_quota|credit_balance_exhausted|\w+_(usage|spend)_limit_(exceeded|reached)")
_NO_CREDIT_MESSAGE = re.compile(
    r"credit balance|(insufficient|out of|no) (credit|balance|funds)|(usage|spend\w*|billing hard) (limit|cap)"
    r"|credits are depleted",
    re.IGNORECASE,
)
_CONTEXT_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input|string)[^.]{0,40}too.long|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
# One request exceeds the whole per-minute token quota, so no retry can succeed.
_OVERSIZED_REQUEST = re.compile(r"request too large", re.IGNORECASE)
_API_KEY = re.compile(r"api.key", re.IGNORECASE)


@dataclass(frozen=True)
class Classification:
    category: Category
    server_text: str  # not yet redacted
    completion: Completion | None = None  # set if the server generated tokens, even if they are discarded
    retry_after_s: float | None = None


def classify_response(
    request: Request, status: int, body_text: str, retry_after_s: float | None, has_key: bool
) -> Classification:
    """Classify the HTTP response to `request` from its `status`, `body_text` and `retry_after_s` in seconds.

    `has_key` is True if an API key was sent.
    """
    try:
        body = json.loads(body_text)
    except (ValueError, RecursionError):
        body = body_text
    if not 200 <= status < 300:
        return _classify_error(status, parse_error_body(body), retry_after_s, has_key)
    try:
        completion = Completion.model_validate(body)
    except ValueError:
        return Classification(MALFORMED_BODY, body_text)
    # A gateway that has already sent HTTP 200 reports a later failure in the body.
    if embedded_error := completion.error or completion.choice.error:
        error = parse_error_body(embedded_error)
        embedded_status = next((int(code) for code in error.codes if re.fullmatch(r"[45]\d\d", code)), 200)
        return _classify_error(embedded_status, error, retry_after_s, has_key)
    if "choices" not in completion.model_fields_set:
        return Classification(MALFORMED_BODY, body_text)
    return _classify_completion(request, completion)


def _classify_error(status: int, error: ErrorBody, retry_after_s: float | None, has_key: bool) -> Classification:
    has_billing_message = status in (200, 400, 403, 429) and _NO_CREDIT_MESSAGE.search(error.message)
    if status == 401 or (status in (400, 403) and _API_KEY.search(error.message) and not has_billing_message):
        category = INVALID_KEY if has_key else MISSING_KEY
    elif any(map(_NO_CREDIT_CODE.fullmatch, error.codes)):
        category = NO_CREDIT
    elif status == 413 or (status in (200, 429) and _OVERSIZED_REQUEST.search(error.message)):
        category = PROMPT_TOO_LONG
    elif (status == 402 or has_billing_message) and retry_after_s is None:
        category = NO_CREDIT
    elif status in (200, 400, 422, 500) and any(map(_CONTEXT_OVERFLOW.search, [error.message, *error.codes])):
        category = PROMPT_TOO_LONG
    elif status in (200, 402, 408, 409, 429) or status >= 500:
        category = TRANSIENT_ERROR
    elif status < 400:
        category = REDIRECT
    elif status in (400, 403, 422):
        category = REJECTED_REQUEST
    elif status == 404:
        category = NOT_FOUND
    else:
        category = CLIENT_ERROR
    return Classification(category, f"HTTP {status}: {error.message}", retry_after_s=retry_after_s)


def _classify_completion(request: Request, completion: Completion) -> Classification:
    choice = completion.choice
    # Gemini appends its own reason, as in "content_filter: RECITATION".
    finish_reason = (choice.finish_reason or "").partition(":")[0].strip().lower()
    category = _CATEGORY_BY_FINISH_REASON.get(finish_reason, UNKNOWN_FINISH_REASON)
    server_text = f"finish_reason: {choice.finish_reason}"
    if choice.native_finish_reason:
        server_text += f", native_finish_reason: {choice.native_finish_reason}"
    token_count_text = f"prompt_tokens: {completion.prompt_tokens:,}"
    if completion.refusal or category is REFUSAL:
        explanation = completion.refusal or completion.text
        return Classification(REFUSAL, f"{server_text}; {explanation}" if explanation else server_text, completion)
    if completion.is_prompt_truncated(request):
        return Classification(PROMPT_TRUNCATED, token_count_text, completion)
    if category in (COMPLETE, UNKNOWN_FINISH_REASON) and not completion.text.strip():
        return Classification(EMPTY_REPLY, server_text, completion)
    if category is COMPLETE and completion.may_fill_context:
        return Classification(POSSIBLY_FULL_CONTEXT, token_count_text, completion)
    return Classification(category, server_text, completion)
