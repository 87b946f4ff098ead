"""Tests that the Docker image stores no credentials, and that a failed build reports its cause."""

import base64
import contextlib
import io
import json
import threading
import time
import uuid
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import sandbox
from sandbox.docker import engine, image

PASSWORD, TOKEN, PROXY_PASSWORD = (uuid.uuid4().hex for _ in range(3))
WHEEL = "private-1-py3-none-any.whl"


def build_wheel():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("private.py", "")
        archive.writestr("private-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: private\nVersion: 1\n")
        archive.writestr("private-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("private-1.dist-info/RECORD", "")
    return data.getvalue()


class PackageIndexHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_authorised = self.headers["Authorization"] == "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        self.send_response(200 if is_authorised and "private" in self.path else 404)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(build_wheel() if self.path.endswith(WHEEL) else f'<a href="{WHEEL}">{WHEEL}</a>'.encode())


@pytest.fixture
def docker_api(require_backend):
    require_backend("docker")
    with engine.connect_engine() as api:
        yield api


@pytest.fixture
def private_index(docker_api, monkeypatch, write_file):
    if any(network["Name"] == "bridge" for network in docker_api.networks()):
        pytest.skip("an install reaches this machine's loopback only on an engine without a bridge")
    proxies = {"default": {"ftpProxy": f"http://me:{PROXY_PASSWORD}@127.0.0.1:1"}}
    monkeypatch.setenv("DOCKER_CONFIG", str(write_file("config.json", json.dumps({"proxies": proxies})).parent))
    with HTTPServer(("127.0.0.1", 0), PackageIndexHandler) as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}/{TOKEN}/simple")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield
        server.shutdown()


def test_an_indexs_credentials_are_used_and_not_stored(docker_api, private_index):
    base, tag, log_messages = (
        image.ensure_image(docker_api, False, print),
        f"{image.REPOSITORY}:test-{uuid.uuid4().hex}",
        [],
    )
    base = next(name for layer in docker_api.history(base) for name in layer["Tags"] or () if "libraries-" in name)
    start_time = time.time() - 1
    with pytest.raises(sandbox.SandboxFault, match="No matching distribution found for absent") as failure:
        image.install_libraries(docker_api, base, ["absent"], tag, log_messages.append)
    with contextlib.ExitStack() as stack:
        image.install_libraries(docker_api, base, ["private"], tag, log_messages.append)
        stack.callback(docker_api.remove_image, tag)
        secrets = f"{PASSWORD}|{TOKEN}|{PROXY_PASSWORD}"
        search = f"find / -xdev -type f -newerct @{start_time:.0f} -exec grep -lE '{secrets}' {{}} +"
        options = {"entrypoint": ["sh", "-c", f"{search}; /opt/venv/bin/python -c 'import private; print(1)'"]}
        container = docker_api.create_container(tag, network_disabled=True, use_config_proxy=False, **options)
        stack.callback(docker_api.remove_container, container, force=True)
        docker_api.start(container), docker_api.wait(container)
        assert docker_api.logs(container) == b"1\n"
        stored_metadata = repr([docker_api.inspect_image(tag), docker_api.history(tag), log_messages, failure.value])
    assert "Collecting private" in log_messages
    assert not [secret for secret in (PASSWORD, TOKEN, PROXY_PASSWORD) if secret in stored_metadata]


@pytest.mark.parametrize("settings", [{"credsStore": "absent"}, {"credHelpers": {"example.org": "absent"}}])
def test_a_missing_credential_helper_is_named(require_backend, monkeypatch, write_file, settings):
    require_backend("docker")
    monkeypatch.setenv("DOCKER_CONFIG", str(write_file("config.json", json.dumps(settings)).parent))
    monkeypatch.setattr(image, "_create_build_context", lambda: b"never built")
    with pytest.raises(sandbox.SandboxFault, match=r"docker-credential-absent not installed.*config\.json"):
        sandbox.prepare_backend("docker", print)


@pytest.mark.parametrize(
    "address",
    ["https://me:[secret@host/simple", "https://secret@host", "https://host/secret/simple/", "me:secret@host:80"],
)
def test_no_form_of_address_shows_its_secret(address):
    line = image._redact_credentials(f"Cannot reach {address}, with url: /{address.split('/', 3)[-1]}numpy/", [address])
    assert "host" in line and "secret" not in line


@pytest.mark.parametrize(
    "error_event",
    [
        {"errorDetail": {"code": 1, "message": "disk full"}},
        {"errorDetail": {"code": 1}, "error": "disk full"},
        {"error": "disk full"},
    ],
)
def test_build_error_is_read_from_either_field(error_event):
    with pytest.raises(sandbox.SandboxFault, match="Step 1\ndisk full"):
        image._raise_errors([{"stream": "Step 1\n"}, error_event])
