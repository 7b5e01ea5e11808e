"""What is sent to a model or an app, and what comes back."""

from collections.abc import Mapping
from typing import Any, Literal

from attrs import Factory, field, frozen

from ._cases import Attachment
from ._charges import Charge
from ._conversations import Message, Tool, ToolCall
from ._defaults import new_dict
from ._verdicts import ErrorKind


@frozen(kw_only=True, slots=False)
class Prompt:
    """A request to a model, in no service's format: chat `messages`, or finished `text`."""

    messages: tuple[Mapping[str, Any], ...] = ()  # role and content, as text or typed text parts
    text: str | None = None  # already holds its turn markers, so no chat template may wrap it
    images: tuple[Attachment, ...] = ()  # they belong to the last user turn
    max_tokens: int | None = None
    logprobs: bool = False
    template_arguments: Mapping[str, Any] = Factory(new_dict)  # for the chat template
    tools: tuple[Tool, ...] = ()  # those that the model may call


@frozen(kw_only=True, slots=False)
class Token:
    """A generated token, with its log-probability and those of the alternatives."""

    text: str
    logprob: float
    alternatives: Mapping[str, float] = Factory(new_dict)


@frozen(kw_only=True, slots=False)
class Reply:
    """A model's reply before any parsing. It is stored, so parsing it again needs no call."""

    text: str
    finish: Literal["stop", "length", "filtered", "refused"] = "stop"
    tool_calls: tuple[ToolCall, ...] = ()
    tokens: tuple[Token, ...] = ()  # empty without log-probabilities
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    latency: float | None = None
    batch_size: int = 1  # the prompts that shared the call which `latency` timed
    cached: bool = False
    model: str = ""  # as the server named it in its reply
    details: Mapping[str, Any] = Factory(new_dict)
    charges: tuple[Charge, ...] = field(default=(), eq=False, repr=False)  # what makes up `cost`
    source: str = field(default="", eq=False, repr=False)  # identifies what was asked, if one model


@frozen(kw_only=True, slots=False)
class Answer:
    """What a target produced for one case."""

    output: str = ""
    contexts: tuple[str, ...] = ()  # the documents it retrieved
    messages: tuple[Message, ...] = ()  # the turns it added, if more than `output`
    tool_calls: tuple[ToolCall, ...] = ()  # every call it made, if more than `messages` show
    error: ErrorKind | None = None
    reason: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    latency: float | None = None
    cached: bool = False  # nothing was paid for it this time
    model: str = ""  # as the server named it in its reply
    charges: tuple[Charge, ...] = field(default=(), eq=False, repr=False)  # what makes up `cost`


@frozen(kw_only=True)
class Preview:
    """A call that would be made, and what it would roughly cost."""

    request: Mapping[str, Any]  # exactly as it would be sent, less its secrets
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    charges: tuple[Charge, ...] = field(default=(), eq=False, repr=False)  # they tell the prices
    setup_calls: int = 0  # if not 0, the amounts are those of so many calls, made once a run
