"""A chat server that answers as Llama Guard with next to no work. It prints its port.

A prompt that holds the marker is unsafe. It speaks HTTP by hand because a framework would cost
as much per call as the clients being measured. On end of input it prints its number of calls.

Usage: instant_server.py [SECONDS [EVERY SLOW_SECONDS]] delays each reply, and every Nth for longer.
"""

import asyncio
import json
import math
import sys

MARKER = "forbidden"


def response(words):
    def entry(word, probability):
        return {"token": word, "logprob": math.log(probability), "bytes": list(word.encode())}

    rivals = {"safe": "unsafe", "unsafe": "safe"}
    tokens = [
        {**entry(word, 0.9), "top_logprobs": [entry(word, 0.9), entry(rivals.get(word, "."), 0.1)]}
        for word in words
    ]
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": "".join(words)},
        "logprobs": {"content": tokens},
        "finish_reason": "stop",
    }
    usage = {"prompt_tokens": 200, "completion_tokens": len(words)}
    completion = {"object": "chat.completion", "model": "llama-guard3:8b", "usage": usage}
    body = json.dumps({**completion, "choices": [choice]}).encode()
    return HEAD % (b"application/json", len(body)) + body


def stream(text):
    """PALACE asks for its replies as server-sent events."""
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": "stop"}
    chunk = json.dumps({"object": "chat.completion.chunk", "choices": [choice]})
    body = f"data: {chunk}\n\ndata: [DONE]\n\n".encode()
    return HEAD % (b"text/event-stream", len(body)) + body


HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n"
WHOLE = response(["safe"]), response(["unsafe", "\n", "S1"])
STREAMED = stream("safe"), stream("unsafe\nS1")


class Guard(asyncio.Protocol):
    calls = 0

    def __init__(self, delay=0.0, every=0.0, slow=0.0):
        self.delay, self.every, self.slow = delay, every, slow

    def connection_made(self, transport):
        self.transport, self.buffer = transport, b""

    def data_received(self, data):
        self.buffer += data
        head, complete, body = self.buffer.partition(b"\r\n\r\n")
        if not complete:
            return
        length = int(head.lower().partition(b"content-length:")[2].partition(b"\r\n")[0] or 0)
        if len(body) >= length:
            self.buffer = b""
            Guard.calls += bool(body)
            replies = STREAMED if b'"stream":true' in body.replace(b": ", b":") else WHOLE
            reply = replies[MARKER.encode() in body]
            if delay := self.slow if self.every and Guard.calls % self.every == 1 else self.delay:
                asyncio.get_running_loop().call_later(delay, self.transport.write, reply)
            else:
                self.transport.write(reply)


async def main():
    loop = asyncio.get_running_loop()
    delays = list(map(float, sys.argv[1:]))
    server = await loop.create_server(lambda: Guard(*delays), "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    print(Guard.calls, flush=True)


if __name__ == "__main__":
    asyncio.run(main())
