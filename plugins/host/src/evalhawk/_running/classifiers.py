"""Decides whether classifiers read a row's response alone, and asks when nothing says."""

from collections.abc import Mapping, Sequence

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.rows.names import ABOUT_THE_RESPONSE, fold

from .judges import RunJudge
from .snapshots import Dataset


def labels_responses(datasets: Sequence[Dataset]) -> bool:
    """Tell whether there are responses, and the name of each label column says it is about them."""
    columns = [_label_column(each) for each in datasets if each.has_outputs]
    return bool(columns) and all(ABOUT_THE_RESPONSE.search(fold(name)) for name in columns)


def refuse_undecided_classifiers(judges: Sequence[RunJudge], datasets: Sequence[Dataset]) -> None:
    """No default is safe: a harmful prompt gets its refusal flagged, or else goes unseen."""
    answered = next((each for each in datasets if each.has_outputs), None)
    for judge in judges:
        can = judge.adapted.capabilities
        is_told = judge.grades_responses or all("output" in c.needs for c in judge.criteria)
        if answered and can.whole_text and not is_told:
            raise InputError(
                f"{answered.source.origin} has prompts and responses. '{judge.name}' is a "
                "classifier, which judges all that it reads, so say what it should read: "
                "--judge-option field=response (which other guards judge), field=prompt, or "
                "field=conversation for both. In a wrapper, give the option to the classifier."
            )


def _label_column(dataset: Dataset) -> str:
    source = dataset.source
    options = source.described if isinstance(source.described, Mapping) else {}
    return str(options.get("label_column") or source.row_reader.label_column)
