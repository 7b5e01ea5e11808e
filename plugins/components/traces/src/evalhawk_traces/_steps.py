"""The one shape that spans, observations and logged calls are all read into."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from attrs import Factory, define

from evalhawk_sdk.internal.records.messages import Turn, text_of

from ._messages import read_completion, read_documents, read_prompt, read_reply
from ._values import decoded

# "record" describes a whole trace. "aside" is work that the user never sees, such as a guardrail.
Kind: TypeAlias = Literal["model", "tool", "retriever", "reranker", "aside", "record", "other"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "generation", "chat", "completion", "text_completion"), "model"),
    "generate_content": "model",
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
    **dict.fromkeys(("reranker", "rerank"), "reranker"),
    **dict.fromkeys(("guardrail", "evaluator", "embedding", "embeddings"), "aside"),
}


def kind_named(name: Any) -> Kind:
    return _KINDS.get(text_of(name).strip().lower(), "other")


@define(kw_only=True, eq=False)
class Step:
    trace: str
    id: str
    parent: str = ""
    kind: Kind = "other"
    start: int = 0  # Unix nanoseconds; 0 when unknown
    end: int = 0
    failed: bool = False
    prompt: list[Turn] = Factory(list[Turn])
    reply: Turn | None = None
    documents: tuple[str, ...] = ()
    raw_input: str = ""  # an app's own structures, as JSON
    raw_output: str = ""
    columns: dict[str, str] = Factory(dict[str, str])

    @property
    def asks(self) -> bool:
        return any(turn.role == "user" and turn.text.strip() for turn in self.prompt)

    def take_payloads(self, given: Any, returned: Any) -> None:
        """Fill what is still missing from the step's general input and output."""
        if self.kind == "model":
            self.prompt = self.prompt if self.asks else read_prompt(given) or self.prompt
            self.reply = self.reply or read_completion(returned)
        elif self.kind in ("retriever", "reranker"):
            self.documents = self.documents or read_documents(returned)
        elif self.kind in ("record", "other"):
            given, returned = decoded(given), decoded(returned)
            self.prompt = self.prompt or read_prompt(given)
            self.reply = self.reply or read_reply(returned, by_key=True)
            self.raw_input = "" if self.prompt else _structure(given)
            self.raw_output = _structure(returned)

    def take_columns(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if value not in (None, "", "[]", [], {}):
                self.columns[text_of(name)] = text_of(value)


def _structure(value: Any) -> str:
    return "" if isinstance(value, str) or value in ({}, [], None) else text_of(value)
