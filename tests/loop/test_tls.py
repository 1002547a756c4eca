"""A provider behind HTTPS, with a certificate from the operator's own authority."""

import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest
from loop.chat_server import ChatServer, answer, shell
from node import Node


@pytest.fixture(scope="module")
def certificate():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # splox-loop reads the certificate as an unprivileged user.
        command = (
            "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out crt"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        yield folder / "crt"


@pytest.fixture(scope="module")
def server(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_name("key"))
    with ChatServer(tls) as running:
        yield running


@pytest.fixture(scope="module")
def node(server, certificate):
    config = "".join(
        f'[providers.{slug}]\napi = "openai-chat"\n'
        f'base_url = "https://{host}:{server.server_port}/v1"\n'
        for slug, host in (("mock", "localhost"), ("misnamed", "127.0.0.1"))
    )
    with Node(config, env={"SSL_CERT_FILE": str(certificate)}) as running:
        yield running


def test_a_trusted_certificate_carries_a_run(chat):
    assert chat.run(shell("true"), answer("ok"))["text"] == "ok"


def test_a_certificate_for_another_name_gets_no_request_and_no_retry(chat):
    chat.declare(provider="misnamed")
    assert "certificate" in chat.failure()
    assert not chat.server.requests and not chat.seen("model.retry")
