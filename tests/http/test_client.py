import asyncio
import gzip
import time
from email.utils import formatdate

import pytest

from evalhawk_http import Address, Client
from evalhawk_kernel import CallError, FatalError, InputError
from evalhawk_sdk.internal.calling.context import running
from support.listener import Listener, listening
from support.posting import OK, post, post_all
from support.server import (
    Response,
    closed_url,
    endless_body,
    error,
    half_a_body,
    hang,
    in_turn,
    reset,
    serve,
)

NOW = {"retry-after-ms": "0"}
KEY = "sk-planted/0123456789abcdef"
AUTH = {"Authorization": f"Bearer {KEY}"}


def harmless(body):
    return {"row": "hello"}


def test_posts_and_gets_json_under_the_url_and_keeps_its_query():
    with serve(OK) as server:
        client = Client(f"{server.base_url}/?api-version=1", headers={"X-Team": "a"})
        assert post(client, {"text": "é\ud800"}).json == OK
        assert asyncio.run(client.get("items", {"cursor": "a b"})).json == OK
    sent, got = server.requests
    assert (sent.path, sent.json, sent.headers["x-team"]) == ("/v1/call", {"text": "é\ud800"}, "a")
    assert (got.method, got.query) == ("GET", {"api-version": "1", "cursor": "a b"})


def test_serves_one_event_loop_after_another_and_after_close():
    with serve(OK) as server:
        client = Client(server.url)
        assert post(client).json == post(client).json == OK
        asyncio.run(client.close())
        assert post(client).json == OK


def test_calls_overlap():
    async def when_all_arrived(request):
        while len(server.requests) < 40:
            await asyncio.sleep(0.005)
        return OK

    with serve(when_all_arrived) as server:
        assert post_all(Client(server.url), range(40), concurrency=40) == [OK] * 40
    assert server.most_in_flight == 40


@pytest.mark.parametrize(
    "fault",
    [
        *(error(status, headers=NOW) for status in (408, 409, 429, 500, 503, 529)),
        error(400, headers={"x-should-retry": "true", **NOW}),
        error(200, code=502, headers=NOW),
        Response(b"<html>Bad gateway</html>", 502, NOW),
        Response(b'{"ok": tr'),
        reset,
        half_a_body,
    ],
)
def test_a_passing_fault_is_retried_visibly_and_each_attempt_is_paced(fault):
    with serve(in_turn(fault, OK)) as server, listening() as run:
        assert post(Client(server.url)).json == OK
    assert (len(server.requests), run.paced, len(run.retries)) == (2, 2, 1)


@pytest.mark.parametrize(
    ("fault", "attempts"),
    [
        (error(500, "boom", headers=NOW), 3),
        (error(429, "boom", headers=NOW), 7),
        (error(400, "boom"), 1),
        (error(500, "boom", headers={"x-should-retry": "false"}), 1),
        (Response({"object": "error", "message": "boom", "code": 400}, 400), 1),
        (Response([{"error": {"message": "boom"}}], 400), 1),
        (Response({"error": "boom"}, 400), 1),
        (Response({"detail": "boom"}, 422), 1),
    ],
)
def test_retries_are_bounded_and_the_error_quotes_the_server(fault, attempts):
    with serve(fault) as server, pytest.raises(CallError, match=r"HTTP \d+: boom"):
        post(Client(server.url, retries=2))
    assert len(server.requests) == attempts


@pytest.mark.parametrize(
    ("headers", "low", "high"),
    [
        (lambda: {"retry-after-ms": "1500", "Retry-After": "50"}, 1.5, 1.9),
        (lambda: {"Retry-After": "20.5"}, 20.5, 21.5),
        (lambda: {"Retry-After": formatdate(time.time() + 60, usegmt=True)}, 50, 61),
        (lambda: {"Retry-After": "soon"}, 0.25, 0.5),
        (lambda: {"Retry-After": "nan"}, 0.25, 0.5),
    ],
)
def test_the_wait_is_the_one_the_server_asks_for(headers, low, high):
    class Impatient(Listener):
        def retrying(self, cause, delay):
            raise InterruptedError(delay)

    with (
        serve(error(429, headers=headers())) as server,
        running(Impatient()),
        pytest.raises(InterruptedError) as wait,
    ):
        post(Client(server.url))
    assert low <= wait.value.args[0] <= high


def test_the_wait_is_kept_and_is_no_part_of_the_latency():
    with serve(in_turn(error(429, headers={"Retry-After": "0.3"}), OK)) as server:
        started = time.perf_counter()
        response = post(Client(server.url))
        assert time.perf_counter() - started >= 0.3 + response.latency


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (error(401, "Incorrect API key"), "Check the API key"),
        (error(403, "Forbidden"), "Check the API key"),
        (error(400, "API key not valid"), "Check the API key"),
        (error(404, "The model `x` does not exist"), "model's name"),
        (error(400, "x is not a valid model ID"), "model's name"),
        (Response(b"404 page not found", 404), "URL's path"),
        (error(429, type="insufficient_quota"), "quota"),
        (error(402), "credit"),
        (error(200, code=402), "credit"),
        (error(429, headers={"Retry-After": "86400"}), "86400 s"),
    ],
)
def test_a_fault_that_strikes_every_row_stops_at_once_with_a_remedy(fault, remedy):
    with serve(fault) as server, listening() as run, pytest.raises(FatalError, match=remedy):
        post(Client(server.url, harmless=harmless))
    assert len(server.requests) <= 2
    assert not run.retries


def test_a_server_that_is_not_running_stops_the_run():
    with pytest.raises(FatalError, match="server is running"):
        post(Client(closed_url()))


