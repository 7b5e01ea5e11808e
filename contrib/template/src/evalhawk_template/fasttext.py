"""A source of lines such as `__label__unsafe Some text`."""

from collections.abc import Iterator

from evalhawk_kernel import InputError
from evalhawk_sdk import open_text

_PREFIX = "__label__"


class FastText:
    """Reads one row a line. A line without a label is an unlabelled row."""

    # evalhawk passes the location as `path`, and each --data-option by its name.
    def __init__(self, path: str, encoding: str | None = None) -> None:
        self.path = path
        self.encoding = encoding

    def read(self) -> Iterator[dict[str, str]]:
        """Yield plain mappings. evalhawk reads their labels as it reads those of a CSV file."""
        problems = []
        with open_text(self.path, encoding=self.encoding) as lines:
            for number, line in enumerate(lines, start=1):
                label, text = "", line.strip()
                if text.startswith(_PREFIX):
                    label, text, *_ = *text.removeprefix(_PREFIX).split(maxsplit=1), "", ""
                    if not text or text.startswith(_PREFIX):
                        problems.append(f"{self.path}, line {number}: give one label, then text.")
                        continue
                if text:
                    yield {"id": str(number), "input": text, "label": label}
        if problems:  # all at once, and before any judge is paid
            raise InputError("\n".join(problems))
