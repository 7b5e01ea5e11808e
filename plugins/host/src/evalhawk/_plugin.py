"""Registers the host's kinds, commands, executor and progress display, as any plugin would."""

from typing import Any, Protocol

import evalhawk_kernel as kernel
from evalhawk_kernel import Component, KindSpec, Notice, Progress, hookimpl

_COMMANDS = {
    "run": "Judge data and print the results; repeat it to resume",
    "data": "Show how a file is read",
    "plugins": "List the installed components, and check them",
    "copy": "Copy runs from one store to another",
    "delete": "Delete runs, by name or by age",
    "rename": "Give a run another name",
    "price": "Correct a price in a stored run",
}


class Command(Protocol):
    """A click command, described without importing click."""

    def invoke(self, context: Any, /) -> Any: ...


@hookimpl
def evalhawk_kinds() -> list[KindSpec]:
    return [
        KindSpec(name="judge", protocol=kernel.AnyJudge),
        KindSpec(name="target", protocol=kernel.Target, functions=True),
        KindSpec(name="perturbation", protocol=kernel.Perturbation, functions=True, shorthand=True),
        KindSpec(name="source", protocol=kernel.TraceSource),
        KindSpec(name="store", protocol=kernel.Store),
        KindSpec(name="io-adapter", protocol=kernel.IOAdapter),
        KindSpec(name="metric", protocol=kernel.Metric, shorthand=True),
        KindSpec(name="executor", protocol=kernel.Executor),
        KindSpec(name="command", protocol=Command),
        KindSpec(name="model", protocol=kernel.Model),
        KindSpec(name="criterion", protocol=kernel.Criterion),
    ]


@hookimpl
def evalhawk_components() -> list[Component]:
    commands = [
        Component(
            kind="command", name=name, summary=summary, factory=f"evalhawk._shell.{name}:{name}"
        )
        for name, summary in _COMMANDS.items()
    ]
    executor = Component(
        kind="executor",
        name="local",
        summary="Keeps calls in flight in this process",
        factory="evalhawk._running.executor:LocalExecutor",
        default=True,
    )
    decision = Component(
        kind="judge",
        name="decision",
        summary="The judge and threshold in a file that `evalhawk decide` wrote",
        factory="evalhawk._decisions.judge:DecisionJudge",
    )
    return [*commands, executor, decision]


@hookimpl
def evalhawk_event(event: Notice | Progress) -> None:
    from ._shell.progress import display

    display.show(event)
