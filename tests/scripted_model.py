"""An OpenAI-compatible server on loopback that returns scripted responses.

with ScriptedModel(lambda call: f"You said {call.prompt}") as server:
    harness.run("llm-single-agent", **server.options)
assert len(server.calls) == 30
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    number: int  # in order of arrival, from 0
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.messages)

    @property
    def schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")


@dataclass
class ScriptedResponse:
    """A completion, or an error with the message `text` if `status` is not 200."""

    text: str | None = ""
    status: int = 200
    finish_reason: str = "stop"
    tokens: int | None = 100  # None omits `usage`
    delay_s: float = 0.0
    headers: dict = field(default_factory=dict)
    code: str | None = None
    fields: dict = field(default_factory=dict)  # additional top-level fields of the completion
    raw: bytes | None = None  # sent instead of the JSON body

    def encode_body(self):
        if self.raw is not None:
            return self.raw
        if self.status != 200:
            return json.dumps({"error": {"message": self.text, "code": self.code}}).encode()
        message = {"role": "assistant", "content": self.text}
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        completion = {"id": "scripted", "object": "chat.completion", "created": 0, "model": "scripted"}
        if self.tokens is not None:
            prompt_tokens = self.tokens // 2
            usage = {
                "prompt_tokens": prompt_tokens,
                "completion_tokens": self.tokens - prompt_tokens,
                "total_tokens": self.tokens,
            }
            completion["usage"] = usage
        return json.dumps({**completion, "choices": [choice], **self.fields}).encode()


class ScriptedModel:
    """A mock model server. `script` is a function from a Call to text or a ScriptedResponse, or a list of those.

    A list is returned in order, and its last item repeats.
    """

    def __init__(self, script):
        self.script, self.calls = script, []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.options = {"model": "scripted", "base_url": self.url}
        self.arguments = ["--model", "scripted", "--base-url", self.url]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def handle_request(self, path, headers, body):
        with self._lock:
            call = Call(len(self.calls), path, headers, body)
            self.calls.append(call)
        response = self.script(call) if callable(self.script) else self.script[min(call.number, len(self.script) - 1)]
        return response if isinstance(response, ScriptedResponse) else ScriptedResponse(response)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        response = self.server.model.handle_request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        time.sleep(response.delay_s)
        content = response.encode_body()
        with suppress(ConnectionError):  # the client may have timed out, or been killed
            self.send_response(response.status)
            for name, value in {"content-type": "application/json", **response.headers}.items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass
