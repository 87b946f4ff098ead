"""Language models behind an OpenAI-compatible endpoint. Every call is stored, so it replays without the model."""

from .calls import PromptTooLongError, RefusedReplyError, Reply, Request, TokenLimitError
from .model import Model

__all__ = ["Model", "PromptTooLongError", "RefusedReplyError", "Reply", "Request", "TokenLimitError"]
