"""Finds the runs that a caller names, and chooses among their sheets."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeAlias, TypedDict

import attrs

from evalhawk import Run, Sheet, Summary, Workspace
from evalhawk_kernel import Catalogue, InputError, Store
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.shortening import first_few
from evalhawk_sdk.internal.messages.suggest import did_you_mean

RunLike: TypeAlias = str | Run | Summary
StoreLike: TypeAlias = str | os.PathLike[str] | Store | Workspace
FACETS = ("criterion", "dataset", "judge")


class RunOptions(TypedDict, total=False):
    """The keywords that every function takes: where runs are, and which result is meant."""

    store: StoreLike | None
    catalogue: Catalogue | None
    judge: str | None
    dataset: str | None
    criterion: str | None


@attrs.frozen(kw_only=True)
class Selection:
    store: StoreLike | None = None
    catalogue: Catalogue | None = None
    judge: str | None = None
    dataset: str | None = None
    criterion: str | None = None

    @contextmanager
    def open(self, *given: RunLike) -> Iterator[list[Run]]:
        """Yield the runs. A name is looked up in `store`, or else beside a run given with it."""
        if wrong := [each for each in given if not isinstance(each, RunLike)]:
            raise InputError(
                f"A {type(wrong[0]).__name__} is not a run. Give a run's name, a Run, or the "
                "Summary that `evaluate` returned."
            )
        homes = [_home(each) for each in given if not isinstance(each, str)]
        usual = homes[0] if homes and self.store is None else self.store
        with ExitStack() as stack:
            workspaces: dict[int, Workspace] = {}

            def find(store: StoreLike | None, name: str) -> Run:
                if isinstance(store, Workspace):
                    return store.run(name)
                if id(store) not in workspaces:
                    opened = Workspace(store, catalogue=self.catalogue)
                    workspaces[id(store)] = stack.enter_context(opened)
                return workspaces[id(store)].run(name)

            yield [
                find(usual, each)
                if isinstance(each, str)
                else find(each.store, each.run)
                if isinstance(each, Summary)
                else each
                for each in given
            ]

    def sheets(self, run: Run) -> list[Sheet]:
        """Return the sheets that match, of which there is at least one."""
        sheets = list(run.sheets)
        for name in FACETS:
            if (wanted := getattr(self, name)) is None:
                continue
            known = [_facet(sheet, name) for sheet in sheets]
            sheets = [sheet for sheet in sheets if _facet(sheet, name) == wanted] or [
                sheet for sheet in sheets if _facet(sheet, name).casefold() == wanted.casefold()
            ]
            if not sheets:
                raise InputError(
                    f"The run '{run.name}' has no {name} '{wanted}'. {did_you_mean(wanted, known)}"
                )
        return sheets

    def sheet(self, run: Run, *, any_judge: bool = False) -> Sheet:
        """Return the one sheet that matches. Judges share their labels, so `any_judge` has them."""
        sheets = self.sheets(run)
        refuse_several(run, sheets, ("criterion", "dataset") if any_judge else FACETS)
        return sheets[0]


def option(keyword: str) -> str:
    """Name an option in a message that both the shell and Python show."""
    return f"--{keyword.replace('_', '-')} (`{keyword}=`)"


def _home(run: Run | Summary) -> StoreLike | None:
    return run.workspace if isinstance(run, Run) else run.store


def _facet(sheet: Sheet, name: str) -> str:
    return str(getattr(sheet, name))


def refuse_several(run: Run, sheets: Sequence[Sheet], facets: Sequence[str]) -> None:
    choices = {name: list(dict.fromkeys(_facet(each, name) for each in sheets)) for name in facets}
    if open_ := {name: each for name, each in choices.items() if len(each) > 1}:
        flags = " and ".join(f"--{name} ({first_few(each)})" for name, each in open_.items())
        raise InputError(
            f"The run '{run.name}' holds several results. Choose with {flags}, or in Python with "
            f"{' and '.join(f'`{name}=`' for name in open_)}."
        )


def counterpart(sheet: Sheet, other: Run, *, any_judge: bool = False) -> Sheet:
    """Find the sheet of another run that answers to this one.

    It has the same criterion, and where that run has several, the same dataset and judge.
    With `any_judge`, another judge will do when this one is not there.
    """
    sheets = [each for each in other.sheets if each.criterion.name == sheet.criterion.name]
    if not sheets:
        raise InputError(
            f"The run '{other.name}' has no criterion '{sheet.criterion}'. "
            "Choose runs of one criterion."
        )
    for name in ("dataset", "judge"):
        known = sorted({_facet(each, name) for each in sheets})
        if alike := [each for each in sheets if _facet(each, name) == _facet(sheet, name)]:
            sheets = alike
        elif len(known) > 1 and not (any_judge and name == "judge"):
            raise InputError(
                f"The run '{other.name}' has no {name} '{_facet(sheet, name)}'. "
                f"It has {first_few(known)}: choose a {name} that both runs have."
            )
    return sheets[0]


def warn(*warnings: str) -> None:
    for warning in warnings:
        current_run().warn(warning)


def warn_if_unfinished(run: Run) -> None:
    if run.status != "complete":
        warn(f"The run '{run.name}' did not finish. The rows it never reached count as errors.")
