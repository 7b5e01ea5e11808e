"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

_COMMANDS = {
    "runs": "List the stored runs",
    "report": "Show a stored run's results, with no new call",
    "export": "Write a run's rows or summary as CSV, JSONL, XLSX or Markdown",
    "labels": "Draw rows for people to label, and import their labels",
    "card": "Show how well a judge agrees with people",
    "categories": "Score the categories that guards name against the data's",
    "estimate": "Correct a judge's rate with a few human labels",
    "compare": "Say whether a change helped, row by row",
    "trend": "Follow a metric over runs, or over the days of one run",
    "gate": "Fail CI when a run misses a threshold or regresses",
    "decide": "Write a guard and its threshold to a file for production",
    "plan": "Say how many labels or rows are needed",
    "tune": "Find a cascade confidence with a guarantee",
}


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="command",
            name=name,
            summary=summary,
            factory=f"evalhawk_reports._commands.{name}:{name}",
        )
        for name, summary in _COMMANDS.items()
    ]
