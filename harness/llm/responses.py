"""Schemas of server responses. The SDK does not validate them, and servers report errors in different fields."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from pydantic import BaseModel, NonNegativeInt

from .calls import Request

# Every tokeniser in use produces at least one token per match: a word, up to three digits, or a run of punctuation.
_TOKEN_LOWER_BOUND = re.compile(r"[^\w\s]?[^\W\d]+|\d{1,3}|[^\w\s]+")
_CHARACTERS_PER_TOKEN = 4


class ContentChunk(BaseModel):
    """One part of a message's content. A reasoning chunk has the type "thinking" and is not part of the reply."""

    type: str = "text"
    text: str | None = None
    refusal: str | None = None


class Message(BaseModel):
    content: str | list[ContentChunk] | None = None
    refusal: str | None = None


class Choice(BaseModel):
    message: Message | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None  # OpenRouter: the upstream provider's value
    error: Any = None


class Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None


class Completion(BaseModel):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    model: str | None = None
    system_fingerprint: str | None = None
    error: Any = None

    @property
    def choice(self) -> Choice:
        return (self.choices or [Choice()])[0]

    @property
    def message(self) -> Message:
        return self.choice.message or Message()

    @property
    def text(self) -> str:
        content = self.message.content or ""
        if isinstance(content, list):
            content = "".join(chunk.text or "" for chunk in content if chunk.type == "text")
        # A reply that ends within a character may contain a lone surrogate, which UTF-8 cannot encode.
        return content.encode(errors="replace").decode()

    @property
    def refusal(self) -> str:
        chunks = self.message.content if isinstance(self.message.content, list) else []
        return self.message.refusal or "".join(chunk.refusal or "" for chunk in chunks)

    @property
    def prompt_tokens(self) -> int:
        return (self.usage and self.usage.prompt_tokens) or 0

    @property
    def is_from_ollama(self) -> bool:
        return self.system_fingerprint == "fp_ollama"

    @property
    def may_fill_context(self) -> bool:
        """Older Ollama versions truncate to exactly the context size, but an intact prompt can have that length too."""
        return self.is_from_ollama and self.prompt_tokens >= 2_048 and self.prompt_tokens.bit_count() == 1

    def count_tokens(self, request: Request) -> int:
        usage = self.usage or Usage()
        reported_count = max(usage.total_tokens or 0, self.prompt_tokens + (usage.completion_tokens or 0))
        # Without an estimate, a server that reports no usage would never reach the token limit.
        character_count = len(self.text) + sum(len(message["content"]) for message in request.messages)
        return reported_count or character_count // _CHARACTERS_PER_TOKEN + 1

    def is_prompt_truncated(self, request: Request) -> bool:
        """Return True if `prompt_tokens` is below a lower bound for `request`. Ollama truncates without an error."""
        # Some other servers exclude cached tokens from the count, so there it must also be near a context size.
        is_near_context_size = self.prompt_tokens > 500 and (self.prompt_tokens + 4) % 512 <= 8
        min_token_count = sum(len(_TOKEN_LOWER_BOUND.findall(message["content"])) for message in request.messages)
        return (self.is_from_ollama or is_near_context_size) and 0 < self.prompt_tokens < 0.9 * min_token_count


class ErrorBody(NamedTuple):
    message: str
    codes: tuple[str, ...] = ()  # every machine-readable code and type in the body


def parse_error_body(body: Any) -> ErrorBody:
    """Extract the message and the error codes from the response `body`.

    Gemini wraps its error in a list, OpenRouter adds the upstream error as `metadata`, and Anthropic adds `details`.
    """
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    if not isinstance(body, dict):
        return ErrorBody(str(body))
    metadata: dict[str, Any] = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
    details: dict[str, Any] = body["details"] if isinstance(body.get("details"), dict) else {}
    message = f"{body.get('message') or body.get('detail') or body} {metadata.get('raw') or ''}".strip()
    codes = (body.get("code"), body.get("type"), metadata.get("error_type"), details.get("error_code"))
    return ErrorBody(message, tuple(str(code) for code in codes if code))
