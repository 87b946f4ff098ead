"""Resolution of a model's endpoint URL, and of the API key that may be sent to it."""

from __future__ import annotations

import ipaddress
import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from ..errors import UsageError

OPENAI_URL = "https://api.openai.com/v1"
GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta/openai"
ANTHROPIC_URL = "https://api.anthropic.com/v1"
_URLS_BY_MODEL_PREFIX = {"gemini": GEMINI_URL, "claude": ANTHROPIC_URL}
_KEY_VARIABLES_BY_URL = {
    GEMINI_URL: ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ANTHROPIC_URL: ("ANTHROPIC_API_KEY", "HARNESS_API_KEY"),
    "https://openrouter.ai/api/v1": ("OPENROUTER_API_KEY", "HARNESS_API_KEY"),
}


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variables: tuple[str, ...]  # the only environment variables whose value may be sent to `url`

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def is_openai(self) -> bool:
        return _parse_origin(self.url) == _parse_origin(OPENAI_URL)

    @property
    def key_variable(self) -> str:
        """The first of `key_variables` that is set, or else the first of them."""
        return next((name for name in self.key_variables if os.environ.get(name, "").strip()), self.key_variables[0])

    def read_api_key(self) -> str | None:
        key = os.environ.get(self.key_variable, "").strip()
        if not key and _parse_origin(self.url) in map(_parse_origin, (OPENAI_URL, *_KEY_VARIABLES_BY_URL)):
            raise UsageError(
                f"{self.url} requires an API key: set {self.key_variable}. For another server, set --base-url."
            )
        if not key.isascii() or not key.isprintable():
            raise UsageError(
                f"{self.key_variable} contains a non-ASCII or non-printable character. Copy the key again."
            )
        return key or None


def resolve_endpoint(model: str, base_url: str | None) -> Endpoint:
    """Return the endpoint for `model` and `base_url`.

    A provider's key is sent only to that provider, or for OPENAI_API_KEY to the address in OPENAI_BASE_URL.
    """
    environment_url = os.environ.get("OPENAI_BASE_URL", "").strip()
    if base_url is None:
        provider_urls = (url for prefix, url in _URLS_BY_MODEL_PREFIX.items() if model.lower().startswith(prefix))
        base_url = environment_url or next(provider_urls, OPENAI_URL)
    url = _check_url(base_url)
    key_variables = next(
        (
            keys
            for provider_url, keys in _KEY_VARIABLES_BY_URL.items()
            if _parse_origin(provider_url) == _parse_origin(url)
        ),
        ("HARNESS_API_KEY",),
    )
    if _parse_origin(url) == _parse_origin(environment_url or OPENAI_URL):
        return Endpoint(url, ("OPENAI_API_KEY", *key_variables))
    return Endpoint(url, key_variables)


def _check_url(base_url: str) -> str:
    # The messages omit the URL, which may contain a secret.
    url = base_url.strip().rstrip("/").removesuffix("/chat/completions") if isinstance(base_url, str) else ""
    scheme, host, _ = _parse_origin(url)
    if scheme not in ("http", "https") or not host or not url.isprintable() or " " in url:
        raise UsageError("The base URL must be an http or https address, such as http://localhost:11434/v1.")
    if any(character in url for character in "@?#"):
        raise UsageError(
            "The base URL is stored, so it must not contain a password or query. Put a key in HARNESS_API_KEY."
        )
    return url


def _parse_origin(url: str) -> tuple[str, str | None, int | None]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return "", None, None
