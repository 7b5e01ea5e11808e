"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

_COMMANDS = {
    "runs": "List the stored runs",
    "report": "Show a stored run's results, with no new call",
    "export": "Write a run's rows or summary as CSV, JSONL, XLSX or Markdown",
}


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="command", name=name, summary=summary, factory=f"evalhawk_reports._{name}:{name}"
        )
        for name, summary in _COMMANDS.items()
    ]
