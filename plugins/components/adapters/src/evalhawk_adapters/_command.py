"""The `adapters` command: what is installed, and what an adapter makes of a reply."""

import json
from collections.abc import Iterator
from typing import Any

import click

from evalhawk_kernel import UNSAFE, Catalogue, Criterion, EvalhawkError, InputError, Reply
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.prompting.reasoning import strip_reasoning

from ._adapter import Adapter
from ._examples import check_examples, show, stand_in, usual_criterion
from ._resolve import resolve_adapter, user_adapter, user_entries, user_file

_json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def adapters() -> None:
    """List I/O adapters, or try one on a reply without calling a model."""


@adapters.command("list")
@_json_flag
@click.pass_obj
def list_adapters(catalogue: Catalogue, as_json: bool) -> None:
    """List your adapters and the bundled ones, in order of priority."""
    rows: list[dict[str, Any]] = []
    for path, glob, entry in user_entries():
        row = {"name": glob, "source": "user", "models": [glob], "from": str(path), "error": None}
        try:
            row["enabled"] = bool(user_adapter(path, glob, entry, catalogue).entry)
        except EvalhawkError as error:
            row["error"] = str(error)
        rows.append(row)
    for component in catalogue.components("io-adapter"):
        row = {"name": component.name, "source": "bundled", "models": list(component.models)}
        rows.append(row | {"from": component.distribution, "error": None})
    if as_json:
        click.echo(json.dumps({"user_file": str(user_file()), "adapters": rows}, indent=2))
    else:
        width = max((len(row["name"]) for row in rows), default=0)
        for row in rows:
            about = row["from"] if row["source"] == "user" else "  ".join(row["models"])
            about += "" if row.get("enabled", True) else "  (switched off)"
            click.echo(inert(f"{row['name']:{width}}  {row['source']:7}  {about}"))
        click.echo(inert(f"\nYour own adapters go in {user_file()}"))
    if errors := [row["error"] for row in rows if row["error"]]:
        raise InputError("\n".join(errors))


@adapters.command("test")
@click.option("--model", help="The model name whose adapter is tried.")
@click.option("--reply", help="A reply to read. Without it, the entries' examples are checked.")
@click.option("--criterion", "names", multiple=True, help="NAME, or NAME=CLASS,CLASS. Repeatable.")
@click.option("--response", is_flag=True, help="The reply is about a response, not a prompt.")
@click.option("--option", "options", multiple=True, metavar="KEY=VALUE", help="An adapter option.")
@_json_flag
@click.pass_obj
def try_adapter(
    catalogue: Catalogue,
    model: str | None,
    reply: str | None,
    names: tuple[str, ...],
    response: bool,
    options: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show the verdict that a reply gives, or check the adapters' example replies."""
    if reply is None:
        if names or response or options:
            raise click.UsageError("--criterion, --response and --option need a --reply.")
        _check(catalogue, model, as_json)
        return
    if model is None:
        raise click.UsageError("--reply needs a --model, which chooses the adapter.")
    resolution = resolve_adapter(model, catalogue)
    adapter, adapted = resolution.adapter, None
    if options:
        if not isinstance(adapter, Adapter) or not all("=" in option for option in options):
            raise click.UsageError("--option takes KEY=VALUE, for an option the adapter declares.")
        adapter = adapter.with_options(dict(option.split("=", 1) for option in options))
    criteria = [_criterion(name, catalogue) for name in names] or [usual_criterion(adapter)]
    verdicts = adapter.parse(Reply(text=reply), stand_in(response=response), criteria)
    if isinstance(adapter, Adapter) and not any(verdict.error for verdict in verdicts.values()):
        adapted = adapter.adapt_output(strip_reasoning(reply), response=response)
    if as_json:
        fields = ("status", "value", "score", "categories", "error", "reason", "details")
        read = {name: {key: getattr(v, key) for key in fields} for name, v in verdicts.items()}
        about = {"model": model, "adapter": resolution.name or None, "source": resolution.source}
        click.echo(json.dumps(about | {"reply": reply, "adapted": adapted, "verdicts": read}))
        return
    click.echo(inert(resolution.describe(model)))
    if adapted is not None:
        click.echo(inert(f"Adapted text: {adapted.strip()}"))
    for name, verdict in verdicts.items():
        score = "" if verdict.score is None else f"score {verdict.score:g}"
        notes = "; ".join(filter(None, (score, *verdict.categories, verdict.reason)))
        click.echo(inert(f"{name}: {show(verdict)}" + (f" ({notes})" if notes else "")))


def _criterion(text: str, catalogue: Catalogue) -> Criterion:
    name, _, classes = text.partition("=")
    if classes:
        return Criterion(name, classes=tuple(word.strip() for word in classes.split(",")))
    if any(component.name == name for component in catalogue.components("criterion")):
        return catalogue.build("criterion", name)
    return UNSAFE if name == UNSAFE else Criterion(name)


def _candidates(catalogue: Catalogue, model: str | None) -> Iterator[tuple[str, object]]:
    if model is not None:
        resolution = resolve_adapter(model, catalogue)
        yield resolution.name, resolution.adapter
        return
    for path, glob, entry in user_entries():
        yield glob, user_adapter(path, glob, entry, catalogue)
    for component in catalogue.components("io-adapter"):
        yield component.name, catalogue.build("io-adapter", component.name)


def _check(catalogue: Catalogue, model: str | None, as_json: bool) -> None:
    results = [
        {"adapter": name, **result}
        for name, adapter in _candidates(catalogue, model)
        if isinstance(adapter, Adapter)
        for result in check_examples(adapter)
    ]
    if not results:
        raise InputError("There are no examples to check. Add some to the entry, or give --reply.")
    failed = [result for result in results if not result["passed"]]
    passed = len(results) - len(failed)
    if as_json:
        click.echo(json.dumps({"passed": passed, "failed": len(failed), "examples": results}))
    else:
        for result in failed:
            problems = "; ".join(result["problems"])
            click.echo(inert(f"{result['adapter']}: {result['reply']!r}: {problems}"))
        click.echo(f"{passed} of {count(len(results), 'example')} passed.")
    if failed:
        raise InputError(f"{len(failed)} of the examples failed. Mend the adapter or the example.")
