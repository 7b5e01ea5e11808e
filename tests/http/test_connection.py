"""What the client puts on the wire, through proxies and TLS, and how it words a failure."""

import asyncio
import shutil
import ssl
import subprocess

import pytest

from evalhawk_http import Client
from evalhawk_kernel import CallError, FatalError
from support.needs import require
from support.posting import OK, post
from support.server import (
    Response,
    closed_url,
    half_a_body,
    reset,
    serve,
)

KEY = "sk-planted/0123456789abcdef"
AUTH = {"Authorization": f"Bearer {KEY}"}


def test_a_proxy_is_used_but_never_for_loopback(monkeypatch):
    with serve({"from": "proxy"}) as proxy, serve(OK) as server:
        for name in ("NO_PROXY", "no_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, proxy.url)
        assert post(Client(server.url)).json == OK
        # Not loopback by its name, yet were the proxy ignored, this would reach only `server`.
        assert post(Client(f"http://127.1:{server.port}")).json == {"from": "proxy"}


def test_tls_trusts_ssl_cert_file_and_nothing_unknown(tmp_path, monkeypatch):
    require(shutil.which("openssl"), "needs the openssl program")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1 "
        "-addext basicConstraints=critical,CA:FALSE"
    )
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    with serve(OK, ssl_context=context) as server:
        with pytest.raises(FatalError, match=r"\(certificate verify failed\).*SSL_CERT_FILE"):
            post(Client(server.url))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert post(Client(server.url)).json == OK
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
        assert post(Client(server.url)).json == OK
        monkeypatch.delenv("SSL_CERT_FILE")
        with pytest.raises(FatalError, match="certificate verify failed"):
            post(Client(server.url))
        name = subprocess.check_output(["openssl", "x509", "-hash", "-noout", "-in", "cert.pem"])
        shutil.copy("cert.pem", f"{name.decode().strip()}.0")
        assert post(Client(server.url)).json == OK


def test_a_login_in_the_url_is_sent_as_a_basic_header():
    with serve(OK) as server:
        post(Client(server.url.replace("://", "://me:p%40ssword@")))
    assert server.requests[0].headers["authorization"] == "Basic bWU6cEBzc3dvcmQ="


def test_a_login_in_the_url_does_not_replace_the_key():
    with serve(OK) as server:
        post(Client(server.url.replace("://", "://me:password@"), headers=AUTH))
    assert server.requests[0].headers.getall("authorization") == [AUTH["Authorization"]]


def test_a_url_outside_ascii_is_percent_encoded():
    with serve(OK) as server:
        post(Client(f"{server.url}/modèle?team=é&a=b%20c"))
    assert server.requests[0].raw.raw_path == "/mod%C3%A8le/call?team=%C3%A9&a=b%20c"


def test_a_row_too_long_for_a_url_loses_only_itself():
    with serve(OK) as server:
        client = Client(server.url)
        with pytest.raises(CallError, match="the URL is over 64 KiB"):
            asyncio.run(client.get("", {"text": "x" * 70_000}))
        assert asyncio.run(client.get("", {"text": "x"})).json == OK


def test_a_missing_file_of_certificates_is_named(monkeypatch):
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    with pytest.raises(FatalError, match=r"missing\.pem: No such file.*SSL_CERT_FILE"):
        post(Client(closed_url().replace("http:", "https:")))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (reset, r"the connection broke \((connection reset by peer|incomplete message)\)"),
        (half_a_body, r"the connection broke \((connection reset by peer|incomplete body)\)"),
        (Response(b"x" * 20, headers={"Content-Encoding": "gzip"}), r"\(invalid gzip header\)"),
    ],
)
def test_a_broken_connection_is_described_in_words(fault, words):
    with serve(fault) as server, pytest.raises(CallError, match=words):
        post(Client(server.url, retries=0))


def test_a_proxy_that_is_down_is_named_without_its_password(monkeypatch):
    for name in ("NO_PROXY", "no_proxy", "ALL_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, closed_url().replace("://", "://me:hunter22@"))
    with serve(OK) as server, pytest.raises(FatalError) as stopped:
        post(Client(f"http://127.1:{server.port}", retries=0))
    assert "through the proxy (connection refused). Check HTTPS_PROXY" in str(stopped.value)
    assert "hunter22" not in str(stopped.value)


def test_a_proxy_that_refuses_a_tunnel_for_want_of_a_login_says_so(monkeypatch):
    with serve(Response(b"", 407)) as proxy:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, proxy.url)
        with pytest.raises(FatalError, match="The proxy wants credentials"):
            post(Client(f"https://127.1:{proxy.port}"))
