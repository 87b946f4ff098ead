"""Schemas of the agents' replies, with validation and retries."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, model_validator
from pydantic_core import PydanticCustomError

from . import prompts as llm_prompts

# llm(messages, schema) -> text
Llm = Callable[[list[dict[str, str]], dict[str, Any]], str]
_MAX_REPORTED_ERRORS = 4


class InvalidReplyError(ValueError):
    """The error raised when every attempt returned an invalid reply."""


class Reply(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, json_schema_serialization_defaults_required=True
    )

    # A short first field makes the model reason before it responds. Validation enforces neither presence nor length.
    reason: str = Field("", json_schema_extra={"maxLength": 300})


class Proposal(Reply):
    point: list[float]


class Strategy(Reply):
    @model_validator(mode="after")
    def _require_nonzero_weight(self) -> Self:
        if not any(self.model_dump(exclude={"reason"}).values()):
            raise PydanticCustomError("no_weight", "Every weight is 0, but they should sum to 1")
        return self

    def normalise_weights(self) -> dict[str, float]:
        weights = self.model_dump(exclude={"reason"})
        max_weight = max(weights.values())  # dividing by it first keeps the sum finite
        total = sum(weight / max_weight for weight in weights.values())
        return {name: weight / max_weight / total for name, weight in weights.items()}


ReplyT = TypeVar("ReplyT", bound=Reply)


def create_proposal_class(dim: int) -> type[Proposal]:
    point = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=dim, max_length=dim)]
    return create_model("Proposal", __base__=Proposal, point=(point, ...))


def create_strategy_class(criteria: Sequence[str]) -> type[Strategy]:
    weights: dict[str, Any] = {name: (float, Field(ge=0)) for name in criteria}
    return create_model("Strategy", __base__=Strategy, **weights)


def request_valid_reply(
    llm: Llm, prompt: str, reply_class: type[ReplyT], retries: int, on_retry: Callable[[], None]
) -> ReplyT:
    """Return the reply of `llm` to `prompt`, validated by `reply_class`.

    After an invalid reply, resend `prompt` with the validation errors, up to `retries` times.
    """
    content = prompt
    schema = reply_class.model_json_schema(mode="serialization")
    for attempt in range(retries + 1):
        if attempt:
            on_retry()
        text = llm([{"role": "user", "content": content}], schema)
        try:
            return reply_class.model_validate_json(_extract_json_object(text))
        except ValidationError as error:
            error_text = "; ".join(map(_format_validation_error, error.errors()[:_MAX_REPORTED_ERRORS]))
        # The retry omits the invalid reply and its values, because a weak model copies them.
        content = llm_prompts.build_retry_prompt(prompt, error_text)
    attempt_text = f"{retries + 1} tries" if retries else "1 try"
    raise InvalidReplyError(
        f"the model returned no valid {reply_class.__name__.lower()} in {attempt_text}. Last error: {error_text}"
    )


def _extract_json_object(text: str) -> str:
    """Return the JSON object in `text`.

    If the server ignores the schema, `text` may also contain reasoning, a code fence or prose.
    """
    response = text.rpartition("</think>")[2]
    return response[max(response.find("{"), 0) : response.rfind("}") + 1 or None]


def _format_validation_error(error: Any) -> str:
    location = "".join(f"[{part}]" if isinstance(part, int) else part for part in error["loc"])
    return f"{location:.60}: {error['msg']}" if location else str(error["msg"])
