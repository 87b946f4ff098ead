"""The request, reply and exception types of model calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import HarnessFault, RejectedRequestError


@dataclass(frozen=True)
class Request:
    """A chat completion request. A setting of None selects the server's default."""

    messages: Sequence[Mapping[str, str]]
    schema: Mapping[str, Any] | None = None  # a JSON schema for the reply
    temperature: float | None = None
    reply_tokens: int | None = None  # the maximum length of the reply


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: int  # of the prompt and the reply, hidden reasoning included
    cut_off: bool = False
    model: str = ""  # as reported by the server: the requested name may be an alias or a router


class TokenLimitError(HarnessFault):
    """The command has reached its --max-tokens limit."""


class PromptTooLongError(RejectedRequestError):
    """The request exceeds the model's context window. Other requests may succeed."""


class RefusedReplyError(RejectedRequestError):
    """The model or a content filter refused to reply. The provider charged `tokens` for the request."""

    def __init__(self, message: str, tokens: int = 0) -> None:
        super().__init__(message)
        self.tokens = tokens
