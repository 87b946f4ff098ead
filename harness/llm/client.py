"""Model client that sends requests through the openai SDK, with retries. Importing this module takes about 1 s."""

from __future__ import annotations

import os
import random
import re
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import openai

from reports.text import to_single_line

from ..errors import HarnessFault, RejectedRequestError, UsageError
from .calls import PromptTooLongError, RefusedReplyError, Reply, Request
from .classification import LENGTH_LIMIT, TIMEOUT, UNREACHABLE, Action, Category, Classification, classify_response
from .dialect import Dialect
from .endpoint import Endpoint

TIMEOUT_VARIABLE, DEFAULT_TIMEOUT_S = "HARNESS_MODEL_TIMEOUT", "600"
FIRST_WAIT_S = 0.5
_MAX_WAIT_S = 120.0
_MIN_SECRET_LENGTH = 8  # local servers are given keys such as "x", which also occur in ordinary text
_SECONDS = re.compile(r"\d{1,6}(\.\d+)?")
_STANDARD_HEADERS = re.compile(r"accept.*|connection|content-.*|host|user-agent|x-stainless-.*")
_CONTROL_MESSAGES = [{"role": "user", "content": "Name one number from 1 to 9, and say nothing else."}]
_CONTROL_SCHEMA = {
    "type": "object",
    "properties": {"number": {"type": "integer", "minimum": 1, "maximum": 9}},
    "required": ["number"],
    "additionalProperties": False,
}


