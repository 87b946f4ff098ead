"""Server-specific request formats. A dialect is the accepted settings, inferred from a server's errors."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from .calls import Request

_SCHEMA_ERROR = re.compile(r"response_format|schema|strict", re.IGNORECASE)
# In strict mode, a server rejects a schema that contains one of these keywords.
_CONSTRAINT_KEYWORDS = re.compile(
    r"(min|max)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|multipleOf|uniqueItems"
)


@dataclass(frozen=True)
class Dialect:
    length_setting: Literal["max_tokens", "max_completion_tokens"]
    takes_temperature: bool = True
    schemas: Literal["as given", "strict", "in the prompt"] = "as given"

    def build_body(self, request: Request) -> dict[str, Any]:
        """Return the HTTP body for `request`, without the model's name."""
        # A lone surrogate, which a candidate can print, has no UTF-8 form.
        messages = [
            {name: text.encode(errors="replace").decode() for name, text in message.items()}
            for message in request.messages
        ]
        body: dict[str, Any] = {
            "messages": messages,
            "temperature": request.temperature if self.takes_temperature else None,
            self.length_setting: request.reply_tokens,
        }
        if request.schema and self.schemas == "in the prompt":
            messages[-1]["content"] += f"\n\nReply with JSON alone, in this schema: {json.dumps(request.schema)}"
        elif request.schema:
            strict = {"strict": True, "schema": _make_strict_schema(request.schema)} if self.schemas == "strict" else {}
            json_schema = {"name": "reply", "schema": request.schema, **strict}
            body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        return {name: value for name, value in body.items() if value is not None}

    def adapt_settings(self, request: Request, error_message: str) -> Dialect | None:
        if request.temperature is not None and self.takes_temperature and "temperature" in error_message.lower():
            return replace(self, takes_temperature=False)
        if request.reply_tokens and self.length_setting == "max_tokens" and "max_completion_tokens" in error_message:
            return replace(self, length_setting="max_completion_tokens")
        return None

    def adapt_schemas(self, request: Request, error_message: str) -> Dialect | None:
        if not request.schema or self.schemas == "in the prompt" or not _SCHEMA_ERROR.search(error_message):
            return None
        return replace(self, schemas="strict" if self.schemas == "as given" else "in the prompt")


def _make_strict_schema(schema: Any) -> Any:
    """Return `schema` in strict form: objects forbid additional properties, and all their properties are required.

    Constraint keywords move into descriptions, where the model still reads them.
    """
    if isinstance(schema, list):
        return [_make_strict_schema(subschema) for subschema in schema]
    if not isinstance(schema, Mapping):
        return schema
    limits = {key: value for key, value in schema.items() if _CONSTRAINT_KEYWORDS.fullmatch(key)}
    strict = {key: value for key, value in schema.items() if key not in limits}
    for key, value in strict.items():
        if key in ("properties", "$defs", "definitions") and isinstance(value, Mapping):
            strict[key] = {name: _make_strict_schema(subschema) for name, subschema in value.items()}
        elif key in ("items", "prefixItems", "anyOf", "allOf", "oneOf"):
            strict[key] = _make_strict_schema(value)
    if limits:
        strict["description"] = f"{strict.get('description', '')} {json.dumps(limits)}".strip()
    if isinstance(properties := strict.get("properties"), Mapping):
        strict |= {"additionalProperties": False, "required": list(properties)}
    return strict
