"""Where one reply ends and the next begins, against a server of raw bytes."""

import asyncio
import contextlib

import pytest

from evalhawk_http import Client
from evalhawk_kernel import CallError


def raw_server(reply_to):
    """Serve bytes as they are, for what a well-behaved server never sends."""

    async def serve_one(reader, writer):
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = int(head.lower().partition(b"content-length:")[2].split()[0])
                reply, closes = await reply_to(await reader.readexactly(length))
                writer.write(reply)
                if closes:
                    break
        writer.close()

    return asyncio.start_server(serve_one, "127.0.0.1", 0)


def client_of(server, **options):
    return Client(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", retries=0, **options)


@pytest.mark.parametrize(
    ("form", "closes"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\n%b", True),
        (b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 1\r\n\r\n%b", True),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n%b\r\n0\r\n\r\n", False),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n%b", False),
    ],
    ids=["until-close", "close", "chunked", "continue"],
)
def test_every_way_of_ending_a_body_is_read(form, closes):
    async def echo(body):
        return form % body, closes

    async def main():
        async with await raw_server(echo) as server:
            client = client_of(server)
            answers = [(await client.post("", number)).json for number in range(4)]
            await client.close()
            return answers

    assert asyncio.run(main()) == [0, 1, 2, 3]


def test_a_reply_in_another_protocol_is_named():
    async def greet(body):
        return b"SSH-2.0-OpenSSH\r\n", True

    async def main():
        async with await raw_server(greet) as server:
            await client_of(server).post("", 1)

    with pytest.raises(CallError, match="the reply is not valid HTTP"):
        asyncio.run(main())


def test_a_late_reply_never_answers_the_next_request():
    async def main():
        arrived = asyncio.Event()

        async def echo(body):
            if body == b"1":
                arrived.set()
                await asyncio.sleep(0.1)
            return b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n%b" % body, False

        async with await raw_server(echo) as server:
            client = client_of(server)
            abandoned = asyncio.create_task(client.post("", 1))
            await arrived.wait()
            abandoned.cancel()
            await asyncio.wait([abandoned])
            answer = await client.post("", 2)
            await client.close()
            return answer.json

    assert asyncio.run(main()) == 2
