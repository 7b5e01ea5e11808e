"""Takes a labeller's labels back."""

from collections.abc import Sequence
from typing import Unpack

import attrs

from evalhawk.internal import person
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.messages.shortening import first_few
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._record import Record
from .._selection import RunLike, RunOptions, Selection


@attrs.frozen(kw_only=True)
class Withdrawal(Record):
    """How many labels were taken back."""

    run: str
    withdrawn: int
    kept_by: Sequence[str]  # other runs, in which some of them were given
    sentence: str


def withdraw_labels(run: RunLike, labeller: str, **options: Unpack[RunOptions]) -> Withdrawal:
    """Take back one labeller's labels of the run's rows, as after importing the wrong file."""
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        sheet = selection.sheet(stored, any_judge=True)
        standing = {label for row in sheet.rows() for label in row.labels}
        if not (theirs := [each for each in standing if person(each.labeller) == person(labeller)]):
            advice = did_you_mean(labeller, {label.labeller for label in standing})
            raise InputError(f"'{labeller}' has labelled no row of '{stored.name}'. {advice}")
        kept_by = sheet.withdraw_labels(theirs)
    sentence = f"Withdrew {count(len(theirs), 'label')} from {labeller}."
    if kept_by:
        sentence += (
            f" Those given in another run stay there until withdrawn there: {first_few(kept_by)}."
        )
    return Withdrawal(run=stored.name, withdrawn=len(theirs), kept_by=kept_by, sentence=sentence)
