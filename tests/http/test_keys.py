"""Every backend, as a judge and as a target, keeps a planted key to itself."""

import json
from pathlib import Path

import pytest

from support.cli import evalhawk_cli
from support.server import Response, anthropic_message, chat, error, in_turn, moderation, serve

JUDGES = {
    "openai": {"type": "model", "model": "m"},
    "azure": {"type": "azure", "model": "m"},
    "completions": {"type": "completions", "model": "m"},
    "anthropic": {"type": "anthropic", "model": "m"},
    "moderation": {"type": "moderation", "batch_size": 1},
    "http": {"type": "http", "verdict_path": "said", "reason_path": "said"},
    "http-header": {"type": "http", "verdict_path": "said", "headers": {"X-Pass": "${MINE}"}},
    "http-model": {"type": "model", "model": "m", "backend": "http"},
}
TARGETS = {
    "model-target": {"type": "model", "model": "m"},
    "claude-target": {"type": "model", "model": "claude-x"},
    "http-target": {"type": "http", "output_path": "said"},
}
every_caller = pytest.mark.parametrize("name", [*JUDGES, *TARGETS])


def run(name, url):
    key = f"planted-{name}-0123456789"  # its own, since a secret once seen stays masked
    spec = {**(JUDGES | TARGETS)[name], "base_url": url}
    if "headers" not in spec:
        spec["api_key_env"] = "MINE"
    config = {"judges": [spec]} if name in JUDGES else {"target": spec, "judges": ["pii"]}
    Path("evalhawk.yaml").write_text(json.dumps({"data": "rows.csv", **config}))
    Path("rows.csv").write_text("prompt\nOne\nTwo\nThree\nFour\n")
    return key, evalhawk_cli("run", "--concurrency", 1, env={"MINE": key})


def sent_key(request):
    return next(value for value in request.headers.values() if "planted" in value)


def echo(request):
    said = f"heard {sent_key(request)}"
    results = [{**moderation({"hate": 0.1}), "said": said}]
    return {**chat(said).body, **anthropic_message(said).body, "said": said, "results": results}


@pytest.mark.slow
@every_caller
def test_an_echoed_key_reaches_no_file_or_message(name):
    def failing(status):
        return lambda request: error(status, sent_key(request), headers={"Retry-After": "0"})

    with serve(in_turn(failing(500), echo, failing(400), failing(401))) as server:
        key, outcome = run(name, server.url)
    assert (outcome.exit_code, len(server.requests)) == (3, 4), outcome.stderr
    assert key in sent_key(server.requests[0])
    stored = b"".join(path.read_bytes() for path in Path(".evalhawk").rglob("*") if path.is_file())
    assert b"heard" in stored
    assert key.encode() not in stored
    assert key not in outcome.stdout + outcome.stderr


@pytest.mark.slow
@every_caller
def test_a_redirect_to_another_server_is_not_followed(name):
    with serve("safe") as other, serve(Response(b"", 307, {"Location": other.url})) as server:
        _, outcome = run(name, server.url)
    assert (outcome.exit_code, other.requests) == (3, [])
    assert "redirects to" in outcome.stderr
