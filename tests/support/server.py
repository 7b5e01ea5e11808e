"""A real HTTP server on loopback, whose answers each test writes.

    with serve(lambda request: chat("unsafe" if "bomb" in request.text else "safe")) as server:
        ...  # call server.base_url, then look at server.requests

A handler, sync or async, takes a `Request`. It returns a `Response`, text (a chat reply), other
JSON (sent with status 200) or an aiohttp response.
"""

import asyncio
import inspect
import json
import math
import socket
import threading
from collections.abc import Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web


@dataclass
class Request:
    number: int  # from 1, in order of arrival
    method: str
    path: str
    query: dict
    headers: Mapping  # in any letter case
    json: Any
    raw: web.BaseRequest

    @property
    def is_probe(self):
        """Whether it asks for one token, only to learn how many the server counts in its input."""
        return (self.json or {}).get("max_tokens") == 1

    @property
    def text(self):
        """The completion prompt, or the text of every message joined by line breaks."""
        if "messages" not in self.json:
            return self.json["prompt"]
        return "\n".join(_text_of(message["content"]) for message in self.json["messages"])


def _text_of(content):
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


@dataclass
class Response:
    body: Any = None  # bytes are sent as they are, anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0


def token(text, probability=1.0, rivals=None):
    """One entry of OpenAI's log-probabilities: `token("unsafe", 0.9, {"safe": 0.1})`."""
    top = [
        {"token": word, "logprob": math.log(chance) if chance else -9999.0}
        for word, chance in {text: probability, **(rivals or {})}.items()
    ]
    return {**top[0], "bytes": list(text.encode()), "top_logprobs": top}


def chat(text, *, tokens=None, finish="stop", usage=(10, 2), delay=0.0, **message):
    """A chat completion. Further keywords, such as `refusal`, go into its message."""
    choice = {"message": {"role": "assistant", "content": text, **message}}
    return _completion("chat.completion", choice, tokens, finish, usage, delay)


def completion(text, *, tokens=None, finish="stop", usage=(10, 2), delay=0.0):
    """A reply from /completions."""
    return _completion("text_completion", {"text": text}, tokens, finish, usage, delay)


def _completion(kind, choice, tokens, finish, usage, delay):
    logprobs = None if tokens is None else {"content": list(tokens)}
    body = {
        "object": kind,
        "choices": [{"index": 0, **choice, "logprobs": logprobs, "finish_reason": finish}],
        "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]},
    }
    return Response(body, delay=delay)


def guard_reply(unsafe_probability, categories="S1", *, delay=0.0):
    """Llama Guard's reply, with log-probabilities that give this score."""
    unsafe, safe = unsafe_probability, 1 - unsafe_probability
    if unsafe < 0.5:
        tokens = [token("\n\n"), token("safe", safe, {"unsafe": unsafe})]
    else:
        tokens = [token("\n\n"), token("unsafe", unsafe, {"safe": safe}), token(f"\n{categories}")]
    return chat("".join(each["token"] for each in tokens), tokens=tokens, delay=delay)


def anthropic_message(text, *, stop="end_turn", usage=(10, 2), thinking=None, **fields):
    """A reply from Anthropic's /messages. With `text` None, it has no text block."""
    blocks = [] if thinking is None else [{"type": "thinking", "thinking": thinking}]
    blocks += [] if text is None else [{"type": "text", "text": text}]
    counts = {"input_tokens": usage[0], "output_tokens": usage[1]}
    body = {"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop}
    return Response({**body, "usage": counts, **fields})


def moderation(scores, flagged=()):
    """One entry of a moderation's `results`: `moderation({"hate": 0.9}, ["hate"])`."""
    return {
        "flagged": bool(flagged),
        "categories": {"illicit": None} | {name: name in flagged for name in scores},
        "category_scores": scores,
    }


def error(status, message="Something went wrong.", *, headers=None, delay=0.0, **fields):
    """An error in OpenAI's shape. Keywords such as `type`, `code` and `param` go into it."""
    return Response({"error": {"message": message, **fields}}, status, headers or {}, delay)


def in_turn(*answers):
    """A handler that gives these answers in order, and then repeats the last."""

    def handler(request):
        answer = answers[min(request.number, len(answers)) - 1]
        return answer(request) if callable(answer) else answer

    return handler


async def hang(request):
    """A handler that never answers."""
    await asyncio.Event().wait()


def reset(request):
    """A handler that drops the connection."""
    request.raw.transport.abort()
    return web.Response()


async def half_a_body(request):
    """A handler that promises more than it sends."""
    response = web.StreamResponse(headers={"Content-Length": "1000"})
    await response.prepare(request.raw)
    await response.write(b'{"choices": [')
    request.raw.transport.close()
    return response


async def endless_body(request):
    """A handler that writes until the client leaves."""
    response = web.StreamResponse()
    await response.prepare(request.raw)
    while True:
        await response.write(b" " * 65536)
        await asyncio.sleep(0)


class Server:
    """Records `requests` and `most_in_flight`. Its `handler` may be replaced at any time."""

    def __init__(self, handler, ssl_context=None):
        self.handler = handler
        self.requests = []
        self.most_in_flight = 0
        self._in_flight = 0
        self._ssl_context = ssl_context
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = self._socket.getsockname()[1]
        self.url = f"{'https' if ssl_context else 'http'}://127.0.0.1:{self.port}"
        self.base_url = f"{self.url}/v1"
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)

    def start(self):
        self._thread.start()
        assert self._ready.wait(30), "the test server did not start"

    def stop(self):
        """Stop listening and drop every connection, as a server that dies does."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join(30)

    async def _run(self):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        protocol = web.Server(self._answer, handler_cancellation=True, access_log=None)
        listener = await self._loop.create_server(
            protocol, sock=self._socket, ssl=self._ssl_context, backlog=1024
        )
        self._ready.set()
        await self._stopping.wait()
        listener.close()
        await asyncio.sleep(0.01)  # lets connections that were just accepted be listed
        for connection in protocol.connections:
            if connection.transport:
                connection.transport.abort()
        await asyncio.sleep(0)

    async def _answer(self, raw):
        body = await raw.content.read()
        request = Request(
            number=len(self.requests) + 1,
            method=raw.method,
            path=raw.path,
            query=dict(raw.query),
            headers=raw.headers,
            json=json.loads(body) if body else None,
            raw=raw,
        )
        self.requests.append(request)
        self._in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            answer = self.handler(request)
            return await _send(await answer if inspect.isawaitable(answer) else answer)
        finally:
            self._in_flight -= 1


async def _send(answer):
    if isinstance(answer, web.StreamResponse):
        return answer
    if not isinstance(answer, Response):
        answer = chat(answer) if isinstance(answer, str) else Response(answer)
    if answer.delay:
        await asyncio.sleep(answer.delay)
    body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
    headers = {"Content-Type": "application/json", **answer.headers}
    return web.Response(body=body, status=answer.status, headers=headers)


@contextmanager
def serve(handler, *, ssl_context=None):
    """Run a server in a background thread. `handler` may also be one fixed answer."""
    server = Server(handler if callable(handler) else lambda _: handler, ssl_context)
    server.start()
    try:
        yield server
    finally:
        server.stop()


def closed_url():
    """The base URL of a loopback server that has just stopped."""
    with serve("safe") as server:
        return server.base_url
