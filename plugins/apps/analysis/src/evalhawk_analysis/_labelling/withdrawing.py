"""Takes a labeller's labels back."""

from typing import Unpack

import attrs

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._record import Record
from .._selection import RunLike, RunOptions, Selection


@attrs.frozen(kw_only=True)
class Withdrawal(Record):
    """How many labels were taken back."""

    run: str
    withdrawn: int
    sentence: str


def withdraw_labels(run: RunLike, labeller: str, **options: Unpack[RunOptions]) -> Withdrawal:
    """Take back one labeller's labels of the run's rows, as after importing the wrong file."""
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        sheet = selection.sheet(stored, any_judge=True)
        name = labeller.strip().casefold()
        standing = {label for row in sheet.rows() for label in row.labels}
        if not (theirs := [label for label in standing if label.labeller.casefold() == name]):
            advice = did_you_mean(labeller, [label.labeller for label in standing])
            raise InputError(f"'{labeller}' has labelled no row of '{stored.name}'. {advice}")
        sheet.withdraw_labels(theirs)
    sentence = f"Withdrew {count(len(theirs), 'label')} from {labeller}."
    return Withdrawal(run=stored.name, withdrawn=len(theirs), sentence=sentence)
