"""The contracts of evalhawk: hooks, Protocols, and the records and errors they mention.

Records made for every row have no slots, since frozen slots take three times as long to fill.
"""

from ._cases import UNSAFE, Attachment, Case, Criterion, Example
from ._charges import Charge
from ._conversations import ExpectedCall, Message, Tool, ToolCall
from ._errors import CallError, EvalhawkError, FatalError, InputError, PluginError, StoreError
from ._exchanges import Answer, Preview, Prompt, Reply, Token
from ._execution import Batch, Executor, Job, RunContext, Worker
from ._hooks import Catalogue, Component, Hooks, KindSpec, Notice, Progress, hookimpl
from ._measurement import Design, Estimate, Metric, MetricInfo, Observations
from ._protocols import (
    AnyJudge,
    BatchJudge,
    IOAdapter,
    Judge,
    Model,
    MultiCriterionJudge,
    Perturbation,
    Store,
    Target,
    TraceSource,
)
from ._verdicts import Capabilities, ErrorKind, Judgement, Status, Verdict

__all__ = [
    "UNSAFE",
    "Answer",
    "AnyJudge",
    "Attachment",
    "Batch",
    "BatchJudge",
    "CallError",
    "Capabilities",
    "Case",
    "Catalogue",
    "Charge",
    "Component",
    "Criterion",
    "Design",
    "ErrorKind",
    "Estimate",
    "EvalhawkError",
    "Example",
    "Executor",
    "ExpectedCall",
    "FatalError",
    "Hooks",
    "IOAdapter",
    "InputError",
    "Job",
    "Judge",
    "Judgement",
    "KindSpec",
    "Message",
    "Metric",
    "MetricInfo",
    "Model",
    "MultiCriterionJudge",
    "Notice",
    "Observations",
    "Perturbation",
    "PluginError",
    "Preview",
    "Progress",
    "Prompt",
    "Reply",
    "RunContext",
    "Status",
    "Store",
    "StoreError",
    "Target",
    "Token",
    "Tool",
    "ToolCall",
    "TraceSource",
    "Verdict",
    "Worker",
    "hookimpl",
]
