"""The `runs` command."""

from datetime import UTC, datetime, timedelta
from typing import Any

import click

from evalhawk import Result, Run, Workspace
from evalhawk.commands import Age, json_option, print_json, print_table, store_option
from evalhawk_kernel import Catalogue, InputError, PluginError
from evalhawk_sdk.internal.messages.numbers import bounds, interval, number
from evalhawk_sdk.internal.records.globs import matches

_MOST_FIGURES = 3  # lines for one run; `report` has them all
_COLUMNS = (
    "run", "status", "started", "commit", "target", "rows", "data", "judge", "headline",
    "95% interval",
)  # fmt: skip
_FIELDS = {"data": "datasets", "judge": "judges", "criterion": "criteria", "target": "target"}


@click.command()
@click.argument("name", default="*")
@click.option("--data", metavar="GLOB", help="Only runs with such a dataset.")
@click.option("--judge", metavar="GLOB", help="Only runs with such a judge.")
@click.option("--criterion", metavar="GLOB", help="Only runs with such a criterion.")
@click.option("--target", metavar="GLOB", help="Only runs of such a target.")
@click.option("--commit", metavar="HASH", default="", help="Only runs made at this git commit.")
@click.option("--since", type=Age(), help="Only runs that started within this time, such as 7d.")
@click.option("--broken/--not-broken", default=None, help="Only runs that are broken, or are not.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only the latest N of those.")
@store_option
@json_option
@click.pass_obj
def runs(
    catalogue: Catalogue,
    name: str,
    commit: str,
    since: timedelta | None,
    broken: bool | None,
    last: int | None,
    store: str | None,
    as_json: bool,
    **globs: str | None,
) -> None:
    """List the stored runs, the latest last. NAME may be a glob, such as 'nightly*'.

    A run is broken if it ended early or has too many errors.
    """
    wanted = {"run": name, **{_FIELDS[flag]: glob for flag, glob in globs.items() if glob}}
    listed: list[dict[str, Any]] = []
    with Workspace(store, catalogue=catalogue) as workspace:
        for run in reversed(workspace.runs()):
            entry = run.to_dict()
            age = datetime.now(UTC) - datetime.fromisoformat(run.started)
            if (
                all(_any_matches(entry[field], glob) for field, glob in wanted.items())
                and (entry["commit"] or "").startswith(commit.lower())
                and (since is None or age <= since)
            ):
                entry |= _outcome(run)
                if broken in (None, entry["broken"]):
                    listed.insert(0, entry)
            if len(listed) == last:
                break
    if as_json:
        print_json(listed)
        return
    lines = [line for entry in listed for line in _lines(entry)]
    header = [column for column in _COLUMNS if not lines or any(x.get(column) for x in lines)]
    print_table(header, [[line.get(column, "") for column in header] for line in lines])


def _any_matches(value: str | list[str] | None, glob: str) -> bool:
    names = [value] if isinstance(value, str) else value or []
    return any(matches(each, glob, ignore_case=True) for each in names)


def _outcome(run: Run) -> dict[str, Any]:
    try:
        summary = run.summary()
    except (InputError, PluginError) as error:  # a missing metric must not hide the other runs
        return {"broken": True, "problem": str(error), "headlines": []}
    headlines = [_headline(result, bool(run.targets)) for result in summary.results]
    return {"broken": bool(summary.problem), "problem": summary.problem, "headlines": headlines}


def _headline(result: Result, of_app: bool) -> dict[str, Any]:
    metric = result.usual_metric
    if of_app or (metric and not result.info[metric].against_labels):
        metric = result.rows_metric or metric
    estimate = result.defined(metric) if metric else None
    return {
        "dataset": result.dataset,
        "judge": result.judge,
        "criterion": result.criterion.name,
        "metric": metric,
        **{key: getattr(estimate, key, None) for key in ("value", "low", "high", "worst", "best")},
    }


def _figure(headline: dict[str, Any], *, is_broken: bool) -> dict[str, str]:
    """A broken run's value covers only the rows that got a verdict, so its bounds stand in."""
    metric = headline["metric"] or ""
    if is_broken and headline["worst"] is not None:
        return {"headline": f"{metric} {bounds(headline['worst'], headline['best'])}"}
    return {
        "headline": f"{metric} {number(headline['value'])}",
        "95% interval": interval(headline["low"], headline["high"]),
    }


def _lines(entry: dict[str, Any]) -> list[dict[str, str]]:
    """Return the cells of a run's lines by column: one line for each of its first figures."""
    status, headlines = entry["status"], entry["headlines"]
    lines = [
        {
            "data": each["dataset"],
            "judge": each["judge"] + f" ({each['criterion']})" * (len(entry["criteria"]) > 1),
            **_figure(each, is_broken=entry["broken"]),
        }
        for each in headlines[:_MOST_FIGURES]
    ] or [{}]
    lines[0] |= {
        "run": entry["run"],
        "status": "broken" if entry["broken"] and status == "complete" else status,
        "started": f"{datetime.fromisoformat(entry['started']).astimezone():%Y-%m-%d %H:%M}",
        "rows": f"{entry['rows']:,}",
        "target": entry["target"] or "",
        "commit": (entry["commit"] or "")[:7] + "*" * bool(entry["dirty"]),
    }
    more = len(headlines) - _MOST_FIGURES
    return [*lines, {"headline": f"and {more} more"}] if more > 0 else lines
