"""Endpoint and API key resolution. No test in this module sends a request."""

import pytest

from harness import UsageError
from harness.llm.endpoint import ANTHROPIC_URL, GEMINI_URL, OPENAI_URL, resolve_endpoint

LOCAL_URL = "http://127.0.0.1:8080/v1"


@pytest.mark.parametrize(
    ("model", "base_url", "environment_url", "expected_url", "expected_key"),
    [
        ("any", None, "", OPENAI_URL, "OPENAI_API_KEY"),
        ("gemini-any", None, "", GEMINI_URL, "GEMINI_API_KEY"),
        ("claude-any", None, "", ANTHROPIC_URL, "ANTHROPIC_API_KEY"),
        ("claude-any", LOCAL_URL, "", LOCAL_URL, "HARNESS_API_KEY"),
        ("any", f"{GEMINI_URL}/", "", GEMINI_URL, "GEMINI_API_KEY"),
        ("any", f"{LOCAL_URL}/chat/completions", "", LOCAL_URL, "HARNESS_API_KEY"),
        ("any", "http://api.openai.com/v1", "", "http://api.openai.com/v1", "HARNESS_API_KEY"),
        ("any", "https://api.openai.com.example/v1", "", "https://api.openai.com.example/v1", "HARNESS_API_KEY"),
        ("any", None, LOCAL_URL, LOCAL_URL, "OPENAI_API_KEY"),
        ("any", "http://127.0.0.1:9090/v1", LOCAL_URL, "http://127.0.0.1:9090/v1", "HARNESS_API_KEY"),
        ("any", OPENAI_URL, LOCAL_URL, OPENAI_URL, "HARNESS_API_KEY"),
    ],
)
def test_each_host_gets_its_own_key(monkeypatch, model, base_url, environment_url, expected_url, expected_key):
    for name in ("OPENAI_API_KEY", "GEMINI_API_KEY", "ANTHROPIC_API_KEY", "HARNESS_API_KEY"):
        monkeypatch.setenv(name, name)
    monkeypatch.setenv("OPENAI_BASE_URL", environment_url)
    endpoint = resolve_endpoint(model, base_url)
    assert (endpoint.url, endpoint.read_api_key()) == (expected_url, expected_key)


def test_only_a_provider_needs_a_key():
    assert resolve_endpoint("any", LOCAL_URL).read_api_key() is None
    with pytest.raises(UsageError, match="set GEMINI_API_KEY"):
        resolve_endpoint("gemini-any", None).read_api_key()


@pytest.mark.parametrize(
    "url", ["", "localhost:11434", "http://", "http://[", "http://h:port", "http://me:secret@h/v1", "http://h?k=secret"]
)
def test_an_invalid_url_is_rejected_without_being_quoted(url):
    with pytest.raises(UsageError, match="base URL") as raised:
        resolve_endpoint("any", url)
    assert "secret" not in str(raised.value)
