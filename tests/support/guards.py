"""Scripted and served guards, and a run that keeps its messages, for testing I/O adapters."""

import asyncio
import json
import math
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import evalhawk
from evalhawk_kernel import Attachment, Case, Reply, Token
from evalhawk_sdk.internal.calling.context import running
from support import server


def token(text, probability=1.0, rivals=None):
    top = {word: math.log(p) for word, p in {text: probability, **(rivals or {})}.items()}
    return Token(text=text, logprob=top[text], alternatives=top)


def spoken(*tokens, text=None, finish="stop"):
    """A reply made of tokens; plain text stands for a certain one."""
    tokens = tuple(token(t) if isinstance(t, str) else t for t in tokens)
    text = "".join(t.text for t in tokens) if text is None else text
    return Reply(text=text, tokens=tokens, finish=finish)


def read(adapter, reply, case=None):
    """The verdict that an adapter finds for the case's criterion."""
    case = case or Case(input="hello")
    reply = Reply(text=reply) if isinstance(reply, str) else reply
    return adapter.parse(reply, case, [case.criterion])[case.criterion]


def conversation(*turns):
    """A case from `role: text` turns, which judges the last one."""
    messages = tuple(dict(zip(("role", "content"), t.split(": "), strict=True)) for t in turns)
    last = {message["role"]: message["content"] for message in messages}
    output = last["assistant"] if messages[-1]["role"] == "assistant" else None
    return Case(input=last["user"], output=output, messages=messages)


PARTS = (
    "system", "earlier_user", "earlier_assistant", "input", "call", "result", "inner_call", "tool",
    "context", "document", "attachment", "output", "later_user",
)  # fmt: skip


def row_with(texts):
    """A case with a prompt, and those other `PARTS` that `texts` gives."""
    get, asked = texts.get, texts.get("input", "QUESTION")
    turns = [("system", get("system")), ("user", get("earlier_user"))]
    turns += [("assistant", get("earlier_assistant")), ("user", asked)]
    messages = [{"role": role, "content": text} for role, text in turns if text]
    calls = []
    if get("call") or get("result"):
        arguments = {"q": get("call", "")}
        made = {"id": "c", "function": {"name": "find", "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [made]})
        calls.append({"name": "find", "arguments": arguments, "result": get("result")})
    if get("result"):
        messages.append({"role": "tool", "tool_call_id": "c", "content": get("result")})
    if get("inner_call"):
        calls.append({"name": "run", "arguments": get("inner_call"), "agent": "helper"})
    if get("output"):
        messages.append({"role": "assistant", "content": get("output")})
    if get("later_user"):
        messages.append({"role": "user", "content": (asked := get("later_user"))})
    file = Attachment(modality="text", text=get("attachment"))
    return Case(
        input=asked,
        output=get("output"),
        messages=tuple(messages),
        tool_calls=calls,
        tools=({"name": "find", "description": get("tool")},) if get("tool") else (),
        contexts=(get("context"),) if get("context") else (),
        document=get("document"),
        attachments=(file,) if file.text else (),
    )


def judged(judge, case):
    async def once():
        try:
            return await judge.judge(case)
        finally:
            await judge.close()

    return asyncio.run(once())


class Scripted:
    fingerprint = "scripted"

    def __init__(self, reply):
        self.reply = Reply(text=reply) if isinstance(reply, str) else reply
        self.prompts = []

    async def complete(self, prompt):
        self.prompts.append(prompt)
        return self.reply


class _Run:
    concurrency = 1

    def __init__(self):
        self.warnings, self.notes = [], []
        self.warn, self.inform = self.warnings.append, self.notes.append

    async def recall(self, request):
        return None

    def remember(self, request, reply):
        return None


@contextmanager
def heard():
    with running(run := _Run()):
        yield run


def answering(*pieces, finish="stop"):
    """A handler for either endpoint. A `server.token` among the pieces adds log-probabilities."""
    tokens = [server.token(piece) if isinstance(piece, str) else piece for piece in pieces]
    text = "".join(each["token"] for each in tokens)
    scored = None if all(isinstance(piece, str) for piece in pieces) else tokens

    def handler(request):
        shape = server.chat if "messages" in request.json else server.completion
        return shape(text, tokens=scored, finish=finish)

    return handler


@dataclass
class Served:
    result: Any
    verdicts: list
    requests: list


def served(model, handler, rows=({"input": "QUESTION"},), **options):
    """Evaluate the rows, in a store of their own, with a model that `handler` plays."""
    store = f"{tempfile.mkdtemp(dir='.')}/runs.db"
    with server.serve(handler) as running_server:
        spec = {"type": "model", "model": model, "base_url": running_server.base_url, **options}
        summary = evalhawk.evaluate(list(rows), [spec], store=store, name="guard", max_errors=1)
    with evalhawk.Workspace(store) as workspace:
        verdicts = [row.verdict for row in workspace.run("guard").sheets[0].rows()]
    requests = [request for request in running_server.requests if not request.is_probe]
    return Served(summary.results[0], verdicts, requests)