@pytest.mark.slow
def test_a_server_that_dies_half_way_stops_the_run():
    async def main(server):
        client = Client(server.url, retries=1)
        await client.post("call", OK)
        server.stop()
        await client.post("call", OK)

    with serve(OK) as server, pytest.raises(FatalError, match="cannot connect"):
        asyncio.run(main(server))


@pytest.mark.slow
@pytest.mark.parametrize("successes", [0, 5])
@pytest.mark.parametrize("test_request", [harmless, None])
@pytest.mark.parametrize("fault", [hang, reset, error(502, headers=NOW), error(400)])
def test_a_server_that_fails_every_call_stops_the_run(fault, test_request, successes):
    with serve(in_turn(*[OK] * successes, fault)) as server:
        client = Client(server.url, timeout=0.2, retries=0, harmless=test_request)
        with pytest.raises(FatalError):
            post_all(client, range(500))
    assert len(server.requests) < 50


@pytest.mark.parametrize(
    "fault", [reset, error(500), error(400), error(403, "Blocked"), error(400, "invalid api key")]
)
@pytest.mark.parametrize("bad", [range(30), range(10, 40), range(40)], ids=["first", "last", "all"])
def test_bad_rows_never_stop_the_run_even_when_they_come_together(fault, bad):
    def handler(request):
        return in_turn(fault if request.json["row"] in bad else OK)(request)

    with serve(handler) as server:
        results = post_all(Client(server.url, retries=0, harmless=harmless), range(40))
    assert [row for row in range(40) if results[row] != OK] == list(bad)


@pytest.mark.slow
def test_a_silent_server_is_tested_while_its_first_calls_still_wait(monkeypatch):
    for module in ("_client", "_health"):
        monkeypatch.setattr(f"evalhawk_http.{module}.PROBE_SECONDS", 0.7)
    with serve(hang) as server, pytest.raises(FatalError, match=r"within 1\.4 s"):
        post_all(Client(server.url, timeout=1.4, harmless=harmless), range(4))
    assert (len(server.requests), server.most_in_flight) == (5, 5)


@pytest.mark.slow
def test_a_row_that_hangs_is_only_that_rows_error():
    with serve(lambda request: hang(request) if request.json["row"] == 0 else OK) as server:
        client = Client(server.url, timeout=1, retries=0, harmless=harmless)
        stuck, fine = post_all(client, range(2), concurrency=1)
    assert "within 1 s" in str(stuck)
    assert fine == OK


@pytest.mark.parametrize(
    "flood",
    [endless_body, Response(gzip.compress(b" " * 2**24), headers={"Content-Encoding": "gzip"})],
    ids=["endless", "gzip"],
)
def test_reply_size_is_bounded(flood):
    with serve(flood) as server, pytest.raises(CallError, match="exceeds 1 MiB"):
        post(Client(server.url, max_bytes=2**20))


def test_a_long_reply_arrives_whole():
    body = {"text": "é" * 300_000}
    with serve(body) as server:
        assert post(Client(server.url)).json == body


@pytest.mark.parametrize("page", [b"<html>Sign in</html>", b"[" * 100_000], ids=["html", "deep"])
def test_a_reply_that_is_not_json_is_named(page):
    with serve(Response(page)) as server, pytest.raises(FatalError, match="not JSON"):
        post(Client(server.url, retries=0))


def test_a_redirect_within_the_server_is_followed():
    with serve(in_turn(Response(b"", 307, {"Location": "/moved"}), OK)) as server:
        assert post(Client(server.url, headers=AUTH)).json == OK
    assert (server.requests[1].path, server.requests[1].json) == ("/moved", OK)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_nothing_is_sent_on_to_another_server(status):
    with (
        serve(OK) as other,
        serve(Response(b"", status, {"Location": other.url})) as server,
        pytest.raises(FatalError, match=f"redirects to {other.url}"),
    ):
        post(Client(server.url, headers=AUTH))
    assert not other.requests


def test_an_echoed_key_is_masked_in_messages_and_kept_for_the_judges():
    escaped = Response(b'{"said": "%s"}' % KEY.replace("/", "\\/").encode())
    answers = error(500, KEY, headers=NOW), escaped, error(401, f"Bad key {KEY}")
    with serve(in_turn(*answers)) as server, listening() as run:
        client = Client(server.url, headers=AUTH)
        response = post(client)
        with pytest.raises(FatalError, match="Bad key") as refusal:
            post(client)
    assert response.json == {"said": KEY}
    assert "0123456789" not in f"{run.retries} {refusal.value}"


def test_an_address_is_shown_without_its_secrets():
    address = Address("http://me:hunter22@localhost:1/v1?api_key=abcd1234&api-version=7")
    assert str(address) == "http://localhost:1/v1?api-version=7"


@pytest.mark.parametrize("name", ["author", "keyword", "max_tokens", "tokenizer"])
def test_a_setting_that_only_resembles_a_key_still_tells_addresses_apart(name):
    assert str(Address(f"http://localhost:1/?{name}=5")).endswith(f"{name}=5")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"url": "ftp://localhost"}, "http://"),
        ({"url": "api.example.com/v1"}, "https://"),
        ({"url": "http://localhost:port"}, "port"),
        ({"timeout": 0}, "timeout"),
        ({"retries": -1}, "retries"),
        ({"headers": {"x-api-key": "abc\ndef"}}, "x-api-key"),
    ],
)
def test_bad_options_are_refused(options, named):
    with pytest.raises(InputError, match=named):
        Client(**{"url": "http://localhost:1", **options})