class Client:
    def __init__(
        self,
        model: str,
        endpoint: Endpoint,
        log_message: Callable[[str], None],
        record_tokens: Callable[[int], None],
        stop_event: threading.Event,
    ) -> None:
        """Create a client for `model`. `record_tokens` receives all billed tokens, even of discarded replies."""
        self._record_tokens = record_tokens
        self._dialect = Dialect("max_completion_tokens" if endpoint.is_openai else "max_tokens")
        self._model, self._endpoint, self._log_message, self._stop_event = model, endpoint, log_message, stop_event
        self._key, self._timeout_s = endpoint.read_api_key(), _read_timeout_s()
        self._in_flight: set[int] = set()
        transport = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=not endpoint.is_local, event_hooks={"request": [self._set_auth_headers]}
        )
        self._sdk = openai.OpenAI(api_key="set-by-hook", base_url=endpoint.url, max_retries=0, http_client=transport)

    def send_request(self, request: Request, check_token_cap: Callable[[], None]) -> Reply:
        """Return the reply to `request`. `check_token_cap` is called before each attempt, and may raise.

        Raises RejectedRequestError only if the error is specific to this request.
        """
        while True:
            dialect = self._dialect
            result, token_count = self._send_request_with_retries(request, dialect, check_token_cap)
            if result.category.action is not Action.SEND_CONTROL_REQUEST:
                return self._build_reply(result, token_count)
            if adapted := dialect.adapt_settings(request, result.server_text):
                self._adopt_dialect(adapted, result)
                continue
            self._send_control_request(request, check_token_cap)
            if self._dialect == dialect:
                raise RejectedRequestError(self._format_message(result))

    def _build_reply(self, result: Classification, token_count: int) -> Reply:
        """Return the reply in `result` with `token_count` tokens, or raise the exception for its action."""
        action, message, completion = result.category.action, self._format_message(result), result.completion
        if action is Action.SHORTEN_PROMPT:
            raise PromptTooLongError(message)
        if action is Action.REPORT_REFUSAL:
            raise RefusedReplyError(message, token_count)
        assert action is Action.ACCEPT and completion
        if result.category.summary:
            self._log_message(message)
        is_cut_off = result.category is LENGTH_LIMIT
        return Reply(
            self._redact_key(completion.text), token_count, is_cut_off, self._summarise_detail(completion.model or "")
        )

    def _send_control_request(self, request: Request, check_token_cap: Callable[[], None]) -> None:
        """Send the settings of `request` with a trivial prompt. If that is rejected too, raise UsageError."""
        control = replace(request, messages=_CONTROL_MESSAGES, schema=request.schema and _CONTROL_SCHEMA)
        while True:
            dialect = self._dialect
            result, _ = self._send_request_with_retries(control, dialect, check_token_cap)
            if result.category.action is not Action.SEND_CONTROL_REQUEST:
                return
            if not (adapted := dialect.adapt_schemas(control, result.server_text)):
                raise UsageError(self._format_message(result))
            self._adopt_dialect(adapted, result)

    def _adopt_dialect(self, dialect: Dialect, result: Classification) -> None:
        if dialect != self._dialect:
            self._dialect = dialect
            self._log_message(
                f"The server refuses a setting ({self._summarise_detail(result.server_text)}). Later requests omit it."
            )

    def _send_request_with_retries(
        self, request: Request, dialect: Dialect, check_token_cap: Callable[[], None]
    ) -> tuple[Classification, int]:
        """Send `request` in `dialect`, and return the last attempt's classification and the total token count.

        Raises an exception if the classification's action is to stop.
        """
        attempt_counts: Counter[Category] = Counter()
        total_token_count = 0
        while not self._stop_event.is_set():
            check_token_cap()
            result = self._send_http_request(request, dialect)
            if result.completion:
                token_count = result.completion.count_tokens(request)
                self._record_tokens(token_count)
                total_token_count += token_count
            category, retry_after_s = result.category, result.retry_after_s or 0
            attempt_counts[category] += 1
            if attempt_counts[category] < category.max_attempts and retry_after_s <= _MAX_WAIT_S:
                backoff_s = min(_MAX_WAIT_S / 2, FIRST_WAIT_S * 2 ** (attempt_counts.total() - 1))
                wait_s = max(backoff_s * random.uniform(1, 1.25), retry_after_s)
                self._log_message(self._format_message(result, hint=f"Trying again in {wait_s:.1f} s."))
                self._stop_event.wait(wait_s)
            elif category.action is Action.STOP_WITH_USAGE_ERROR:
                raise UsageError(self._format_message(result))
            elif category.action is Action.STOP_WITH_FAULT:
                raise HarnessFault(self._format_message(result))
            else:
                return result, total_token_count
        raise HarnessFault("The request was cancelled, because the model client has stopped.")

    def _format_message(self, result: Classification, hint: str | None = None) -> str:
        """Return the error message for `result`: its category's summary, the server's redacted text and a hint.

        `hint` overrides the category's hint.
        """
        endpoint, category = self._endpoint, result.category
        summary = category.summary.format(model=self._model, url=endpoint.url, key_variable=endpoint.key_variable)
        return f"{summary} ({self._summarise_detail(result.server_text)}). {hint or category.hint}".rstrip()

    def close(self) -> None:
        self._sdk.close()

    def _set_auth_headers(self, request: Any) -> None:
        """Set the API key on `request`, and remove the headers that are not meant for this endpoint.

        The SDK adds headers from OPENAI_* variables for every host. They are sent only where OPENAI_API_KEY may be
        sent.
        """
        allows_openai_headers = "OPENAI_API_KEY" in self._endpoint.key_variables
        for name in list(request.headers):
            if name == "authorization" or not (allows_openai_headers or _STANDARD_HEADERS.fullmatch(name)):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _send_http_request(self, request: Request, dialect: Dialect) -> Classification:
        self._in_flight.add(threading.get_ident())
        # A server with one slot processes requests sequentially, so the timeout scales with the requests in flight.
        timeout = openai.Timeout(self._timeout_s * len(self._in_flight), connect=10.0)
        try:
            create = self._sdk.chat.completions.with_raw_response.create
            response = create(model=self._model, **dialect.build_body(request), timeout=timeout).http_response
        except openai.APITimeoutError:
            return Classification(TIMEOUT, f"see {TIMEOUT_VARIABLE}")
        except openai.APIConnectionError as error:
            return Classification(UNREACHABLE, str(error.__cause__ or error))
        except openai.APIStatusError as error:
            response = error.response
        finally:
            self._in_flight.discard(threading.get_ident())
        retry_after = _SECONDS.fullmatch(response.headers.get("retry-after", ""))
        retry_after_s = float(retry_after[0]) if retry_after else None
        return classify_response(request, response.status_code, response.text, retry_after_s, bool(self._key))

    def _summarise_detail(self, detail: object) -> str:
        """Return `detail` as one line of at most 400 characters, with the API key redacted.

        A server may quote a prefix or suffix of the key, so every word that contains either is replaced.
        """
        key = self._key if self._key and len(self._key) >= _MIN_SECRET_LENGTH else None
        tokens = str(detail)[:2_000].split()
        redacted_words = ("[key]" if key and (key[:6] in token or key[-4:] in token) else token for token in tokens)
        return to_single_line(" ".join(redacted_words))[:400]

    def _redact_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key and len(self._key) >= _MIN_SECRET_LENGTH else text


def _read_timeout_s() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE, "").strip() or DEFAULT_TIMEOUT_S
    if not _SECONDS.fullmatch(text) or not float(text):
        raise UsageError(f"{TIMEOUT_VARIABLE} must be a positive number of seconds, not {text!r}.")
    return float(text)
