"""Registers the host's own commands, executor and progress display, as any plugin would."""

from evalhawk_kernel import Component, Notice, Progress, hookimpl

_COMMANDS = {
    "run": "Judge data and print the results; repeat it to resume",
    "data": "Show how a file is read",
    "plugins": "List the installed components, and check them",
    "copy": "Copy runs from one store to another",
}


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
    return [*commands, executor]


@hookimpl
def evalhawk_event(event: Notice | Progress) -> None:
    from ._shell.progress import display

    display.show(event)
