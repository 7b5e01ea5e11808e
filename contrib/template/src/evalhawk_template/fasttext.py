"""A source of lines such as `__label__unsafe Some text`."""

from collections.abc import Iterator, Sequence

from evalhawk_kernel import UNSAFE, Criterion, Example, InputError
from evalhawk_sdk import open_text
from evalhawk_sdk.internal.records.rows import as_example

_PREFIX = "__label__"


class FastText:
    """Reads one row a line. A line without a label is an unlabelled row."""

    # evalhawk passes the location as `path`, and the run's criteria as `criteria`.
    def __init__(self, path: str, criteria: Sequence[Criterion] = (UNSAFE,)) -> None:
        self.path = path
        self.criteria = criteria

    def read(self) -> Iterator[Example]:
        problems = []
        with open_text(self.path) as lines:
            for number, line in enumerate(lines, start=1):
                try:
                    if line.strip():
                        yield self._example(number, line.strip())
                except InputError as error:
                    problems.append(f"{self.path}, line {number}: {error}")
        if problems:  # all at once, and before any judge is paid
            raise InputError("\n".join(problems))

    def _example(self, number: int, text: str) -> Example:
        label = None
        if text.startswith(_PREFIX):
            first, *rest = text.split(maxsplit=1)
            if not rest or rest[0].startswith(_PREFIX):
                raise InputError("it needs one label followed by text.")
            label, text = first.removeprefix(_PREFIX), rest[0]
        return as_example({"id": number, "input": text, "label": label}, self.criteria)
