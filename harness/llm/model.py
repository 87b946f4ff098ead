"""The model interface: a request is looked up in the store, then checked against the token limit, then sent."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..digests import compute_digest
from ..errors import HarnessFault, RejectedRequestError, UsageError
from ..storage.schema import REPLY_FIELDS, REQUEST_FIELDS, decode_fields, encode_fields
from .calls import Reply, Request, TokenLimitError
from .endpoint import resolve_endpoint

if TYPE_CHECKING:
    from ..storage.runs import RunSpec
    from ..storage.store import Store
    from .client import Client

TOPIC = "model-calls/1"


class Model:
    """A thread-safe language model. After a permanent server or account error, every later request fails."""

    def __init__(
        self,
        name: str,
        base_url: str | None,
        store: Store,
        max_tokens: int | None = None,
        log_message: Callable[[str], None] = lambda message: None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise UsageError(f"model must be a non-empty, printable model name, not {name!r}.")
        self.name, self.max_tokens = name.strip(), max_tokens
        self.endpoint = resolve_endpoint(self.name, base_url)
        self.identity = f"{self.name} at {self.endpoint.url}"
        self.tokens_spent = 0  # by this command: stored replies are free
        self.reported_model_names: set[str] = set()  # the model names in all replies used, including stored replies
        self._store, self._log_message = store, log_message
        self._client: Client | None = None
        self._failure: Exception | None = None
        self._stop_event, self._lock = threading.Event(), threading.Lock()

    def get_stored_reply(self, request: Request, slot: Any) -> Reply | None:
        call = self._store.read_entry(TOPIC, self._compute_key(request, slot))
        return call and Reply(**decode_fields(call["reply"], REPLY_FIELDS))

    def request_reply(self, request: Request, slot: Any, capped: bool = True) -> Reply:
        """Return the reply to `request`. `slot` is any JSON value that distinguishes identical requests."""
        reply = self.get_stored_reply(request, slot) or self._fetch_reply(request, slot, capped)
        if reply.model:
            self.reported_model_names.add(reply.model)
        return reply

    def _fetch_reply(self, request: Request, slot: Any, capped: bool) -> Reply:
        call = {
            "model": self.identity,
            "request": encode_fields(request, REQUEST_FIELDS),
            "reply": encode_fields(self._send_request(request, capped), REPLY_FIELDS),
        }
        return Reply(
            **decode_fields(
                self._store.put_entry_if_absent(TOPIC, self._compute_key(request, slot), call)["reply"], REPLY_FIELDS
            )
        )

    def serve_run_request(self, spec: RunSpec, call_index: int, messages: Any, schema: Any) -> tuple[str, int]:
        """Return the reply text and token count for call `call_index` of the sandboxed run `spec`.

        A replay of the run has the same seed, so it gets the same replies.
        """
        reply = self.request_reply(Request(messages, schema), ["run", spec.seed, call_index])
        return reply.text, reply.tokens

    def close(self) -> None:
        with self._lock:
            self._stop_event.set()
            if self._client:
                self._client.close()

    def _compute_key(self, request: Request, slot: Any) -> str:
        return compute_digest(self.identity, slot, encode_fields(request, REQUEST_FIELDS))

    def _check_token_cap(self, capped: bool) -> None:
        if capped and self.max_tokens is not None and self.tokens_spent >= self.max_tokens:
            raise TokenLimitError(
                f"{self.tokens_spent:,} tokens are spent, and --max-tokens is {self.max_tokens:,}. "
                "Received replies are stored; the same command resumes."
            )

    def _send_request(self, request: Request, capped: bool) -> Reply:
        try:
            return self._get_client().send_request(request, lambda: self._check_token_cap(capped))
        except (RejectedRequestError, TokenLimitError):
            raise
        except (UsageError, HarnessFault) as error:
            with self._lock:
                self._failure = self._failure or error
                self._stop_event.set()
            raise self._failure from None

    def _record_tokens(self, tokens: int) -> None:
        with self._lock:
            self.tokens_spent += tokens

    def _get_client(self) -> Client:
        with self._lock:
            if self._client is None:
                from .client import Client

                self._client = Client(
                    self.name, self.endpoint, self._log_message, self._record_tokens, self._stop_event
                )
            return self._client
