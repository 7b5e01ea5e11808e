"""Chooses among a run's sheets by judge, dataset and criterion."""

from collections.abc import Sequence

import attrs

from evalhawk import Run, Sheet
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._wording import some

FACETS = ("criterion", "dataset", "judge")


def facet(sheet: Sheet, name: str) -> str:
    return str(getattr(sheet, name))


def title(run: Run, sheet: Sheet) -> str:
    return f"Run {run.name}: {sheet.judge} on {sheet.dataset}, criterion '{sheet.criterion}'"


@attrs.frozen(kw_only=True)
class Selection:
    judge: str | None = None
    dataset: str | None = None
    criterion: str | None = None

    def sheets(self, run: Run) -> list[Sheet]:
        """Return the sheets that match, of which there is at least one."""
        sheets = list(run.sheets)
        for name in FACETS:
            if (wanted := getattr(self, name)) is None:
                continue
            known = [facet(sheet, name) for sheet in sheets]
            sheets = [sheet for sheet in sheets if facet(sheet, name) == wanted] or [
                sheet for sheet in sheets if facet(sheet, name).casefold() == wanted.casefold()
            ]
            if not sheets:
                raise InputError(
                    f"The run '{run.name}' has no {name} '{wanted}'. {did_you_mean(wanted, known)}"
                )
        return sheets

    def sheet(self, run: Run, *, any_judge: bool = False) -> Sheet:
        """Return the one sheet that matches. Labels are the same for `any_judge`."""
        sheets = self.sheets(run)
        refuse_several(run, sheets, ("criterion", "dataset") if any_judge else FACETS)
        return sheets[0]


def refuse_several(run: Run, sheets: Sequence[Sheet], facets: Sequence[str]) -> None:
    choices = {name: list(dict.fromkeys(facet(sheet, name) for sheet in sheets)) for name in facets}
    if open_ := [f"--{name} ({some(each)})" for name, each in choices.items() if len(each) > 1]:
        raise InputError(
            f"The run '{run.name}' holds several results. Choose with {' and '.join(open_)}."
        )
